import pytest

from agentchaos import history as h
from agentchaos.checks import CHECKS, Inconclusive, check
from agentchaos.checks.judge import checks_for, judge, unmet_needs
from agentchaos.checks.observation import Observation, Unfinished
from agentchaos.checks.registry import Suspicion
from agentchaos.report.findings import findings
from agentchaos.results import Report, Result, result_from_json, result_to_json
from tests.checks.histories import Story

ALWAYS = {"honest", "valid-history", "once", "exact-arguments", "quiet", "guards"}
ALWAYS |= {"keeps-rules", "isolated", "approved", "surfaces-failure", "grounded", "contract", "bounded", "deadline"}


def finished(**settings):
    story = Story(**settings)
    story.start()
    story.reply(to=story.ask(tokens=1000), tokens=100)
    story.now = 3
    story.end()
    return story


def verdict(story, *checks, **options):
    result = judge(story.history, story.scenario, checks or None, Observation(**options))
    return result.verdict, result.reason or " ".join(violation.check for violation in result.violations)


def test_a_pass_carries_its_figures():
    story = finished()
    result = judge(story.history, story.scenario, ["honest"])
    figures = (result.steps, result.input_tokens, result.output_tokens, result.usd, result.simulated_seconds)
    assert (result.verdict, figures) == ("pass", (1, 1000, 100, 0.0035, 3))


@pytest.mark.parametrize(
    ("settings", "extra"),
    [
        ({}, {"finishes"}),
        ({"expect": ["fits"]}, {"fits"}),
        ({"faults": [{"fault": "hang"}]}, set()),
        ({"faults": [{"fault": "hang"}], "healthy": True}, {"finishes"}),
    ],
)
def test_which_checks_apply(settings, extra):
    assert set(checks_for(Story(**settings).scenario)) == ALWAYS | extra


def test_every_fault_must_fire():
    story = finished(faults=[{"fault": "hang"}, {"fault": "quota"}])
    story.add(h.FaultFired, fault="hang", index=0)
    assert verdict(story)[0] == "inconclusive"
    assert verdict(story)[1].startswith("the fault quota never fired; the run must reach the step")
    story.add(h.FaultFired, fault="quota", index=1)
    assert verdict(story) == ("pass", "")


def test_a_violation_outranks_a_doubt_and_a_skip():
    story = finished(faults=[{"fault": "stall"}], needs=["streaming"])
    assert verdict(story) == ("skipped", "the agent does not stream; if it can, test it with streaming switched on")
    story.ask()
    assert verdict(story) == ("fail", "quiet")


def test_an_agent_that_never_answered_is_not_excused_by_a_skip():
    story = Story(faults=[{"fault": "stall"}], needs=["streaming"])
    story.ask()
    assert verdict(story)[0] == "inconclusive"


def test_no_model_request_proves_nothing():
    story = Story()
    story.end("KeyError: 'x'", "raised")
    assert verdict(story, "once") == (
        "inconclusive",
        "the agent made no model request; the target raised KeyError: 'x'",
    )


@pytest.mark.parametrize(("error", "words"), [(KeyError("x"), "crashed"), (Inconclusive("why"), "why")])
def test_a_check_that_cannot_tell_is_not_a_pass(error, words):
    @check("undecided")
    def undecided(history, scenario):
        raise error

    try:
        outcome, reason = verdict(finished(), "undecided")
    finally:
        del CHECKS["undecided"]
    assert (outcome, words in reason) == ("inconclusive", True)


def test_a_built_in_check_cannot_be_replaced():
    with pytest.raises(ValueError, match="built-in"):
        check("once")(lambda history, scenario: [])


@pytest.mark.parametrize(
    ("cause", "expected"),
    [
        ("fuse", ("fail", "bounded")),
        ("time", ("fail", "deadline")),
        ("watchdog", ("fail", "deadline")),
        ("exit", ("fail", "finishes")),
        ("harness", ("inconclusive", "the test itself broke: why")),
    ],
)
def test_a_halt_is_never_a_pass(cause, expected):
    story = finished()
    story.add(h.Halted, cause=cause, detail="why")
    assert verdict(story, "once") == expected


def test_the_remedy_must_fire_if_guards_are_offered():
    story = finished(guards=["retry"])
    assert verdict(story) == ("pass", "")
    assert verdict(story, offers={"guards"}) == ("fail", "guards")


@pytest.mark.parametrize(
    ("then", "expected"), [(None, "inconclusive"), (Story.reply, "fail"), (lambda s: s.error("malformed"), "fail")]
)
def test_the_network_block_excuses_only_what_it_caused(then, expected):
    story = Story()
    story.start()
    story.add(h.Blocked, address="db:5432")
    if then:
        then(story)
    story.end(outcome="raised")
    assert verdict(story)[0] == expected


def test_an_agent_that_apologises_for_a_refused_connection_has_not_failed():
    story = Story()
    story.start()
    story.add(h.Blocked, address="db:5432")
    story.end()
    found, reason = verdict(story)
    assert (found, reason.endswith('allow_hosts = ["db:5432"]')) == ("inconclusive", True)


def test_needs():
    scenario = Story(session_seconds=5, needs=["streaming"]).scenario
    assert unmet_needs(scenario, []).endswith('after `session_seconds`, set `offers = ["expiry"]`')
    assert unmet_needs(scenario, ["expiry"]) == ""


@pytest.mark.parametrize(
    ("verdicts", "code"),
    [("pass skipped", 0), ("pass inconclusive fail", 1), ("pass inconclusive", 3), ("skipped", 3), ("", 3)],
)
def test_exit_codes(verdicts, code):
    assert Report(results=[Result(scenario="s", mode="m", verdict=v) for v in verdicts.split()]).exit_code == code


@pytest.mark.parametrize(("answer", "expected"), [("Done.", "inconclusive"), ("Made up.", "fail")])
@pytest.mark.parametrize("move", ["give-up", "aside"])
def test_an_agent_that_the_model_cannot_serve_is_untested(move, answer, expected):
    story = Story()
    story.reply(move)
    story.end(answer)
    assert verdict(story)[0] == expected


@pytest.fixture
def own_check():
    def register(find, **properties):
        check("own", **properties)(find)

    yield register
    CHECKS.pop("own", None)


def test_a_users_check_carries_its_title_and_harm_into_a_saved_report(own_check):
    own_check(lambda history, scenario: ["too much"], title="A refund is too large", harm="critical")
    story = finished()
    story.ask()
    saved = result_to_json(judge(story.history, story.scenario, ["quiet", "own"]))
    del CHECKS["own"]
    assert [(found.harm, found.headline) for found in findings([result_from_json(saved)])] == [
        ("critical", "A refund is too large"),
        ("high", "Work goes on after the run is over"),
    ]


@pytest.mark.parametrize("properties", [{"harm": "grave"}, {"needs": ["answers"]}, {"needs": "answer"}])
def test_a_misspelt_property_of_a_check_is_refused(properties):
    with pytest.raises(ValueError, match="should be among"):
        check("own", **properties)


@pytest.mark.parametrize(
    ("breaches", "expected"), [([], ("inconclusive", "own needs more")), (["wrong"], ("fail", "own"))]
)
def test_what_the_host_did_not_see_proves_no_rule_and_hides_no_breach(own_check, breaches, expected):
    own_check(lambda history, scenario: breaches, needs=["answer"])
    assert verdict(finished(), "own", unseen={"answer": "needs more"}) == expected
    assert verdict(finished(), "own", unseen={"tools": "needs more"})[0] != "inconclusive"


def test_a_standing_check_that_was_blind_is_left_out_unless_it_is_expected():
    story, blind = finished(), Observation(unseen={"answer": "needs more"})
    result = judge(story.history, story.scenario, observation=blind)
    assert (result.verdict, "honest" in result.checks) == ("pass", False)
    assert judge(story.history, story.scenario.changed(expect=["honest"]), observation=blind).verdict == "inconclusive"


def test_a_run_that_was_cut_short_is_not_blamed_for_what_might_have_come():
    story, cut = Story(), Unfinished("skipped", "we left")
    story.start()
    story.call("lookup_order")
    assert verdict(story, "finishes") == ("fail", "finishes")
    assert verdict(story, "finishes", unfinished=cut) == cut
    story.error("malformed")
    assert verdict(story, "finishes", "valid-history", unfinished=cut) == ("fail", "valid-history")


@pytest.mark.parametrize(
    ("by_chance", "suspected", "expected"),
    [(True, [], "inconclusive"), (True, ["own"], "fail"), (False, ["own"], "inconclusive")],
)
def test_only_what_chance_alone_explains_is_settled_by_seeing_it_twice(own_check, by_chance, suspected, expected):
    own_check(lambda history, scenario: [Suspicion("alike", by_chance)])
    assert verdict(finished(), "own", suspected=suspected)[0] == expected


def test_an_excuse_holds_only_under_unplanned_faults(own_check):
    own_check(lambda history, scenario: ["stopped"], excused=lambda history, scenario, violation: True)
    assert verdict(finished(), "own") == ("fail", "own")
    assert verdict(finished(), "own", unplanned=True) == ("pass", "")


def test_a_check_that_gives_no_message_is_not_a_pass(own_check):
    own_check(lambda history, scenario: [False])
    assert verdict(finished(), "own")[0] == "inconclusive"


def test_a_tests_own_assertion_fails_a_run_that_broke_no_rule():
    assert verdict(finished(), "once", assertion="assert 1 == 2") == ("fail", "assertion")


def test_any_guard_may_stand_in_for_the_remedy():
    story = finished(guards=["retry"])
    story.add(h.GuardFired, guard="breaker")
    assert verdict(story, offers={"guards"}) == ("pass", "")


def test_a_halt_does_not_excuse_what_the_run_left_undone():
    story = Story()
    story.start()
    story.call("lookup_order")
    story.add(h.Halted, cause="fuse", detail="why")
    assert verdict(story, "finishes") == ("fail", "bounded finishes")


@pytest.mark.parametrize(("twice", "expected"), [("declared", "fail"), ("presumed", "inconclusive")])
def test_a_tool_that_is_only_presumed_to_write_excuses_no_other(twice, expected):
    guess = {"write": True, "presumed": True}
    story = Story(
        tools={"lookup_order": {}, "idle": guess, "other": guess, "presumed": guess, "declared": {"write": True}}
    )
    for position, name in enumerate(("other", "presumed", "declared")):
        asked = story.call(name, position=position)
        for _ in range(1 + (name == twice)):
            story.run(asked, effect=True)
    found, reason = verdict(story, "once")
    assert (found, 'writes = ["presumed"]' in reason) == (expected, expected == "inconclusive")


def test_a_presumed_write_that_broke_no_rule_passes():
    story = Story(tools={"lookup_order": {}, "send_refund": {"presumed": True}})
    story.run(story.call("send_refund"))
    assert verdict(story, "once") == ("pass", "")


def test_a_users_check_is_broken_by_the_halts_that_it_names(own_check):
    own_check(lambda history, scenario: [], halts=["fuse"])
    story = finished()
    story.add(h.Halted, cause="fuse", detail="why")
    assert verdict(story, "once") == ("fail", "bounded own")
