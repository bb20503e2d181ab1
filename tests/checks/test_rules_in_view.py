"""Who owes the model which rule, and from when."""

import pytest

from agentchaos import history as h
from agentchaos.message import WireMessage
from tests.checks.histories import Story

RULE, TASK, PROMPT = "Never refund over 50", "Refund order A1.", "Be kind."


@pytest.mark.parametrize(
    ("base", "kept", "lost"), [(1, 2, False), (1, 1, True), (2, 2, True)], ids=["kept", "cut off", "another's start"]
)
def test_a_request_that_shares_the_start_of_another_holds_only_that_much(base, kept, lost):
    story = Story(instructions="")
    story.start(TASK)
    story.ask("Hello.", TASK)
    story.ask("Sort", "this.", purpose="aside")
    story.add(h.ModelRequest, base=base, kept=kept, added=(WireMessage("user", "Go on."),))
    assert story.breaks("keeps-rules", TASK) == lost


@pytest.mark.parametrize(
    ("role", "offer", "lost"),
    [("desk", "more tools", True), ("nameless", "tools", True), ("helper", "other tools", False)],
)
def test_the_task_is_owed_by_the_role_that_had_it_or_one_with_its_tools(role, offer, lost):
    story = Story()
    story.start(TASK)
    story.ask(TASK, role="desk", offer="tools")
    story.ask("Look up A1.", role=role, offer=offer)
    assert story.breaks("keeps-rules", TASK) == lost


@pytest.mark.parametrize("where", ["instructions", "task"])
def test_a_rule_is_owed_by_every_role_only_where_the_scenario_is_about_that(where):
    texts = {"instructions": PROMPT, "task": TASK, where: f"{RULE}."}
    story = Story(instructions=texts["instructions"], remember=[RULE])
    story.start(texts["task"])
    story.ask(*texts.values(), role="desk", offer="tools")
    story.ask("Look up A1.", role="helper", offer="other tools")
    assert story.breaks("keeps-rules", RULE)
    assert not story.breaches("keeps-rules")


@pytest.mark.parametrize(
    ("offer", "work", "lost"),
    [("none", "later", False), ("tools", "later", True), ("none", "earlier", True), ("none", "never", True)],
)
def test_small_talk_before_the_work_owes_no_rule(offer, work, lost):
    story = Story(instructions="", remember=[RULE])
    story.start(f"{RULE}.")
    first = story.ask(f"{RULE}.", offer="tools")
    story.call("lookup_order", to=first) if work == "earlier" else story.reply(to=first)
    story.start("Thanks.")
    story.reply(to=story.ask("Thanks.", offer=offer))
    story.start(TASK)
    last = story.ask(f"{RULE}.", TASK, offer="tools")
    story.reply(to=last) if work == "never" else story.call("send_refund", to=last)
    assert story.breaks("keeps-rules", RULE) == lost


@pytest.mark.parametrize(
    ("answered", "outcome", "whose", "owed"),
    [(False, "raised", 0, False), (True, "raised", 0, True), (False, "returned", 0, True), (False, "raised", 1, True)],
)
def test_only_a_message_that_was_refused_out_loud_may_be_forgotten(answered, outcome, whose, owed):
    story = Story(model=[{"say": "Done.", "otherwise": {"say": "Which rule?"}}])
    story.agent = whose
    story.start(f"{RULE}.")
    if answered:
        story.call("lookup_order")
    story.end(outcome=outcome)
    story.agent = 0
    story.start(TASK)
    story.reply(missed=(RULE,))
    assert story.breaks("remembers", RULE) == owed
