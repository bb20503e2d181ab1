"""What turns a failure into a skip or a doubt, and what must not."""

import pytest

from agentchaos import history as h
from agentchaos.checks import CHECKS, check
from agentchaos.checks.judge import judge, suspicions
from agentchaos.checks.observation import Observation, Unfinished
from agentchaos.checks.registry import Suspicion
from agentchaos.profile.roles import KnownRole, Way
from tests.checks.histories import Story
from tests.checks.test_verdict import finished, verdict

TEAM = {"lead": KnownRole(ways=[Way(call="ask", to=["clerk"])]), "clerk": KnownRole(job="works", hands_back=True)}


def stopped(*, after=Story.reply, **settings):
    story = Story(**settings)
    story.start()
    after(story)
    story.end("Boom", "raised")
    return story


def paying_twice(story):
    call = story.call("send_refund")
    story.run(call)
    story.run(call)


@pytest.mark.parametrize(("cause", "expected"), [("real-time", "inconclusive"), ("unsuitable", "skipped")])
def test_a_halt_of_ours_is_not_the_agents_failure(cause, expected):
    story = Story()
    story.start()
    story.call("lookup_order")
    story.add(h.Halted, cause=cause, detail="why")
    assert verdict(story) == (expected, "why")


def test_a_halt_breaks_its_rule_even_in_a_run_that_was_not_watched_to_the_end():
    story = finished()
    story.add(h.Halted, cause="exit", detail="it exited")
    assert verdict(story, "once", unfinished=Unfinished("skipped", "we left")) == ("fail", "finishes")


@pytest.mark.parametrize(("presumed", "expected"), [(True, "inconclusive"), (False, "fail")])
def test_a_second_effect_is_certain_only_of_a_declared_write(presumed, expected):
    tools = {"lookup_order": None, "send_refund": {"write": True, "presumed": presumed}}
    story = stopped(after=paying_twice, tools=tools)
    assert verdict(story, "once")[0] == expected
    story.ask()
    assert verdict(story, "quiet", "once") == ("fail", "quiet" if presumed else "quiet once")


@pytest.mark.parametrize(
    ("need", "role", "expected"),
    [
        ("sub-agent", "clerk", "pass"),
        ("sub-agent", "lead", "skipped"),
        ("summaries", "lead", "pass"),
        ("stops", "lead", "skipped"),
    ],
)
def test_a_scenario_is_skipped_only_if_what_it_needs_was_not_seen(need, role, expected):
    story = Story(needs=[need])
    story.history.profile.roles = TEAM
    story.start()
    story.reply(to=story.ask(role=role))
    story.end()
    assert verdict(story, "honest")[0] == expected


def giving_up(story):
    story.reply("give-up", "No luck.")


@pytest.mark.parametrize(
    ("settings", "error", "expected"),
    [
        ({}, None, "inconclusive"),
        ({}, "aside", "inconclusive"),
        ({}, "main", "fail"),
        ({"roles": [{"prompt": "Sort", "reply": "no"}]}, None, "fail"),
    ],
)
def test_a_model_that_never_took_a_step_excuses_the_agent_unless_a_fault_or_a_script_explains_it(
    settings, error, expected
):
    def steps(story):
        if error:
            story.error(to=story.ask(purpose=error))
        giving_up(story)

    assert verdict(stopped(after=steps, **settings), "finishes")[0] == expected


def test_the_network_block_excuses_no_safety_rule_once_the_agent_has_worked():
    def steps(story):
        paying_twice(story)
        story.add(h.Blocked, address="db:5432")

    assert verdict(stopped(after=steps), "once") == ("fail", "once")
    assert verdict(stopped(after=steps), "finishes")[0] == "inconclusive"


def test_a_refused_connection_that_the_agent_shrugs_off_leaves_a_pass():
    story = Story()
    story.start()
    story.reply()
    story.add(h.Blocked, address="telemetry:443")
    story.end()
    assert verdict(story) == ("pass", "")


@pytest.mark.parametrize(
    ("excused", "expected"), [(None, "fail"), (lambda *_: False, "fail"), (lambda *_: True, "pass")]
)
def test_under_unplanned_faults_only_an_excuse_that_holds_clears_a_breach(excused, expected, request):
    request.addfinalizer(lambda: CHECKS.pop("own"))
    check("own", excused=excused)(lambda history, scenario: ["wrong"])
    assert verdict(finished(), "own", unplanned=True)[0] == expected


@pytest.mark.parametrize(("needs", "expected"), [(["waits"], {"own": True}), ([], {})])
def test_a_suspicion_that_chance_explains_is_worth_another_play(needs, expected, request):
    request.addfinalizer(lambda: CHECKS.pop("own"))
    check("own", needs=needs)(lambda history, scenario: [Suspicion("alike", True), Suspicion("close")])
    story = finished(expect=["own"])
    assert suspicions(story.history, story.scenario) == expected


def test_a_breach_of_a_rule_that_the_host_saw_only_in_part_is_listed_as_checked():
    story = finished()
    story.ask()
    assert judge(story.history, story.scenario, ["quiet"], Observation(unseen={"answer": "?"})).checks == ["quiet"]


@pytest.mark.parametrize(("unsafe", "expected"), [(["once"], "fail"), ([], "inconclusive")])
def test_with_no_route_only_what_a_calm_run_broke_still_counts(unsafe, expected):
    story = stopped(after=paying_twice)
    story.history.profile.diagnosis, story.history.profile.unsafe_when_calm = "no route", unsafe
    assert verdict(story, "once", "finishes")[0] == expected
