"""Replies carry the bookkeeping that most of a provider's recorded replies have, which clients may read unchecked."""

import pytest

from agentchaos.wire import find_wire
from agentchaos.wire.neutral import Conversation, WireReply
from tests.wire.provider import LOOKUP


@pytest.mark.parametrize(
    ("path", "always", "streamed"),
    [
        ("/v1/chat/completions", "audio_tokens accepted_prediction_tokens rejected_prediction_tokens", "obfuscation"),
        ("/v1/responses", "background completed_at max_tool_calls prompt_cache_key user verbosity", "obfuscation"),
        ("/v1/messages", "caller cache_creation ephemeral_5m_input_tokens inference_geo", ""),
        ("/v1beta/models/gemini:generateContent", "promptTokensDetails", ""),
        ("/model/claude/converse", "serverToolUsage", "p"),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_has_the_providers_usual_fields(path, always, streamed, stream):
    wire, conversation = find_wire(path), Conversation("m", stream=stream)
    conversation.private["include_usage"] = True
    body = b"".join(wire.write(conversation, WireReply("r", "Checking.", (LOOKUP,))).chunks)
    assert [name for name in f"{always} {streamed * stream}".split() if f'"{name}":'.encode() not in body] == []
