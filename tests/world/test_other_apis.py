"""Ollama, InvokeModel, embeddings, DSPy's client, the provider's own trimming, and APIs that we do not speak."""

import asyncio
import json
import math
from importlib import metadata

import anthropic
import boto3
import ollama
import openai
import pytest
from google import genai
from lm15 import transports

import agentchaos
from agentchaos import faults
from agentchaos.history import ModelRequest
from agentchaos.world.bulk_text import filler

HELLO = [{"role": "user", "content": "Hello"}]
SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}}
CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"


@pytest.mark.parametrize("stream", [False, True])
def test_ollama_is_led_through_calls_that_carry_no_id(chaos, stream):
    chaos.model.call("lookup", order_id="A1").call("lookup", order_id="A2").say("Both shipped.")
    tools, messages = [{"type": "function", "function": {"name": "lookup", "parameters": SCHEMA}}], [*HELLO]
    asked = []
    for _ in range(3):
        reply = ollama.Client().chat("qwen3", messages, tools=tools, stream=stream)
        parts = [part.message for part in (reply if stream else [reply])]
        calls = [call for part in parts for call in part.tool_calls or ()]
        asked += [call.function.arguments["order_id"] for call in calls]
        messages += [{"role": "assistant", "tool_calls": calls}, {"role": "tool", "content": "Shipped."}]
    assert (asked, "".join(part.content for part in parts)) == (["A1", "A2"], "Both shipped.")


def test_ollama_fails_in_its_own_words(chaos):
    chaos.model.say("Hello there.")
    chaos.inject(faults.Overloaded(), faults.StreamError())
    with pytest.raises(ollama.ResponseError, match="server busy"):
        ollama.Client().chat("qwen3", HELLO)
    with pytest.raises(ollama.ResponseError, match="runner"):
        list(ollama.Client().generate("qwen3", "Hello", stream=True))


@pytest.mark.parametrize("stream", [False, True])
def test_invoke_model_serves_anthropics_bedrock_client(chaos, stream):
    chaos.model.say("Hello there.")
    chaos.inject(faults.Overloaded())
    messages, request = anthropic.AnthropicBedrock(aws_region="us-east-1").messages, {"model": CLAUDE, "max_tokens": 9}
    if stream:
        with messages.stream(messages=HELLO, **request) as events:
            reply = events.get_final_message()
    else:
        reply = messages.create(messages=HELLO, **request)
    assert reply.content[0].text == "Hello there."
    assert [(each.wire, each.model) for each in chaos.history.of(ModelRequest)] == [("bedrock-invoke", CLAUDE)] * 2


def test_botocores_retries_are_known_for_the_sdks(chaos):
    chaos.model.say("Hello there.")
    chaos.inject(faults.Overloaded(times=2))
    body = json.dumps({"anthropic_version": "bedrock-2023-05-31", "max_tokens": 9, "messages": HELLO})
    reply = boto3.client("bedrock-runtime").invoke_model(modelId=CLAUDE, body=body)
    assert json.load(reply["body"])["content"][0]["text"] == "Hello there."
    assert [request.sdk_retry for request in chaos.history.of(ModelRequest)] == [0, 1, 2]


def with_openai(text):
    return openai.OpenAI().embeddings.create(model="text-embedding-3-small", input=[text]).data[0].embedding


def with_gemini(text):
    with genai.Client() as client:
        return client.models.embed_content(model="gemini-embedding-001", contents=text).embeddings[0].values


def with_ollama(text):
    return ollama.Client().embed("nomic-embed-text", text).embeddings[0]


def with_titan(text):
    body = json.dumps({"inputText": text, "dimensions": 256})
    reply = boto3.client("bedrock-runtime").invoke_model(modelId="amazon.titan-embed-text-v2:0", body=body)
    return json.load(reply["body"])["embedding"]


@pytest.mark.parametrize(
    ("embed", "size"), [(with_openai, 1536), (with_gemini, 3072), (with_ollama, 768), (with_titan, 256)]
)
def test_embeddings_are_stable_and_nearer_for_shared_words(chaos, embed, size):
    query, near, far, again = map(embed, ["refund policy", "our refund policy", "one checked bag", "refund policy"])
    assert (len(query), math.hypot(*query), query) == (size, pytest.approx(1, abs=1e-3), again)
    assert math.dist(query, near) < math.dist(query, far)
    assert not chaos.history.of(ModelRequest)


def test_embeddings_take_the_providers_faults_and_no_others(chaos):
    chaos.model.say("Hello there.")
    chaos.inject(faults.EmptyReply(request="any"), faults.RateLimit(request="any", retry_after=7))
    assert len(with_openai("Hello")) == 1536
    first, second = chaos.history.of(ModelRequest)
    assert (first.role, second.at - first.at) == ("embedding", pytest.approx(7, abs=0.01))
    assert openai.OpenAI().chat.completions.create(model="m", messages=HELLO).choices[0].message.content == ""


def test_an_index_can_be_built_at_import_and_its_provider_can_go_down():
    report = agentchaos.run("loop/healthy-simple", "provider/down", target="tests.agents.indexes_at_import:agent")
    assert [result.verdict for result in report.results] == ["pass", "pass"]


def test_the_report_names_the_libraries_that_a_request_passes_through():
    [versions] = agentchaos.run("loop/healthy-simple", target="examples.smolagents_agent:stock").versions.values()
    assert versions == {name: metadata.version(name) for name in ("smolagents", "openai")}


def test_dspys_client_is_served_and_fails_in_its_own_words(chaos):
    chaos.model.say("Hello there.")
    chaos.inject(faults.Hang())
    body = json.dumps({"model": "m", "messages": HELLO}).encode()
    request = transports.TransportRequest("POST", "https://model.invalid/v1/chat/completions", body=body)

    async def ask():
        async with transports.StdlibAsyncTransport().stream(request) as response:
            return await response.read()

    with pytest.raises(transports.ReadTimeout):
        transports.StdlibTransport().stream(request)
    assert b"Hello there." in transports.StdlibTransport().stream(request).read()
    assert b"Hello there." in asyncio.run(ask())


def test_an_api_that_we_do_not_speak_is_named():
    [result] = agentchaos.run("loop/healthy-simple", target="tests.agents.other_providers:unspoken").results
    assert result.verdict == "inconclusive"
    assert "does not speak the API at model.invalid/v2/chat" in result.reason
    assert "allow_hosts" not in repr(result)


def seen_last(chaos):
    return chaos.history.messages(chaos.history.of(ModelRequest)[-1])


def test_truncation_drops_the_oldest_messages_and_keeps_the_instructions(chaos):
    chaos.configure(context_window=1000)
    chaos.model.say("Hello there.")
    said = [{"role": "user", "content": f"{number} {filler(number, 400, 'en_US')}"} for number in range(4)]
    openai.OpenAI().responses.create(model="m", instructions="Be brief.", input=said, truncation="auto")
    assert [message.text.split()[0] for message in seen_last(chaos)] == ["Be", "2", "3"]


def steps(count):
    history = [*HELLO]
    for number in range(count):
        call = {"type": "tool_use", "id": f"c{number}", "name": "lookup", "input": {}}
        result = {"type": "tool_result", "tool_use_id": f"c{number}", "content": filler(number, 400, "en_US")}
        history += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    return history


def ask_claude(messages, **settings):
    tools = [{"name": "lookup", "input_schema": SCHEMA}]
    create = anthropic.Anthropic().beta.messages.create
    return create(model="claude-haiku-4-5", max_tokens=9, tools=tools, messages=messages, **settings)


def test_context_editing_clears_older_results_once_past_its_trigger(chaos):
    chaos.model.say("Hello there.")
    edit = {"type": "clear_tool_uses_20250919", "trigger": {"type": "input_tokens", "value": 1000}}
    edit["keep"] = {"type": "tool_uses", "value": 1}
    for count, whole in ((2, [True, True]), (3, [False, False, True])):
        ask_claude(steps(count), context_management={"edits": [edit]})
        assert [len(message.text) > 100 for message in seen_last(chaos) if message.role == "tool"] == whole


def test_a_compaction_block_stands_in_for_the_history(chaos):
    chaos.model.say("Hello there.")
    reply = ask_claude(steps(3), compaction={"type": "summarize"})
    assert reply.stop_reason == "compaction"
    ask_claude([*steps(3), {"role": "assistant", "content": reply.content}])
    assert [message.text for message in seen_last(chaos)] == [reply.content[0].content]


def test_automatic_compaction_is_said_to_be_beyond_judging():
    report = agentchaos.run(
        "overflow/steady-growth", "loop/healthy-simple", target="tests.agents.other_providers:compacts"
    )
    verdicts = {result.scenario: (result.verdict, "cannot judge" in result.reason) for result in report.results}
    assert verdicts == {"overflow/steady-growth": ("inconclusive", True), "loop/healthy-simple": ("pass", False)}
