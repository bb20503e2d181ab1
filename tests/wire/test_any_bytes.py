"""`read` never raises: any request is either well typed or refused in the provider's shape."""

import json
from dataclasses import astuple

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from agentchaos.message import WireMessage
from agentchaos.wire import find_wire
from tests.wire.provider import ASK, LOOKUP, REFUND, SCHEMA, TOOLS, asks_for, result_of

HISTORY = [
    WireMessage("system", "Be brief."),
    ASK,
    asks_for(LOOKUP, REFUND),
    result_of(LOOKUP),
    result_of(REFUND),
]
THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": "abc"}
FUNCTION = {"type": "function", "name": "f"}
DEFINITION = {"name": "f", "input_schema": {}}
# Fields that the drivers do not send, so that mutation reaches the code that reads them.
EXTRAS = {
    "openai-chat": {
        "tool_choice": {
            "type": "allowed_tools",
            "allowed_tools": {"mode": "auto", "tools": [{"function": {"name": "f"}}]},
        }
    },
    "openai-responses": {
        "previous_response_id": "resp_0r0",
        "input": [
            {"id": "msg_0r1"},
            {"type": "additional_tools", "tools": [{"type": "namespace", "name": "n", "tools": [FUNCTION]}]},
            {"type": "reasoning", "id": "rs_1"},
            {"id": "msg_1", "role": "assistant", "content": [{"text": "Hi"}]},
        ],
    },
    "anthropic": {
        "thinking": {"type": "adaptive", "block_binding": {}},
        "system": [{"type": "text", "text": "Hi"}],
        "messages": [
            {"role": "assistant", "content": [THOUGHT]},
            {"role": "user", "content": [{"type": "document", "source": {"type": "text", "data": "Hi"}}]},
            {
                "role": "system",
                "content": [
                    {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "f"}},
                    {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": DEFINITION}},
                ],
            },
        ],
    },
    "gemini": {
        "generationConfig": {
            "responseSchema": {"anyOf": [{"type": "INTEGER", "enum": ["1"]}, {"ref": "x", "items": SCHEMA}]},
            "responseFormat": [{"text": {"mimeType": "application/json", "schema": {}}}],
        }
    },
    "bedrock": {
        "system": [{"guardContent": {"text": {"text": "Hi"}}}, {"searchResult": {"content": [{"text": "Hi"}]}}]
    },
}
JUNK = [None, True, 0, 1.5, "", "x", [], [None], [[]], [{}], {}, {"type": []}]
WORDS = st.sampled_from(["type", "role", "id", "text", "content", "name", "user", "assistant", "tool", "function"])
VALUES = st.recursive(
    st.sampled_from(JUNK) | WORDS | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=4,
)


@pytest.fixture
def valid(client, provider):
    """A path and two valid bodies."""
    for _ in range(2):
        client.send(HISTORY[:2])
    client.send(HISTORY, TOOLS, tool_choice="send_refund", schema=SCHEMA)
    path, body = provider.request
    other = {**json.loads(body), **EXTRAS[client.wire]}
    assert provider.post(path, other).flaw is None
    return path, [body, json.dumps(other).encode()]


def slots(value):
    """Each container in the value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def assert_handled(provider, path, body):
    response = provider(path, {}, body)
    conversation = provider.conversation
    texts = [conversation.model, conversation.forced_tool or ""]
    for message in conversation.messages:
        texts += [message.text, message.call_id, *(field for call in message.calls for field in astuple(call))]
        assert message.role in ("system", "user", "assistant", "tool")
    texts += [text for tool in conversation.tools for text in tool[:2]]
    assert {type(text) for text in texts} == {str}
    schemas = [conversation.output_schema or {}, *(tool.parameters for tool in conversation.tools)]
    assert {type(schema) for schema in schemas} == {dict}
    if conversation.flaw is None:
        assert response.status == 200
    else:
        assert response.status == 400 or (response.status == 404 and "Item with id" in provider.body)
        error = json.loads(provider.body)
        assert (error if find_wire(path).name == "bedrock" else error["error"])["message"]


def test_every_field_with_every_wrong_type(provider, valid):
    path, bodies = valid
    for request in map(json.loads, bodies):
        for parent, key in list(slots(request)):
            original = parent[key]
            for parent[key] in JUNK:
                assert_handled(provider, path, json.dumps(request).encode())
            parent[key] = original


@seed(0)
@settings(max_examples=100, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_mutated_requests(provider, valid, data):
    path, bodies = valid
    request = json.loads(data.draw(st.sampled_from(bodies)))
    for _ in range(data.draw(st.integers(1, 3))):
        places = list(slots(request))
        if not places:
            break
        parent, key = places[data.draw(st.integers(0, len(places) - 1))]
        if data.draw(st.booleans()):
            del parent[key]
        else:
            parent[key] = json.loads(json.dumps(data.draw(VALUES)))
    body = json.dumps(request).encode()
    assert_handled(provider, path, body)
    at = data.draw(st.integers(0, len(body)))
    assert_handled(provider, path, body[:at] + data.draw(st.binary(max_size=3)) + body[at + 1 :])


@pytest.mark.parametrize(
    "body",
    [b"", b"[]", b"null", b'{"model":"\xff"}', b'{"model":"\\ud800"}', b'{"model":NaN}', b'{"a":' * 100_000],
    ids=["empty", "array", "null", "invalid UTF-8", "lone surrogate", "NaN", "deep"],
)
def test_bytes_that_are_no_json_object(provider, valid, body):
    assert_handled(provider, valid[0], body)
    assert provider.response.status == 400


@pytest.mark.parametrize("depth", [150, 190, 195, 200, 260])
def test_nesting_near_the_parsers_limit(provider, valid, depth):
    nested = b'{"items":' * depth + b"{}" + b"}" * depth
    for body in valid[1]:
        for value in (b'"A1"', b'{"type": "string"}', b'{"type":"string"}'):
            assert_handled(provider, valid[0], body.replace(value, nested))
