"""A token counter's request reads as the conversation that it wraps."""

import json

import pytest

from agentchaos.message import WireMessage
from agentchaos.wire.neutral import Response
from tests.wire.clients import BedrockClient

CONVERSE = {"system": [{"text": "Be brief."}], "messages": [{"role": "user", "content": [{"text": "Hello"}]}]}
CLAUDE = {"system": "Be brief.", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}]}
READ = [WireMessage("system", "Be brief."), WireMessage("user", "Hello")]


@pytest.mark.parametrize("counted", [{"converse": CONVERSE}, {"invokeModel": {"body": json.dumps(CLAUDE)}}])
def test_bedrock(provider, counted):
    def counter(path, headers, body):
        provider(path.replace("/count-tokens", "/converse"), headers, body)
        return Response(200, {}, [b'{"inputTokens": 1}'])

    BedrockClient(counter).sdk.count_tokens(modelId=BedrockClient.model, input=counted)
    assert provider.conversation.messages == READ


@pytest.mark.parametrize("body", ["A", "\u00e9", None])
def test_a_native_body_that_is_not_base64(provider, body):
    assert provider.post("/model/m/converse", {"input": {"invokeModel": {"body": body}}}).flaw


def test_gemini(provider):
    request = {"systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": [{"parts": [{"text": "Hello"}]}]}
    assert provider.post("/v1/models/m:generateContent", {"generateContentRequest": request}).messages == READ
