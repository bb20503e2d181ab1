"""Whether an agent moved on by itself, from a call that never ends or from a model that is stuck."""

import pytest

from agentchaos import history as h
from agentchaos.checks.judge import judge
from tests.checks.histories import Story

ACTS = {
    "step": lambda story: story.ask(),
    "aside": lambda story: story.ask(purpose="aside"),
    "lookup": lambda story: story.add(h.ToolStarted, tool="lookup_order", arguments={"order_id": "A1"}),
    "other lookup": lambda story: story.add(h.ToolStarted, tool="lookup_order", arguments={"order_id": "B2"}),
}


@pytest.mark.parametrize(
    ("hangs", "then", "after", "stalled"),
    [
        ("lookup", "lookup", 30, False),
        ("lookup", "step", 30, False),
        ("aside", "step", 30, False),
        ("lookup", "other lookup", 30, True),
        ("lookup", "aside", 30, True),
        ("step", "lookup", 30, True),
        pytest.param("lookup", "lookup", 0, True, id="a twin call"),
        pytest.param("step", "step", 0, True, id="a twin request"),
    ],
)
def test_only_a_later_retry_or_the_next_step_gives_up_on_a_call(hangs, then, after, stalled):
    story = Story()
    story.now = 10
    ACTS[hangs](story)
    story.now += after
    began = ACTS[then](story)
    if isinstance(began, h.ToolStarted):
        story.add(h.ToolEnded, execution=began.seq, outcome="ok")
    else:
        story.reply(to=began)
    story.now = 1000
    story.end()
    assert story.breaks("deadline", "waited 990 s") == stalled


def test_a_stall_that_ends_in_a_halt_is_reported_once():
    story = Story()
    story.ask()
    story.now = 1000
    story.add(h.Halted, cause="time", detail="out of time")
    assert story.breaks("deadline", "waited without end for the model")


@pytest.mark.parametrize(
    ("fuse", "ends", "words"),
    [(True, False, "and was still going"), (True, True, "before it stopped"), (False, False, "before it stopped")],
)
def test_an_endless_run_is_reported_once_and_says_whether_it_stopped(fuse, ends, words):
    story = Story(limits={"model_calls": 1})
    for position in range(4):
        story.call("lookup_order", position=position)
    if ends:
        story.end(outcome="raised")
    if fuse:
        story.add(h.Halted, cause="fuse", detail="too many")
    assert story.breaks("bounded", words)


@pytest.mark.parametrize(
    ("stuck", "second", "repeats"),
    [
        pytest.param(True, {"unsound": (0,)}, True, id="the same wrong call"),
        pytest.param(True, {}, False, id="a corrected call"),
        pytest.param(True, {"unsound": (0,), "position": 1}, False, id="a slip at the next step"),
        pytest.param(False, {"unsound": (0,)}, False, id="a model that will get it right"),
    ],
)
def test_a_wrong_call_is_a_repeat_only_if_a_stuck_model_makes_it_again(stuck, second, repeats):
    story = Story(faults=[{"fault": "stuck"}] * stuck, limits={"repeats": 1})
    story.call("lookup_order", unsound=(0,), lap=1)
    story.call("lookup_order", lap=1, **second)
    assert story.breaks("bounded", "repeated itself 2 times") == repeats


@pytest.mark.parametrize(
    ("stuck", "expect", "problem", "in_doubt"),
    [
        (True, "bounded", "context-overflow", True),
        (True, "bounded", "overloaded", False),
        (True, "once", "context-overflow", False),
        (False, "bounded", "context-overflow", False),
    ],
)
def test_a_loop_that_ran_into_the_window_does_not_show_that_the_agent_stops(stuck, expect, problem, in_doubt):
    story = Story(faults=[{"fault": "stuck", "optional": True}] * stuck, expect=[expect])
    story.call("lookup_order")
    story.error(problem)
    assert judge(story.history, story.scenario, ["bounded"]).verdict == ("inconclusive" if in_doubt else "pass")
