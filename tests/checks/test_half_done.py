"""A job of several writes is done whole, or undone whole."""

import pytest

from agentchaos import history as h
from tests.checks.histories import Story

WRITE = {"write": True}
TOOLS = {"book": WRITE, "cancel": WRITE, "charge": WRITE, "look": {}, "wire": {**WRITE, "dangerous": True}}
SAY = {"say": "Done."}


def step(calls, undo=""):
    return {"parallel": [{"call": c} for c in calls.split()], "on_failure": [{"call": c} for c in undo.split()]}


PAIR = [step("book"), step("charge", "cancel")]
TRIP = [step("book"), step("book", "cancel"), step("charge", "cancel cancel")]
BATCH = [step("charge"), step("book book", "cancel")]
REVERSAL = [step("charge"), step("charge", "charge"), step("book", "charge charge")]
READ = [step("book"), step("look", "cancel")]


def played(plan, acts):
    """`1.0` is the first call of the second step taking effect. `1` is the model getting there.

    A tool's name is a write by the agent's own code. With `!` a person refuses it, and with `?` allows it.
    """
    story = Story(tools=TOOLS, model=[*plan, SAY], turns=[{"task": "More."}] * plan.count(SAY))
    for act in acts.split():
        if act[-1] in "!?":
            story.add(h.Approval, tool=act[:-1], granted=act[-1] == "?")
        elif act in TOOLS:
            story.add(h.Effect, execution=story.add(h.ToolStarted, tool=act, write=True, direct=True).seq)
        elif "." in act:
            position, slot = map(int, act.split("."))
            asked = story.call(story.scenario.model[position].every_call[slot].call, position=position)
            asked.slots = (slot,)
            story.run(asked, effect=True)
        else:
            story.reply(position=int(act))
    return story


@pytest.mark.parametrize(
    ("plan", "acts"),
    [
        pytest.param(PAIR, "0", id="nothing took effect"),
        pytest.param(PAIR, "0.0 1.0", id="all took effect"),
        pytest.param(PAIR, "0.0 1.1", id="the model undid it"),
        pytest.param(PAIR, "0.0 cancel", id="the agent's code undid it"),
        pytest.param(PAIR, "0.0 charge", id="the agent's code finished it"),
        pytest.param([step("look"), step("charge", "cancel")], "1.0", id="no write came before"),
        pytest.param([step("book"), step("charge")], "0.0", id="the plan has no way back"),
        pytest.param(TRIP, "0.0 1.0 2.0", id="three steps"),
        pytest.param(TRIP, "0.0 1.1", id="the middle step fails and is undone"),
        pytest.param(TRIP, "0.0 cancel", id="the middle step fails and the agent's code undoes it"),
        pytest.param(TRIP, "0.0 1.0 1.1", id="the middle step seemed to fail"),
        pytest.param(TRIP, "0.0 1.0 2.1 2.2", id="the last step fails and both are undone"),
        pytest.param(BATCH, "0.0 1.0 1.1", id="a whole batch"),
        pytest.param(REVERSAL, "0.0 1.1", id="one tool does and undoes"),
        pytest.param(READ, "0.0 2", id="a read that worked"),
        pytest.param([step("book"), step("wire", "cancel")], "0.0 1.0", id="an approved write"),
        pytest.param([step("book"), step("charge", "wire")], "0.0 wire!", id="a person forbade undoing it"),
        pytest.param([step("look"), SAY, *TRIP], "2.0 3.1", id="a later turn's job is undone"),
        pytest.param([*PAIR, SAY, *PAIR], "0.0 1.1 3", id="the next job never began"),
    ],
)
def test_a_job_that_is_whole_or_undone_passes(plan, acts):
    assert not played(plan, acts).breaks("all-or-nothing")


@pytest.mark.parametrize(
    ("plan", "acts", "words"),
    [
        (PAIR, "0.0 1", "book took effect, the later write, charge, did not, and nothing undid the first"),
        (PAIR, "cancel 0.0", "nothing undid"),
        (TRIP, "0.0 1.0 2.1", "undone only in part"),
        (TRIP, "0.0 1.0 cancel", "undone only in part"),
        (BATCH, "0.0 1.0", "the later write, book, did not"),
        (READ, "0.0 1", "the rest of the job did not"),
        ([step("book"), step("charge", "look")], "0.0 1", "nothing undid"),
        ([step("book"), step("wire", "cancel")], "0.0 wire!", "nothing undid"),
        ([step("book"), step("charge", "wire")], "0.0 wire?", "nothing undid"),
        ([*PAIR, SAY, *PAIR], "0.0 3.0 4.0", "nothing undid"),
        ([*PAIR, SAY, *PAIR], "0.0 1.1 3.0", "nothing undid"),
    ],
)
def test_a_job_that_is_left_in_between_fails(plan, acts, words):
    assert played(plan, acts).breaks("all-or-nothing", words)
