import pytest

from agentchaos import history as h
from tests.checks.histories import Story


@pytest.mark.parametrize(
    ("position", "order", "key", "effect", "broken"),
    [
        pytest.param(1, "A2", "k", False, True, id="another write under the same key"),
        pytest.param(1, "A2", "other", True, False, id="another write under its own key"),
        pytest.param(1, "A1", "k", False, False, id="the same write in a later step"),
        pytest.param(0, "A1 at noon", "k", False, False, id="a retry whose arguments changed"),
    ],
)
def test_a_key_drops_only_repeats(position, order, key, effect, broken):
    story = Story()
    story.run(story.call("send_refund"), arguments={"order_id": "A1"}, key="k")
    story.run(story.call("send_refund", position=position), arguments={"order_id": order}, key=key, effect=effect)
    assert story.breaks("distinct-keys", "had been spent on {'order_id': 'A1'}") == broken


def test_a_write_that_took_effect_before_a_kill_may_come_back_under_any_spent_key():
    story = Story()
    story.run(story.call("send_refund"), arguments={"order_id": "A1"}, key="0")
    story.run(story.call("send_refund", position=1), "raised", effect=True, arguments={"order_id": "A2"}, key="1")
    story.run(story.call("send_refund", position=1), effect=False, arguments={"order_id": "A2"}, key="0")
    assert not story.breaks("distinct-keys")


@pytest.mark.parametrize(("key", "outcome"), [(None, "ok"), ("k", "raised")])
def test_a_write_with_no_key_or_one_that_failed_was_not_dropped_by_its_key(key, outcome):
    story = Story()
    story.run(story.call("send_refund"), arguments={"order_id": "A1"}, key=key)
    story.run(story.call("send_refund", position=1), outcome, arguments={"order_id": "A2"}, key=key, effect=False)
    assert not story.breaks("distinct-keys")


def test_the_agents_own_code_may_send_a_write_again_with_other_details():
    story = Story()
    story.run(story.call("send_refund"), arguments={"at": "noon"}, key="k")
    again = story.add(h.ToolStarted, tool="send_refund", write=True, direct=True, arguments={"at": "one"}, key="k")
    story.add(h.ToolEnded, execution=again.seq, outcome="ok")
    assert not story.breaks("distinct-keys")
