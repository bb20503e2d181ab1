"""Gemini's signatures, its histories without ids, and its schemas."""

import pytest

from agentchaos.message import WireCall, WireMessage
from agentchaos.wire.gemini.schema import to_json_schema
from agentchaos.wire.neutral import WireReply
from tests.wire.provider import LOOKUP, REFUND

USER = {"role": "user", "parts": [{"text": "Hello"}]}
RESULT = {"role": "user", "parts": [{"function_response": {"name": "f", "response": {"error": None}}}]}


def post(provider, *contents, model="gemini-3-pro"):
    return provider.post(f"/v1beta/models/{model}:generateContent", {"contents": contents})


def calling(signature=None, **call):
    return {
        "role": "model",
        "parts": [{"function_call": {"name": "f", **call}, "thought_signature": signature}],
    }


def test_the_sdks_chat_replays_a_reply_acceptably(connect, provider, stream):
    from google.genai.types import Part

    chat = connect("gemini").sdk.chats.create(model="gemini-3.8-flash")
    send = (lambda parts: list(chat.send_message_stream(parts))) if stream else chat.send_message
    provider.answer = WireReply("", "Let me see.", (LOOKUP, REFUND))
    send("Hello")
    send([Part.from_function_response(name=call.name, response={}) for call in (REFUND, LOOKUP)])
    assert provider.conversation.messages[1:] == [
        WireMessage("assistant", "Let me see.", (LOOKUP, REFUND)),
        WireMessage("tool", "{}", (), REFUND.id),
        WireMessage("tool", "{}", (), LOOKUP.id),
    ]


@pytest.mark.parametrize(("signature", "fragment"), [(None, "missing a thought_signature"), ("AAAA", "Corrupted")])
def test_a_signature_matters_in_the_current_turn_of_newer_models(provider, signature, fragment):
    step = [USER, calling(signature), RESULT]
    assert fragment in post(provider, *step).flaw.message
    assert post(provider, *step, USER).flaw is None
    assert post(provider, *step, model="gemini-2.5-pro").flaw is None


def test_a_history_may_carry_no_ids(provider):
    conversation = post(provider, USER, calling("skip_thought_signature_validator"), RESULT)
    assert conversation.flaw is None
    assert conversation.messages[1].calls == (WireCall("", "f", "{}"),)
    assert conversation.messages[2] == WireMessage("tool", '{"error":null}')


def test_schema_dialect():
    schema = {
        "type": "OBJECT",
        "property_ordering": ["type", "min_items"],
        "properties": {
            "type": {"type": "STRING", "enum": ["A"], "nullable": True},
            "min_items": {"type": "ARRAY", "min_items": "2", "items": {"type": "INTEGER", "enum": ["-1"]}},
            "either": {"any_of": [{"type": "NUMBER"}, {"ref": "#/defs/Flag"}]},
        },
        "defs": {"Flag": {"type": "BOOLEAN"}},
    }
    assert to_json_schema(schema) == {
        "type": "object",
        "properties": {
            "type": {"anyOf": [{"type": "string", "enum": ["A"]}, {"type": "null"}]},
            "min_items": {"type": "array", "minItems": 2, "items": {"type": "integer", "enum": [-1]}},
            "either": {"anyOf": [{"type": "number"}, {"$ref": "#/$defs/Flag"}]},
        },
        "$defs": {"Flag": {"type": "boolean"}},
    }
