"""A wait for a call that never ends is over when the agent gives up on it, and not when other work goes on."""

import pytest

from agentchaos import history as h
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
