"""How OpenAI's two APIs offer tools and force a choice among them."""

from functools import partial

import openai
import pytest

from agentchaos.wire.neutral import WireReply
from tests.wire.provider import ASK, LOOKUP, SCHEMA, TOOLS

HELLO = [{"role": "user", "content": "Hello"}]
FUNCTION = {"type": "function", "name": LOOKUP.name, "parameters": SCHEMA, "strict": False}
NAMESPACE = {"type": "namespace", "name": "shop", "description": "Orders.", "tools": [FUNCTION]}


@pytest.fixture
def respond(connect, provider):
    provider.answer = WireReply("", calls=(LOOKUP,))
    return partial(connect("openai-responses").sdk.responses.create, model="gpt-4o", input=HELLO)


@pytest.mark.parametrize(
    ("choice", "reason"), [(None, "tool_calls"), ("required", "tool_calls"), (LOOKUP.name, "stop")]
)
def test_chat_ends_a_named_call_with_stop(connect, provider, stream, choice, reason):
    provider.answer = WireReply("", calls=(LOOKUP,))
    answer = connect("openai-chat").send([ASK], TOOLS, stream=stream, tool_choice=choice)
    assert (answer.calls, answer.reason) == ([LOOKUP], reason)


@pytest.mark.parametrize("setting", [{"tool_choice": "none"}, {"parallel_tool_calls": False}])
def test_openais_models_take_tool_settings_only_beside_tools(connect, setting):
    create = partial(connect("openai-chat").sdk.chat.completions.create, messages=HELLO, **setting)
    with pytest.raises(openai.BadRequestError, match="only allowed when 'tools' are specified"):
        create(model="gpt-4o")
    assert create(model="gpt-oss-120b").choices


@pytest.mark.parametrize(
    ("wire", "fragment", "param"),
    [
        ("openai-chat", "no function named 'other'", "function_call"),
        ("openai-responses", "Tool choice 'other' not found in 'tools'", "tool_choice"),
    ],
)
def test_forcing_a_function_that_is_not_offered(client, fragment, param):
    with pytest.raises(openai.BadRequestError, match=fragment) as caught:
        client.send([ASK], TOOLS, tool_choice="other")
    assert caught.value.param == param


def test_responses_requires_a_call_only_beside_tools(respond):
    with pytest.raises(openai.BadRequestError, match="'required' must be specified with 'tools'"):
        respond(tool_choice="required")
    assert respond(tool_choice="required", tools=[{"type": "web_search"}]).output
    assert respond(tool_choice="none").output


def test_a_stored_prompt_may_hold_the_forced_function(respond):
    assert respond(prompt={"id": "pmpt_1"}, tool_choice={"type": "function", "name": LOOKUP.name}).output


@pytest.mark.parametrize("choice", ["auto", {"type": "function", "name": f"shop.{LOOKUP.name}"}])
def test_a_function_in_a_namespace_is_called_with_it(respond, provider, choice):
    (call,) = respond(tools=[NAMESPACE], tool_choice=choice).output
    assert [tool.name for tool in provider.conversation.tools] == [LOOKUP.name]
    assert (call.namespace, call.name) == ("shop", LOOKUP.name)
    assert respond(tools=[FUNCTION]).output[0].namespace is None


@pytest.mark.parametrize("item", [{"type": "additional_tools", "role": "developer"}, {"type": "tool_search_output"}])
def test_an_input_item_may_add_functions(respond, provider, item):
    respond(input=[*HELLO, {**item, "tools": [FUNCTION]}], tool_choice="required")
    assert [tool.name for tool in provider.conversation.tools] == [LOOKUP.name]
