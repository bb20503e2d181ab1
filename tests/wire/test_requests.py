"""Routing, and the rules and spellings that belong to one dialect."""

import subprocess
import sys

import pytest

from agentchaos.message import WireMessage
from agentchaos.wire import find_wire

CHAT, RESPONSES, ANTHROPIC = "/v1/chat/completions", "/v1/responses", "/v1/messages"
GEMINI, BEDROCK = "/v1/models/gemini-2.5-pro:generateContent", "/model/m/converse"
VERTEX = "/v1/projects/p/locations/l/publishers"
USER = {"role": "user", "content": "Hello"}
VALID = {
    CHAT: {"model": "m", "messages": [USER]},
    RESPONSES: {"model": "m", "input": "Hello"},
    ANTHROPIC: {"model": "m", "max_tokens": 9, "messages": [USER]},
    GEMINI: {"contents": {"parts": {"text": "Hello"}}},
    BEDROCK: {"messages": [{"role": "user", "content": [{"text": "Hello"}]}]},
}
FUNCTIONS = [{"type": "function", "function": {"name": name}} for name in "ab"]
REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}


def turn(role, *blocks):
    return {"role": role, "content": list(blocks)}


def text(words):
    return {"type": "text", "text": words}


def claude_history(*turns):
    uses = [{"type": "tool_use", "id": name, "name": "f", "input": {}} for name in "ab"]
    return {"messages": [USER, turn("assistant", *uses), *turns]}


def claude_result(call_id, **more):
    return {"type": "tool_result", "tool_use_id": call_id, **more}


def converse_history(*turns):
    uses = [{"toolUse": {"toolUseId": name, "name": "f", "input": {}}} for name in "ab"]
    return {"toolConfig": {}, "messages": [turn("user", {"text": "Hello"}), turn("assistant", *uses), *turns]}


def converse_result(call_id, *content, **more):
    return {"toolResult": {"toolUseId": call_id, "content": list(content), **more}}


@pytest.mark.parametrize(
    ("path", "dialect", "model"),
    [
        ("/api/paas/v4/chat/completions", CHAT, "m"),
        ("/openai/deployments/prod/chat/completions", CHAT, "prod"),
        ("/openai/v1/responses", RESPONSES, "m"),
        ("/anthropic/v1/messages", ANTHROPIC, "m"),
        (
            f"{VERTEX}/anthropic/models/claude-opus-4-5@20251101:rawPredict",
            ANTHROPIC,
            "claude-opus-4-5@20251101",
        ),
        ("/v1beta/models/gemini-2.5-pro:streamGenerateContent", GEMINI, "gemini-2.5-pro"),
        (f"{VERTEX}/google/models/gemini-2.5-pro:generateContent", GEMINI, "gemini-2.5-pro"),
        ("/model/arn%3Aaws%3Aprofile%2Fx/converse-stream", BEDROCK, "arn:aws:profile/x"),
    ],
)
def test_path(provider, path, dialect, model):
    request = {key: value for key, value in VALID[dialect].items() if key != "model" or model == "m"}
    conversation = provider.post(path, request)
    assert find_wire(path) is find_wire(dialect)
    assert (conversation.model, conversation.messages, conversation.flaw) == (
        model,
        [WireMessage("user", "Hello")],
        None,
    )


@pytest.mark.parametrize(
    "path",
    [
        "/v1/embeddings",
        "/v1/messages/count_tokens",
        "/v1/threads/t/messages",
        "/v1/models/m:countTokens",
        f"{VERTEX}/anthropic/models/count-tokens:rawPredict",
        "/shoes/converse",
    ],
)
def test_other_paths_have_no_wire(path):
    assert find_wire(path) is None


def test_a_dialect_is_imported_only_when_needed():
    code = f"import sys, agentchaos.wire as w; w.find_wire({CHAT!r}); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "agentchaos.wire.openai.chat" in loaded
    assert not loaded & {
        "openai",
        *(f"agentchaos.wire.{name}" for name in ("openai.responses", "anthropic", "gemini", "bedrock")),
    }


@pytest.mark.parametrize(
    ("path", "change", "fragment"),
    [
        (CHAT, {"model": None}, "must provide a model"),
        (CHAT, {"messages": []}, "'messages': empty array"),
        (CHAT, {"model": "o3", "messages": [USER, {"role": "assistant", "tool_calls": []}]}, "empty array"),
        (CHAT, {"messages": [USER, {"role": "assistant", "content": None}]}, "expected a string, got null"),
        (
            CHAT,
            {"messages": [{"role": "user", "content": {"a": 1}}]},
            "Invalid type for 'messages[0].content'",
        ),
        (RESPONSES, {"input": []}, "must be provided"),
        (RESPONSES, {"input": [{**USER, "id": "msg_a"}] * 2}, "Duplicate item found with id msg_a"),
        (RESPONSES, {"input": [USER, REASONING, USER]}, "without its required following item"),
        (ANTHROPIC, {"max_tokens": None}, "max_tokens: Field required"),
        (ANTHROPIC, {"messages": []}, "at least one message is required"),
        (ANTHROPIC, {"messages": [turn("user", text(""))]}, "text content blocks must be non-empty"),
        (
            ANTHROPIC,
            claude_history(turn("user", text("Look:"), claude_result("a"), claude_result("b"))),
            "without `tool_result` blocks immediately after: a, b",
        ),
        (GEMINI, {"contents": []}, "contents is not specified"),
        (GEMINI, {"contents": [{"role": "system", "parts": [{"text": "x"}]}]}, "valid role"),
        (BEDROCK, {"messages": [turn("user", {"text": " "})]}, "messages.0.content.0 is blank"),
        (
            BEDROCK,
            converse_history(turn("user", converse_result("a")), turn("user", converse_result("b"))),
            "Expected toolResult blocks at messages.2.content for the following Ids: b",
        ),
        (
            BEDROCK,
            converse_history(turn("user", converse_result("a"), converse_result("b", status="error"))),
            "cannot be empty when status value is error",
        ),
    ],
)
def test_refused(provider, path, change, fragment):
    assert fragment in provider.post(path, {**VALID[path], **change}).flaw.message
    assert provider.response.status == 400


@pytest.mark.parametrize(
    ("path", "change", "texts"),
    [
        (CHAT, {"messages": [turn("developer", text("a"), {"type": "image_url"}, text("b"))]}, ["a\nb"]),
        (CHAT, {"messages": [USER, {"role": "assistant", "content": None, "refusal": "No"}]}, ["Hello", ""]),
        (RESPONSES, {"input": [USER, REASONING, turn("assistant", text("Hi")) | {"id": "m"}]}, ["Hello", "Hi"]),
        (RESPONSES, {"input": [USER, {"type": "web_search_call", "id": "ws_1"}]}, ["Hello"]),
        (
            ANTHROPIC,
            {"system": [text("a"), text("b")], "messages": [USER, turn("assistant")]},
            ["a\nb", "Hello", ""],
        ),
        (
            ANTHROPIC,
            claude_history(
                turn("assistant", text("Wait")),
                turn("user", claude_result("a", content=[text("x")], status="running")),
                turn("user", claude_result("b"), claude_result("a", content="y"), text("Go on")),
            ),
            ["Hello", "", "Wait", "x", "", "y", "Go on"],
        ),
        (GEMINI, {"system_instruction": {"parts": [{"text": "a"}, {"text": "b"}]}}, ["a\nb", "Hello"]),
        (
            BEDROCK,
            converse_history(turn("user", converse_result("a", {"json": {"n": [1]}}), converse_result("b"))),
            ["Hello", "", '{"n":[1]}', ""],
        ),
    ],
)
def test_accepted(provider, path, change, texts):
    conversation = provider.post(path, {**VALID[path], **change})
    assert conversation.flaw is None
    assert [message.text for message in conversation.messages] == texts


@pytest.mark.parametrize(("version", "status"), [("2023-06-01", 200), ("2026-10-21", 400)])
def test_anthropic_dropped_sampling_settings_in_its_newer_version(provider, version, status):
    provider.post(ANTHROPIC, {**VALID[ANTHROPIC], "temperature": 1}, {"anthropic-version": version})
    assert provider.response.status == status


@pytest.mark.parametrize(
    ("path", "change"),
    [
        (CHAT, {"parallel_tool_calls": False}),
        (RESPONSES, {"parallel_tool_calls": False}),
        (ANTHROPIC, {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}),
    ],
)
def test_parallel_calls_can_be_switched_off(provider, path, change):
    assert provider.post(path, VALID[path]).parallel_calls
    assert not provider.post(path, {**VALID[path], **change}).parallel_calls


@pytest.mark.parametrize(
    ("path", "change"),
    [
        (CHAT, {"response_format": {"type": "json_object"}}),
        (RESPONSES, {"text": {"format": {"type": "json_object"}}}),
        (GEMINI, {"generationConfig": {"responseMimeType": "application/json"}}),
    ],
)
def test_json_mode_asks_for_any_object(provider, path, change):
    assert provider.post(path, {**VALID[path], **change}).output_schema == {}


def test_allowed_tools_narrow_the_choice(provider):
    choice = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": FUNCTIONS[1:]}}
    conversation = provider.post(CHAT, {**VALID[CHAT], "tools": FUNCTIONS, "tool_choice": choice})
    assert ([tool.name for tool in conversation.tools], conversation.tool_choice) == (["b"], "required")


def test_chat_streams_usage_only_on_request(provider):
    provider.post(CHAT, {**VALID[CHAT], "stream": True})
    assert "usage" not in provider.body
    assert provider.body.endswith("data: [DONE]\n\n")
