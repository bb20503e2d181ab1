"""What particular models and compatible servers refuse, and what they accept."""

import json

import pytest

from agentchaos.message import WireCall
from agentchaos.wire.neutral import WireReply
from tests.wire.provider import LOOKUP

CHAT, RESPONSES, CLAUDE = "/v1/chat/completions", "/v1/responses", "/v1/messages"
ASKED = [{"role": "user", "content": "Hello"}]
TOOLS = [{"type": "function", "function": {"name": "lookup_order", "parameters": {"type": "object"}}}]
CALL = {"id": "c", "type": "function", "function": {"name": "lookup_order", "arguments": "{}"}}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "Shipped."}
STEP = [*ASKED, {"role": "assistant", "tool_calls": [CALL]}, RESULT]
NO_CALLS = [*ASKED, {"role": "assistant", "content": "Hi", "tool_calls": []}, *ASKED]
BUDGET = {"type": "enabled", "budget_tokens": 2000}


@pytest.mark.parametrize(
    ("model", "settings", "refusal"),
    [
        ("gpt-6.1-sol", {"tools": TOOLS}, "/v1/responses"),
        ("gpt-6.1-sol", {"tools": TOOLS, "reasoning_effort": "none"}, "does not support 'none'"),
        ("gpt-6-luna", {"tools": TOOLS, "reasoning_effort": "none", "temperature": 0}, ""),
        ("gpt-5.6", {"tools": TOOLS}, "/v1/responses"),
        ("gpt-5.6", {}, ""),
        ("gpt-5.5", {"tools": TOOLS}, ""),
        ("gpt-5.4-mini", {"tools": TOOLS, "temperature": 0}, ""),
        ("gpt-5.4-mini", {"tools": TOOLS, "reasoning_effort": "low"}, "/v1/responses"),
        ("openai/gpt-6.1-sol", {"tools": TOOLS, "max_tokens": 5}, ""),
        ("gpt-5", {"max_tokens": 5}, "max_completion_tokens"),
        ("o3", {"temperature": 0}, "temperature"),
        ("gpt-35-turbo", {"max_tokens": 5, "temperature": 0}, ""),
        ("gemini-3-flash", {"messages": STEP}, "thought_signature"),
        ("gemini-3-flash", {"messages": STEP + ASKED}, ""),
        ("gemini-2.5-flash", {"messages": STEP}, ""),
        ("deepseek-v4-pro", {"messages": STEP}, "reasoning_content"),
        ("deepseek-v4-pro", {"messages": STEP, "thinking": {"type": "disabled"}}, ""),
        ("mistral-large-latest", {"tools": TOOLS, "tool_choice": "any"}, ""),
        ("gpt-4o", {"tools": TOOLS, "tool_choice": "any"}, "tool_choice"),
        ("mistral-large-latest", {"messages": NO_CALLS}, ""),
        ("gpt-4o", {"messages": NO_CALLS}, "empty array"),
        ("openai/gpt-4o-mini", {"tools": [{"type": "openrouter:web_search"}]}, ""),
        ("claude-opus-4-7", {"max_tokens": 5000, "thinking": BUDGET}, "adaptive"),
        ("claude-opus-4-6", {"max_tokens": 5000, "thinking": BUDGET}, ""),
        ("claude-haiku-4-5", {"max_tokens": 1024, "thinking": BUDGET}, "budget_tokens"),
    ],
)
def test_a_model_refuses_what_the_real_one_does(provider, model, settings, refusal):
    path = CLAUDE if model.startswith("claude") else CHAT
    flaw = provider.post(path, {"model": model, "messages": ASKED, **settings}).flaw
    assert refusal in flaw.message if refusal else flaw is None


@pytest.mark.parametrize("model", ["gemini-3-flash", "deepseek-v4-pro"])
def test_a_reply_that_is_sent_back_whole_is_accepted(provider, model):
    provider.answer = WireReply("", "", (WireCall("c", "lookup_order", "{}"),))
    provider.post(CHAT, {"model": model, "messages": ASKED})
    said = json.loads(provider.body)["choices"][0]["message"]
    assert provider.post(CHAT, {"model": model, "messages": [*ASKED, said, RESULT]}).flaw is None


def test_the_results_of_hosted_tools_need_no_call_of_ours(provider):
    use = {"toolUseId": "t", "name": "nova_code_interpreter", "input": {}, "type": "server_tool_use"}
    result = {"toolUseId": "t", "content": [{"text": "4"}], "type": "nova_code_interpreter_result"}
    asked = {"role": "user", "content": [{"text": "Hello"}]}
    said = {"role": "assistant", "content": [{"toolUse": use}, {"toolResult": result}, {"text": "4"}]}
    assert provider.post("/model/amazon.nova/converse", {"messages": [asked, said, asked]}).flaw is None
    search = {"type": "tool_search_call", "call_id": "s", "arguments": {}}
    found = {"type": "function_call_output", "call_id": "s", "output": "None found."}
    assert provider.post(RESPONSES, {"model": "gpt-5", "input": [*ASKED, search, found]}).flaw is None


def test_stored_reasoning_needs_the_id_of_its_message(provider):
    items = [*ASKED, {"type": "reasoning", "id": "rs_1", "summary": []}, {"role": "assistant", "content": "Hi"}]
    assert "following item" in provider.post(RESPONSES, {"model": "gpt-5", "input": items}).flaw.message


def test_a_freeform_tool_is_called_with_text_and_read_back(provider, connect, stream):
    call = WireCall(LOOKUP.id, "run", '{"input":"print(1)"}')
    provider.answer = WireReply("", "", (call,))
    create = connect("openai-responses").sdk.responses.create
    request = {"model": "gpt-5", "tools": [{"type": "custom", "name": "run"}]}
    response = create(input=ASKED, stream=stream, **request)
    [item] = (list(response)[-1].response if stream else response).output
    assert (item.type, item.input) == ("custom_tool_call", "print(1)")
    create(input=[*ASKED, item, {"type": "custom_tool_call_output", "call_id": call.id, "output": "1"}], **request)
    assert provider.conversation.messages[1].calls == (call,)
    assert provider.conversation.messages[2].text == "1"
