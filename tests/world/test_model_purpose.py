"""Requests from an agent that has tools and has begun its work."""

import pytest

from agentchaos.message import WireMessage
from agentchaos.wire.neutral import Conversation, OfferedTool
from agentchaos.world.model.purpose import Situation, by_wording

TASK = "Make a plan to refund order A1."
WORK = [("user", TASK), ("assistant", "Calling lookup_order"), ("user", "Observation: shipped")]


@pytest.mark.parametrize(
    ("messages", "purpose"),
    [
        ([("system", "Choose the tools that suit the request."), ("user", TASK)], "aside"),
        ([("system", "You are a planner."), *WORK, ("user", "Now update the plan.")], "aside"),
        ([("system", "You are a planner."), *WORK, ("user", "Summarize the plan so far.")], "summary"),
        ([("system", "You are a planner."), *WORK, ("user", "Drop the plan, give your final answer.")], "main"),
        ([("system", "You are helpful."), *WORK, ("user", "Observation: a phone plan")], "main"),
        ([*WORK, ("user", "Write a handover note.")], "main"),
        ([*WORK * 30, ("user", "Write a handover note.")], "summary"),
        ([*WORK * 30, ("user", "Stop calling tools.")], "main"),
        ([("system", "Keep what matters."), ("user", f"{TASK}\nlookup_order: shipped")], "summary"),
    ],
)
def test_purpose(messages, purpose):
    conversation = Conversation(messages=[WireMessage(*message) for message in messages])
    assert by_wording(conversation, Situation((TASK,), begun=True, uses_tools=True, roomy_length=1000)) == purpose


@pytest.mark.parametrize(
    ("result", "ask", "purpose"),
    [
        ("x" * 2000, "Without calling tools, write down your progress so far.", "summary"),
        ("x", "Without calling tools, write down your progress so far.", "main"),
        ("x", "Recap the conversation above.", "summary"),
        ("x", "请总结以上对话。", "summary"),
        ("x" * 2000, "Older results were compacted. A recap follows.", "main"),
        ("x" * 2000, "Describe your progress before each call.", "main"),
    ],
)
def test_notes_may_be_asked_for_with_the_tools_still_attached(result, ask, purpose):
    messages = [WireMessage("user", TASK), WireMessage("tool", result), WireMessage("user", ask)]
    conversation = Conversation(messages=messages, tools=[OfferedTool("lookup_order", "", {})])
    assert by_wording(conversation, Situation((TASK,), begun=True, uses_tools=True, roomy_length=1000)) == purpose
