import pytest

from agentchaos import history as h
from agentchaos.checks import CHECKS, Unproven, check
from agentchaos.checks.judge import checks_for, judge, unmet_needs
from agentchaos.results import Report, Result
from tests.checks.histories import Story

ALWAYS = {"honest", "valid-history", "once", "exact-arguments", "quiet", "guards"}


def finished(**settings):
    story = Story(**settings)
    story.start()
    story.reply(to=story.ask(tokens=1000), tokens=100)
    story.now = 3
    story.end()
    return story


def verdict(story, *checks, **options):
    result = judge(story.history, story.scenario, checks or checks_for(story.scenario), **options)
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
    assert verdict(story) == ("inconclusive", "the fault quota never fired")
    story.add(h.FaultFired, fault="quota", index=1)
    assert verdict(story) == ("pass", "")


def test_a_violation_outranks_a_doubt_and_a_skip():
    story = finished(faults=[{"fault": "stall"}], needs=["streaming"])
    assert verdict(story) == ("skipped", "the agent does not stream")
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


@pytest.mark.parametrize(("error", "words"), [(KeyError("x"), "crashed"), (Unproven("why"), "why")])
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


def test_needs():
    scenario = Story(session_seconds=5, needs=["streaming"]).scenario
    assert unmet_needs(scenario, []) == "the target does not offer expiry"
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
