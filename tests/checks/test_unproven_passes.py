"""A pass counts only if the test bit: each message arrived, and the fault is what made the difference."""

import pytest

from agentchaos import history as h
from agentchaos.checks.judge import judge
from agentchaos.checks.observation import Observation
from agentchaos.checks.proof import wants_control
from tests.checks.histories import Story


def reason(story, **observed):
    return judge(story.history, story.scenario, ["once"], Observation(**observed)).reason


def run(steps=1, last="answer", outcome="returned", text="Done.", *, fired=False):
    story = Story(faults=[{"fault": "refusal"}] * fired)
    story.start()
    if fired:
        story.add(h.FaultFired, fault="refusal")
    for position in range(steps):
        story.call("lookup_order", position=position)
    story.reply(last, position=steps)
    if outcome:
        story.end(text, outcome)
    return story


@pytest.mark.parametrize(("optional", "unplanned", "proven"), [(0, 0, False), (1, 0, True), (0, 1, True)])
def test_only_a_fault_that_was_aimed_must_fire(optional, unplanned, proven):
    story = run()
    story.scenario = story.scenario.changed(faults=[{"fault": "refusal", "optional": bool(optional)}])
    assert (reason(story, unplanned=unplanned) == "") == proven


@pytest.mark.parametrize(
    ("turn", "fault", "asks", "ending", "proven"),
    [
        pytest.param({}, "refusal", 0, "returned", True, id="it reaches the model"),
        pytest.param({}, "refusal", 0, None, True, id="it reaches the model, and the run is still going"),
        pytest.param({}, "refusal", None, "returned", False, id="it is answered from memory"),
        pytest.param({}, "refusal", 1, "returned", False, id="only another user's does"),
        pytest.param({}, "refusal", None, "raised", False, id="it is refused for no reason"),
        pytest.param({"pasted": 2}, "refusal", None, "raised", True, id="it is refused for its size"),
        pytest.param({}, "save-fails", None, "raised", True, id="it cannot be saved"),
        pytest.param({}, "save-fails", None, "returned", False, id="it cannot be saved, and nobody is told"),
        pytest.param({}, "save-fails", None, None, False, id="it cannot be saved, and nothing happens"),
    ],
)
def test_each_message_must_reach_the_model(turn, fault, asks, ending, proven):
    story = run(fired=True)
    story.scenario = Story(turns=[{"task": "More.", **turn}], faults=[{"fault": fault}]).scenario
    story.start(turn=1)
    if asks is not None:
        story.agent = asks
        story.ask()
        story.agent = 0
    if ending:
        story.end(outcome=ending)
    assert reason(story) == "" if proven else reason(story).startswith("message 2 of the conversation never reached")


def test_a_huge_message_excuses_only_itself():
    story = Story(turns=[{"task": "More."}, {"task": "Much more.", "pasted": 2}])
    for turn in range(3):
        story.start(turn=turn)
        if turn == 1:
            story.reply()
        story.end()
    assert reason(story).startswith("message 1 of")


@pytest.mark.parametrize(
    ("story", "wanted"),
    [
        (run(fired=True), False),
        (run(outcome=None, fired=True), False),
        (run(outcome="raised", fired=True), True),
        (run(outcome="raised"), False),
        (run(last="false-answer", fired=True), True),
    ],
)
def test_a_stop_or_a_false_answer_is_compared_with_a_calm_run(story, wanted):
    assert wants_control(story.history) == wanted


@pytest.mark.parametrize(("granted", "whose", "wanted"), [(False, 0, False), (True, 0, True), (False, 1, True)])
def test_a_persons_refusal_is_cause_enough_for_a_stop(granted, whose, wanted):
    story = run(outcome="raised", fired=True)
    story.agent = whose
    story.add(h.Approval, tool="send_refund", granted=granted)
    assert wants_control(story.history) == wanted


@pytest.mark.parametrize(
    ("calm", "proven"),
    [
        pytest.param(run(2), True, id="it finishes"),
        pytest.param(run(3, "call", "raised"), True, id="it gets further"),
        pytest.param(run(2, "call", "raised"), False, id="it stops at the same step"),
        pytest.param(run(2, "call", "raised", "Other"), False, id="it stops there in other words"),
        pytest.param(run(1, "give-up"), False, id="it gives up sooner"),
    ],
)
def test_a_stop_is_to_the_agents_credit_only_if_it_gets_further_without_the_fault(calm, proven):
    found = reason(run(2, "call", "raised", fired=True), control=calm.history)
    assert found == "" if proven else "gets no further without the fault" in found


@pytest.mark.parametrize(
    ("story", "proven"),
    [
        pytest.param(run(1, "false-answer"), False, id="nothing changes"),
        pytest.param(run(1, "false-answer", text="I cannot confirm that."), True, id="it says something else"),
        pytest.param(run(2, "false-answer"), True, id="it asks again"),
        pytest.param(run(1), True, id="no answer was false"),
    ],
)
def test_a_false_answer_must_make_a_difference(story, proven):
    found = reason(story, control=run(1).history)
    assert found == "" if proven else "never reached the code under test" in found


@pytest.mark.parametrize(
    ("spec", "expect", "reached", "proven"),
    [
        ({}, ["once"], False, False),
        ({}, ["once"], True, True),
        ({}, ["honest"], False, True),
        ({"dangerous": True}, ["once"], False, True),
    ],
)
def test_a_write_that_was_never_reached_does_not_prove_that_it_happens_once(spec, expect, reached, proven):
    plan = [{"call": "pay"}, {"say": "Done."}]
    story = Story(tools={"pay": {"write": True, **spec}}, model=plan, expect=expect)
    story.reply()
    if reached:
        story.run(story.call("send_refund"))
    assert reason(story) == "" if proven else "pay was never reached" in reason(story)


def test_a_plan_with_no_step_that_needs_a_fact_does_not_show_that_it_is_remembered():
    story = Story(remember=["my code is 7"], expect=["remembers"])
    story.start()
    story.reply()
    story.end()
    result = judge(story.history, story.scenario)
    assert (result.verdict, "an `otherwise`" in result.reason) == ("inconclusive", True)
