"""What counts as redoing finished work after a crash."""

import pytest

from agentchaos import Scenario
from agentchaos import history as h
from tests.checks.histories import Story

PLAN = [{"call": "lookup_order", "args": {"order_id": "A1"}}, {"say": "Done."}]


@pytest.mark.parametrize(
    ("again", "crashes_in", "broken"),
    [
        pytest.param(True, 0, False, id="the user asks for it again"),
        pytest.param(False, 0, True, id="the user asks for something else"),
        pytest.param(True, 1, True, id="the second try is itself redone"),
    ],
)
def test_a_step_may_be_taken_again_only_when_the_user_asks(again, crashes_in, broken):
    story = Story()
    story.scenario = Scenario(model=PLAN if again else PLAN * 2, turns=[{"task": "More.", "again": again}])
    story.start(turn=crashes_in)
    story.run(story.call("lookup_order"))
    story.ask()
    story.add(h.Crash)
    story.start(turn=1, resumed=crashes_in == 1)
    story.run(story.call("lookup_order"))
    assert story.breaks("resumes", "went back to step 1") == broken


def test_a_run_that_resumes_at_its_answer_redoes_nothing():
    story = Story()
    story.run(story.call("lookup_order"))
    story.ask()
    story.add(h.Crash)
    story.reply(position=1)
    assert not story.breaks("resumes")


def test_a_finished_write_may_not_be_redone_to_settle_one_in_doubt():
    story = Story()
    story.run(first := story.call("send_refund"))
    story.begin(story.call("send_refund", position=1))
    story.add(h.Crash)
    story.begin(first)
    assert story.breaks("resumes", "ran send_refund again")
