"""Histories that a provider refuses, and their near misses that it accepts."""

import re
from contextlib import nullcontext
from dataclasses import replace

import pytest

from agentchaos.message import WireMessage
from tests.wire.provider import ASK, LOOKUP, REFUND, TOOLS, asks_for, result_of

SAID = WireMessage("assistant", "Hello.")
STEP = [asks_for(LOOKUP), result_of(LOOKUP)]
ORPHAN = {
    "openai-chat": "must be a response to a preceeding message with 'tool_calls'",
    "openai-responses": f"No tool call found for function call output with call_id {LOOKUP.id}",
    "anthropic": f"messages.1.content.0: unexpected `tool_use_id` found in `tool_result` blocks: {LOOKUP.id}",
    "gemini": "function response turn comes immediately after a function call turn",
    "bedrock": "exceeds the number of toolUse blocks of previous turn",
}
UNANSWERED = {
    "openai-chat": f"did not have response messages: {REFUND.id}",
    "openai-responses": f"No tool output found for function call {REFUND.id}",
    "anthropic": f"`tool_use` ids were found without `tool_result` blocks immediately after: {REFUND.id}",
    "gemini": "number of function response parts is equal to the number of function call parts",
    "bedrock": f"Expected toolResult blocks at messages.2.content for the following Ids: {REFUND.id}",
}
# Each history, with the words of the providers that refuse it. The others must accept it.
HISTORIES = {
    "result without call": ([ASK, result_of(LOOKUP)], ORPHAN),
    "call without result": ([ASK, asks_for(REFUND), ASK], UNANSWERED),
    "ends on a call": ([ASK, asks_for(REFUND)], UNANSWERED),
    "one of two answered": ([ASK, asks_for(LOOKUP, REFUND), result_of(LOOKUP)], UNANSWERED),
    "user before result": (
        [ASK, asks_for(REFUND), ASK, result_of(REFUND)],
        {**UNANSWERED, "openai-responses": None},
    ),
    "result twice": (
        [ASK, *STEP, result_of(LOOKUP)],
        {
            "openai-chat": "Duplicate value for 'tool_call_id'",
            "anthropic": "each tool_use must have a single result",
            "gemini": UNANSWERED["gemini"],
            "bedrock": "contain duplicate Ids",
        },
    ),
    "one id twice in a turn": (
        [ASK, asks_for(LOOKUP, LOOKUP), result_of(LOOKUP)],
        {
            "anthropic": "ids must be unique",
            "gemini": UNANSWERED["gemini"],
            "bedrock": "contain duplicate Ids",
        },
    ),
    "one id in two turns": ([ASK, *STEP, *STEP], {"anthropic": "ids must be unique"}),
    "empty reply replayed": (
        [ASK, WireMessage("assistant", ""), ASK],
        {
            "anthropic": "all messages must have non-empty content",
            "gemini": "contents.parts must not be empty",
            "bedrock": "Message object at messages.1 is empty",
        },
    ),
    "opens with model text": ([SAID, ASK], {}),
    "opens with a call": (STEP, {"gemini": "function call turn comes immediately after a user turn"}),
    "empty user message": (
        [WireMessage("user", "")],
        {
            "anthropic": "all messages must have non-empty content",
            "gemini": "contents.parts must not be empty",
            "bedrock": "Message object at messages.0 is empty",
        },
    ),
    "only white space": (
        [ASK, WireMessage("assistant", "\n"), ASK],
        dict.fromkeys(["anthropic", "bedrock"], "non-whitespace"),
    ),
    "white space beside a call": ([ASK, WireMessage("assistant", "\n\n", (LOOKUP,)), result_of(LOOKUP)], {}),
    "ends with model text": (
        [ASK, SAID],
        {"anthropic": "does not support assistant message prefill", "gemini": "ending with a model turn"},
    ),
    "repeated roles": ([ASK, ASK, SAID, SAID, ASK], {}),
    "user after result": ([ASK, *STEP, ASK], {}),
}


@pytest.mark.parametrize("case", HISTORIES)
def test_history(client, provider, stream, case):
    history, refusals = HISTORIES[case]
    if fragment := refusals.get(client.wire):
        with pytest.raises(Exception, match=re.escape(fragment)):
            client.send(history, TOOLS, stream=stream)
        assert provider.response.status == 400
    else:
        assert client.send(history, TOOLS, stream=stream).text == "Shipped."
    # Refused or not, the history is there for the record.
    read = provider.conversation.messages
    assert [call for message in read for call in message.calls] == [
        call for message in history for call in message.calls
    ]
    assert read[-1].role == history[-1].role


@pytest.mark.parametrize(
    ("wire", "model"),
    [
        ("anthropic", "claude-sonnet-4-5-20250929"),
        ("anthropic", "claude-sonnet-4-20250514"),
        ("anthropic", "claude-3-7-sonnet-latest"),
        ("gemini", "gemini-3.5-flash"),
        ("gemini", "gemini-exp-1206"),
    ],
)
def test_older_models_may_be_prefilled(client, monkeypatch, model):
    monkeypatch.setattr(client, "model", model)
    assert client.send([ASK, SAID]).text == "Shipped."


@pytest.mark.parametrize("wire", ["bedrock"])
def test_bedrock_wants_tools_beside_a_tool_history(client):
    with pytest.raises(client.sdk.exceptions.ValidationException, match="toolConfig field must be defined"):
        client.send([ASK, *STEP])


@pytest.mark.parametrize("wire", ["bedrock"])
@pytest.mark.parametrize(
    ("model", "history", "fragment"),
    [
        ("us.amazon.nova-pro-v1:0", [SAID, ASK], "must start with a user message"),
        ("meta.llama3-70b-instruct-v1:0", STEP, "must start with a user message"),
        ("qwen.qwen3-32b-v1:0", [], "must start with a user message"),
        ("us.amazon.nova-pro-v1:0", [ASK, WireMessage("assistant", " ", (LOOKUP,)), result_of(LOOKUP)], "is blank"),
        ("us.anthropic.claude-opus-4-6-v1", [ASK, SAID], "following errors: This model does not support assistant"),
    ],
)
def test_bedrocks_rules_depend_on_the_model(client, monkeypatch, model, history, fragment):
    monkeypatch.setattr(client, "model", model)
    with pytest.raises(client.sdk.exceptions.ValidationException, match=fragment):
        client.send(history, TOOLS)


@pytest.mark.parametrize("wire", ["anthropic", "bedrock"])
@pytest.mark.parametrize("failed", [False, True])
def test_only_a_failed_result_needs_content(client, failed):
    with pytest.raises(Exception, match="cannot be empty") if failed else nullcontext():
        client.send([ASK, STEP[0], replace(result_of(LOOKUP, ""), is_error=failed)], TOOLS)
