"""Anthropic's kinds of message and block, and its rules on choosing tools."""

from functools import partial

import anthropic
import pytest

from agentchaos.message import WireMessage
from tests.wire.provider import ASK, SCHEMA, TOOLS

HELLO = {"role": "user", "content": "Hello"}
CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f", "input": {}}]}
RESULT = {"type": "tool_result", "tool_use_id": "a"}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}


@pytest.fixture
def create(connect):
    return partial(connect("anthropic").sdk.beta.messages.create, model="claude-opus-5", max_tokens=9, messages=[HELLO])


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def text(words):
    return {"type": "text", "text": words}


def definition(name):
    return {"name": name, "input_schema": SCHEMA}


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"messages": [HELLO, CALL, user(IMAGE, RESULT)]}, "without `tool_result` blocks immediately after"),
        ({"messages": [{"role": "user", "content": " "}]}, "messages: .* non-whitespace"),
        ({"messages": [HELLO, {"role": "system"}]}, "non-empty content"),
        ({"system": " "}, "system: .* non-whitespace"),
        ({"system": [text("a"), text("")]}, "system: .* non-empty"),
        ({"tools": [definition("f")], "tool_choice": {"type": "tool", "name": "g"}}, "'g' not found in provided tools"),
    ],
)
def test_refused(create, options, fragment):
    with pytest.raises(anthropic.BadRequestError, match=fragment):
        create(**options)


@pytest.mark.parametrize(
    "options",
    [
        {"messages": [HELLO, {"role": "assistant", "content": ""}]},
        {"messages": [HELLO, {"role": "system", "output_config": {"effort": "low"}}]},
        {"messages": [HELLO, CALL, user(RESULT, IMAGE)]},
        {"messages": [user(text(" "), IMAGE)]},
        {"system": ""},
        {
            "tools": [{"type": "web_search_20250305", "name": "web_search"}],
            "tool_choice": {"type": "tool", "name": "web_search"},
        },
    ],
)
def test_accepted(create, options):
    assert create(**options).stop_reason == "end_turn"


def test_a_result_may_hold_search_results_and_documents(create, provider):
    content = [
        {"type": "search_result", "source": "kb", "title": "A1", "content": [text("a")]},
        {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "b"}},
        {"type": "document", "source": {"type": "content", "content": [text("c")]}},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "AAAA"}},
    ]
    create(messages=[HELLO, CALL, user({**RESULT, "content": content})])
    assert provider.conversation.messages[-1] == WireMessage("tool", "a\nb\nc", (), "a")


def test_a_system_message_may_add_and_remove_tools(create, provider):
    def change(kind, name):
        return {"type": kind, "tool": {"type": "tool_reference", "name": name}}

    inline = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition("c")}}
    changes = [change("tool_removal", "a"), change("tool_removal", "b"), change("tool_addition", "b"), inline]
    create(messages=[HELLO, {"role": "system", "content": changes}], tools=[definition("a"), definition("b")])
    assert [tool.name for tool in provider.conversation.tools] == ["b", "c"]


def test_a_thread_is_refused_so_that_a_client_can_do_without(create):
    with pytest.raises(anthropic.BadRequestError) as caught:
        create(thread={"type": "create"})
    assert caught.value.body["error"]["details"] == {"error_code": "thread_unsupported_request"}


@pytest.mark.parametrize("wire", ["anthropic", "bedrock"])
@pytest.mark.parametrize("choice", ["required", "send_refund"])
def test_the_newest_models_cannot_be_forced(client, monkeypatch, choice):
    for model in ("claude-sonnet-5-5", "claude-opus-5-6", "claude-fable-5-1"):
        monkeypatch.setattr(client, "model", model)
        with pytest.raises(Exception, match="not supported for this model"):
            client.send([ASK], TOOLS, tool_choice=choice)
    for model in ("claude-haiku-5-5", "claude-opus-5", "claude-fable-5"):
        monkeypatch.setattr(client, "model", model)
        assert client.send([ASK], TOOLS, tool_choice=choice).text == "Shipped."
