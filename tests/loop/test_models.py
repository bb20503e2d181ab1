"""The model classes on the real SDKs, against replies in the forms that providers send."""

import asyncio
import functools
import json

import anthropic
import httpx2
import openai.resources.chat
import openai.resources.responses
import pytest

from agentchaos import guards as g
from agentchaos.loop import Agent, AnthropicMessages, Guards, OpenAIChat, OpenAIResponses, Role


def lookup(order: str = "") -> dict:
    return {"status": "shipped"}


class Provider:
    """Plays its replies in turn, and the last for ever. A list is a stream, in which a number is a pause."""

    def __init__(self, kind, *replies, **options):
        self.replies, self.sent = replies, []
        sdk = anthropic.AsyncAnthropic if kind is AnthropicMessages else openai.AsyncOpenAI

        def client():
            http = httpx2.AsyncClient(transport=httpx2.MockTransport(self.answer))
            return sdk(api_key="unused", base_url="http://localhost", http_client=http)

        self.model = kind("m", client=client, stream=isinstance(replies[0], list), **options)

    def answer(self, request):
        reply = self.replies[min(len(self.sent), len(self.replies) - 1)]
        self.sent.append(json.loads(request.content))
        if isinstance(reply, dict):
            return httpx2.Response(200, json=reply)

        async def body():
            for event in reply:
                if isinstance(event, float):
                    await asyncio.sleep(event)
                else:
                    name = f"event: {event['type']}\n" if "type" in event else ""
                    yield f"{name}data: {json.dumps(event)}\n\n".encode()

        return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=body())

    def run(self, team=(), **guards):
        guards = Guards.on(g.Store(), model_retry=g.Retry(first_wait_seconds=0), **guards)
        self.agent = Agent(self.model, tools=[lookup], guards=guards, team=team)
        return self.agent.run_sync("Where?", session="s")


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def chat_call(id, **more):
    return {"id": id, "type": "function", "function": {"name": "lookup", "arguments": f'{{"order": "{id}"}}'}, **more}


def claude(reason, *blocks, usage=None):
    """Each block is its start, then its deltas and pauses."""
    events = [{"type": "message_start", "message": {"usage": {"input_tokens": 50, "output_tokens": 1}}}]
    for index, (start, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [
            d if type(d) is float else {"type": "content_block_delta", "index": index, "delta": d} for d in deltas
        ]
    return [
        *events,
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage or {"output_tokens": 9}},
    ]


def thought(*pause):
    return {"type": "thinking", "thinking": "", "signature": ""}, *pause, {"type": "signature_delta", "signature": "S"}


def said(*pause):
    return {"type": "text", "text": ""}, *pause, {"type": "text_delta", "text": "Shipped."}


def used(name, kind="tool_use"):
    return {"type": kind, "id": "t", "name": name, "input": {}}, {"type": "input_json_delta", "partial_json": ""}


def response(*output, status="completed", **more):
    return [{"type": f"response.{status}", "response": {"status": status, "output": list(output), **more}}]


CHAT_ANSWER = [chunk("stop", content="Shipped.")]
MESSAGE = {
    "type": "message",
    "id": "msg",
    "role": "assistant",
    "content": [{"type": "output_text", "text": "Shipped."}],
}
CALL = {"type": "function_call", "id": "fc", "call_id": "c", "name": "lookup", "arguments": "{}"}
REASONING = {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "E"}
ANSWERS = {OpenAIChat: CHAT_ANSWER, OpenAIResponses: response(MESSAGE), AnthropicMessages: claude("end_turn", said())}


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        (OpenAIChat, [chunk(content="It will not"), chunk("insufficient_system_resource")]),
        (OpenAIChat, [chunk(content="It will not") | {"usage": {"completion_tokens": 3}}]),
        (OpenAIResponses, response(MESSAGE, status="incomplete", incomplete_details={"reason": "new"})),
        (AnthropicMessages, claude("new", said())),
    ],
)
def test_an_unknown_ending_is_never_taken_for_a_whole_answer(kind, reply):
    with pytest.raises(g.Stopped, match="ended early"):
        Provider(kind, reply).run()


@pytest.mark.parametrize(
    "reply",
    [
        [chunk(content="Shipped."), {"choices": [], "usage": {"prompt_tokens": 2, "completion_tokens": 1}}],
        [chunk(content=[{"type": "thinking", "thinking": []}]), chunk("eos", content="Shipped.")],
        {"choices": [{"finish_reason": "stop", "message": {"content": [{"type": "text", "text": "Shipped."}]}}]},
    ],
)
def test_a_compatible_servers_answer_is_read(reply):
    assert Provider(OpenAIChat, reply).run() == "Shipped."


def test_a_filtered_choice_with_no_message_is_a_refusal():
    with pytest.raises(g.Stopped, match="refused"):
        Provider(OpenAIChat, {"choices": [{"finish_reason": "content_filter"}]}).run()


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_calls_with_no_index_of_their_own_stay_apart_and_keep_their_signatures(index):
    signed = {"extra_content": {"google": {"thought_signature": "S"}}}
    calls = [chunk(tool_calls=[chat_call("a", **signed, **index)]), chunk("stop", tool_calls=[chat_call("b", **index)])]
    (provider := Provider(OpenAIChat, calls, CHAT_ANSWER)).run()
    assert provider.sent[1]["messages"][1]["tool_calls"] == [chat_call("a", **signed), chat_call("b")]


def test_streamed_reasoning_goes_back_whole_and_only_to_its_own_model():
    def thinks(text, **more):
        return chunk(reasoning_content=text, reasoning_details=[{"type": "reasoning.text", "text": text, **more}])

    first = [thinks("h"), thinks("m", signature="S"), chunk("tool_calls", tool_calls=[chat_call("a", index=0)])]
    (provider := Provider(OpenAIChat, first, CHAT_ANSWER)).run()
    provider.agent.run_sync("From the store.", session="s")
    provider.model.name = "another"
    provider.agent.run_sync("And now?", session="s")
    *own, foreign = (request["messages"][1] for request in provider.sent[1:])
    details = [{"type": "reasoning.text", "text": "hm", "signature": "S"}]
    assert own == [foreign | {"reasoning_content": "hm", "reasoning_details": details}] * 2
    assert "reasoning_content" not in foreign


def test_reasoning_items_go_back_with_the_call_ids_that_dispatch_gave():
    again = response(REASONING | {"id": "rs2"}, CALL | {"id": "fc2"})
    (provider := Provider(OpenAIResponses, response(REASONING, CALL), again, response(MESSAGE))).run()
    items = provider.sent[-1]["input"]
    assert items[1:3] == [REASONING, CALL]
    assert [item["call_id"] for item in items[5:]] == ["c_2"] * 2
    assert provider.sent[-1]["store"] is False


def test_a_failed_response_is_retried_if_waiting_can_cure_it():
    def failed(code):
        return response(status="failed", error={"code": code, "message": "No."})

    assert Provider(OpenAIResponses, failed("server_error"), response(MESSAGE)).run() == "Shipped."
    with pytest.raises(g.Stopped, match="cannot cure"):
        Provider(OpenAIResponses, failed("invalid_prompt")).run()


def test_thinking_goes_back_until_what_came_before_it_changes():
    team = [Role(name="desk", instructions="Route.", tools=["lookup"]), Role(name="post", instructions="Track.")]
    steps = (claude("tool_use", thought(), used(tool)) for tool in ("lookup", "transfer_to_post"))
    (provider := Provider(AnthropicMessages, *steps, ANSWERS[AnthropicMessages])).run(team)
    before, after = (request["messages"][1]["content"] for request in provider.sent[1:])
    assert before == [{"type": "thinking", "thinking": "", "signature": "S"}, *after]
    assert after == [{"type": "tool_use", "id": "t", "name": "lookup", "input": {}}]
    assert json.dumps(provider.sent[-1]).count("cache_control") == 1


def test_a_paused_turn_goes_on_and_all_of_it_is_billed():
    usage = {"input_tokens": 900, "cache_read_input_tokens": 40, "output_tokens": 1}
    paused = claude("pause_turn", used("web_search", "server_tool_use"), usage=usage)
    provider = Provider(AnthropicMessages, paused, claude("tool_use", used("lookup")))
    with pytest.raises(g.Stopped, match="spent 1000 of"):
        provider.run(budget=g.Budget(tokens=100))
    assert provider.sent[1]["messages"][-1]["content"][0]["type"] == "server_tool_use"


def test_silence_is_allowed_while_the_model_thinks_and_only_then(chaos):
    reasoning = [{"type": "response.output_item.added", "item": REASONING}, 600.0, *response(MESSAGE)]
    assert Provider(OpenAIResponses, reasoning).run() == "Shipped."
    assert Provider(AnthropicMessages, claude("end_turn", thought(600.0), said())).run() == "Shipped."
    with pytest.raises(g.Stopped, match="timed out after 120 s"):
        Provider(AnthropicMessages, claude("end_turn", thought(130.0), said(600.0))).run()


def test_chat_waits_for_a_model_that_is_known_to_reason(chaos):
    late, effort = [chunk(role="assistant"), 600.0, chunk("stop", content="Shipped.")], {"reasoning_effort": "high"}
    bill = {"choices": [], "usage": {"completion_tokens_details": {"reasoning_tokens": 900}}}
    assert Provider(OpenAIChat, late, settings=effort).run() == "Shipped."
    assert Provider(OpenAIChat, [chunk("tool_calls", tool_calls=[chat_call("a")]), bill], late).run() == "Shipped."
    for provider in (Provider(OpenAIChat, late), Provider(OpenAIChat, [chunk(content="Sh"), *late], settings=effort)):
        with pytest.raises(g.Stopped, match="timed out after 120 s"):
            provider.run()


def test_an_open_model_is_priced_by_whoever_hosts_it():
    assert g.Budget(usd=1).cost("llama-3.3-70b-versatile", 1000, 1000) > 0


def test_an_abandoned_request_counts_towards_the_budget(chaos):
    with pytest.raises(g.Stopped, match="budget"):
        Provider(AnthropicMessages, claude("end_turn", said(600.0))).run(budget=g.Budget(tokens=5))


@pytest.mark.parametrize(("reason", "advice"), [("max_tokens", "token limit"), ("end_turn", "empty")])
def test_a_useless_reply_is_not_asked_for_in_the_same_words(reason, advice):
    provider = Provider(AnthropicMessages, claude(reason, thought()), ANSWERS[AnthropicMessages])
    assert provider.run() == "Shipped."
    assert advice in provider.sent[1]["messages"][-1]["content"][-1]["text"]


@pytest.mark.parametrize("kind", ANSWERS)
def test_settings_are_sent_and_their_tools_join_the_agents(kind):
    provider = Provider(kind, ANSWERS[kind], settings={"temperature": 0, "tools": [{"type": "web_search"}]})
    provider.run()
    assert (provider.sent[0]["temperature"], len(provider.sent[0]["tools"])) == (0, 2)


@pytest.mark.parametrize(
    ("kind", "resource", "key"),
    [
        (OpenAIChat, openai.resources.chat.AsyncCompletions, "messages"),
        (OpenAIResponses, openai.resources.responses.AsyncResponses, "input"),
        (AnthropicMessages, anthropic.resources.AsyncMessages, "messages"),
    ],
)
def test_a_wrapper_of_the_sdk_can_redact_the_messages(kind, resource, key, monkeypatch):
    create = resource.create

    @functools.wraps(create)
    def redacting(self, **body):
        return create(self, **body | {key: json.loads(json.dumps(body[key]).replace("Where?", "[redacted]"))})

    monkeypatch.setattr(resource, "create", redacting)
    (provider := Provider(kind, ANSWERS[kind])).run()
    assert "[redacted]" in str(provider.sent)
    assert "Where?" not in str(provider.sent)


def test_a_tracer_below_create_sees_the_messages(monkeypatch):
    request, seen = openai.AsyncOpenAI.request, []

    def tracing(self, cast_to, options, **more):
        seen.extend(options.json_data["messages"])
        return request(self, cast_to, options, **more)

    monkeypatch.setattr(openai.AsyncOpenAI, "request", tracing)
    Provider(OpenAIChat, CHAT_ANSWER).run()
    assert seen == [{"role": "user", "content": "Where?"}]


def test_a_model_with_no_price_is_not_called():
    provider = Provider(OpenAIChat, CHAT_ANSWER)
    with pytest.raises(g.Stopped, match="no price"):
        provider.run(budget=g.Budget(usd=1))
    assert provider.sent == []
