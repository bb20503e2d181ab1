"""Every dialect, streamed and not, through its real SDK."""

from dataclasses import replace

import pytest

from agentchaos.message import WireMessage
from agentchaos.wire import find_wire
from agentchaos.wire.neutral import WireReply
from tests.wire.provider import ASK, LOOKUP, REFUND, SCHEMA, TOOLS, asks_for, result_of

BROKEN = replace(LOOKUP, arguments='{"amount":40,"order_id":"A')


def test_text_and_usage(client, provider, stream):
    text = 'Shipped.\n\ndata: "จัดส่งแล้ว" 已发货 🚚\u2028' * 40
    provider.answer = WireReply("", text, input_tokens=11, output_tokens=7)
    answer = client.send([ASK], stream=stream)
    assert (answer.text, answer.calls, answer.finish, answer.usage) == (text, [], "stop", (11, 7))
    assert (provider.conversation.model, provider.conversation.stream) == (client.model, stream)
    assert find_wire(provider.request[0]).name == client.wire


@pytest.mark.parametrize("text", ["", "Let me see."])
def test_parallel_calls_go_out_and_come_back(client, provider, stream, text):
    history = [WireMessage("system", "Be brief."), ASK]
    provider.answer = WireReply("", text, (LOOKUP, REFUND))
    answer = client.send(history, TOOLS, stream=stream)
    assert (answer.text, answer.calls, answer.finish) == (text, [LOOKUP, REFUND], "stop")

    results = [result_of(REFUND, "paid"), result_of(LOOKUP, "")]
    client.send([*history, answer.as_message(), *results], TOOLS, stream=stream)
    if client.wire == "gemini":
        results = [replace(result, text=f'{{"output":"{result.text}"}}') for result in results]
    assert provider.conversation.messages == [
        *history,
        WireMessage("assistant", text, (LOOKUP, REFUND)),
        *results,
    ]
    assert provider.conversation.tools == TOOLS


@pytest.mark.parametrize("wire", ["anthropic", "gemini", "bedrock"])
def test_failed_result_is_flagged(client, provider):
    failed = replace(result_of(LOOKUP, "down"), is_error=True)
    client.send([ASK, asks_for(LOOKUP, REFUND), failed, result_of(REFUND)], TOOLS)
    assert [message.is_error for message in provider.conversation.messages[2:]] == [True, False]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (None, ("auto", None)),
        ("none", ("none", None)),
        ("required", ("required", None)),
        ("send_refund", ("required", "send_refund")),
    ],
)
def test_tool_choice(client, provider, stream, choice, expected):
    client.send([ASK], TOOLS, stream=stream, tool_choice=choice)
    if (client.wire, choice) == ("bedrock", "none"):
        expected = ("auto", None)
    assert (provider.conversation.tool_choice, provider.conversation.forced_tool) == expected


@pytest.mark.parametrize("schema", [None, SCHEMA])
def test_structured_output(client, provider, stream, schema):
    client.send([ASK], stream=stream, schema=schema)
    assert provider.conversation.output_schema == schema


@pytest.mark.parametrize("text", ["", "I can"])
@pytest.mark.parametrize("finish", ["stop", "length", "refusal"])
def test_finish(client, provider, stream, finish, text):
    provider.answer = WireReply("", text, finish=finish)
    answer = client.send([ASK], stream=stream)
    assert (answer.text, answer.calls, answer.finish) == (text, [], finish)


def test_two_calls_may_share_an_id(client, provider, stream):
    calls = [LOOKUP, replace(REFUND, id=LOOKUP.id)]
    provider.answer = WireReply("", calls=tuple(calls))
    assert client.send([ASK], TOOLS, stream=stream).calls == calls


@pytest.mark.parametrize("finish", ["stop", "length"])
def test_broken_arguments(client, provider, stream, finish):
    provider.answer = WireReply("", calls=(BROKEN,), finish=finish)
    answer = client.send([ASK], TOOLS, stream=stream)
    if client.wire.startswith("openai") or (stream and client.wire != "gemini"):
        expected = [BROKEN], finish
    elif finish == "stop" and client.wire != "anthropic":
        expected = [], "malformed"
    elif client.wire == "gemini":
        expected = [], "length"
    else:
        expected = [replace(BROKEN, arguments='{"amount":40}')], finish
    assert (answer.calls, answer.finish) == expected


@pytest.mark.parametrize("text", ["", "Your order has"])
def test_stream_cut_in_text_ends_in_silence(client, provider, text):
    provider.answer = WireReply("", text, finish="cut")
    answer = client.send([ASK], stream=True)
    assert (answer.text, answer.finish) == (text, "cut")


def test_stream_cut_in_arguments_ends_on_a_delta(client, provider):
    provider.answer = WireReply("", "Let me see.", (REFUND, BROKEN), finish="cut")
    answer = client.send([ASK], TOOLS, stream=True)
    assert (answer.calls, answer.finish) == ([REFUND] if client.wire == "gemini" else [REFUND, BROKEN], "cut")
    last_event = provider.response.chunks[-1].lower()
    assert b"delta" in last_event or b"functioncall" in last_event


def test_keep_alive_says_nothing(client, provider):
    provider.answer = WireReply("", "Let me see.", (LOOKUP,))
    plain = client.send([ASK], TOOLS, stream=True)
    provider.keep_alive = True
    assert client.send([ASK], TOOLS, stream=True) == plain


@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "anthropic"])
def test_the_sdks_stream_helper_rebuilds_the_reply(client, provider):
    provider.answer = WireReply("", "Let me see.", (LOOKUP, REFUND))
    messages = [{"role": "user", "content": "Hello"}]
    if client.wire == "openai-chat":
        with client.sdk.chat.completions.stream(model=client.model, messages=messages) as events:
            message = events.get_final_completion().choices[0].message
        text, ids = message.content, [call.id for call in message.tool_calls]
    elif client.wire == "openai-responses":
        with client.sdk.responses.stream(model=client.model, input=messages) as events:
            response = events.get_final_response()
        text, ids = response.output_text, [item.call_id for item in response.output[1:]]
    else:
        with client.sdk.messages.stream(model=client.model, messages=messages, max_tokens=9) as events:
            blocks = events.get_final_message().content
        text, ids = blocks[0].text, [block.id for block in blocks[1:]]
    assert (text, ids) == ("Let me see.", [LOOKUP.id, REFUND.id])
