"""Messages in whichever shape an instrumentation left them.

Tracing libraries copy what passed through them, so one attribute may hold the GenAI conventions' parts, a provider's
own request or reply, or a framework's objects.
"""

from collections.abc import Iterator
from typing import Any

from agentchaos.input_files import Location
from agentchaos.message import WireCall, WireMessage
from agentchaos.traces.files import MAX_DEPTH, Unusable, parsed, shaped, valid_text
from agentchaos.wire.neutral import OfferedTool

_AROUND = ("messages", "generations", "choices", "message", "output", "input", "kwargs", "data")
_CALLS = ("tool_call", "tool-call", "tool_use", "function_call")
_RESULTS = ("tool_call_response", "tool-return", "retry-prompt", "tool_result", "function_call_output")
_TEXTS = ("text", "input_text", "output_text", "user-prompt", "retry-prompt")
_LANGCHAIN_ROLES = ("human", "ai", "tool", "system", "AIMessageChunk")
_ASSISTANTS = ("assistant", "model", "ai", "AIMessageChunk", "response")


def is_a_frameworks(value: Any) -> bool:
    """Whether this is a message of LangChain's or Pydantic AI's."""
    if not isinstance(value, dict) or "role" in value:
        return False
    return value.get("type") in (*_LANGCHAIN_ROLES, "constructor") or value.get("kind") in ("request", "response")


def messages_in(value: Any, location: Location, role: str = "user") -> list[WireMessage]:
    """`role` is that of a bare text. The items of one reply, which some shapes keep apart, are joined."""
    messages: list[WireMessage] = []
    for message in _messages(value, role, location):
        if message.role == "assistant" and messages and messages[-1].role == "assistant":
            last = messages.pop()
            message = WireMessage("assistant", _joined(last.text, message.text), last.calls + message.calls)
        messages.append(message)
    return messages


def tools_in(value: Any, location: Location) -> list[OfferedTool]:
    tools = []
    for definition in shaped(value, list, "the tools", location):
        outer = shaped(definition, dict, "a tool's definition", location)
        inner = shaped(outer.get("function", outer), dict, "a tool's definition", location)
        schema = shaped(_first(inner, "parameters", "input_schema"), dict, "a tool's `parameters`", location)
        tools.append(OfferedTool(valid_text(inner.get("name")), valid_text(inner.get("description") or ""), schema))
    return tools


def unwrapped_result(text: str) -> WireMessage:
    """LangChain gives a tracer the message that it made of a tool's result."""
    inner = parsed(text, MAX_DEPTH)
    while isinstance(inner, dict) and not (inner.get("type") == "tool" and "tool_call_id" in inner):
        inner = _first(inner, "output", "kwargs", "data")
    return _result(inner) if isinstance(inner, dict) else WireMessage("tool", text)


def _messages(value: Any, role: str, location: Location) -> Iterator[WireMessage]:
    if isinstance(value, str):
        yield _said(role, value)
    elif isinstance(value, list):
        for item in value:
            yield from _messages(item, role, location)
    elif item := shaped(value, dict, "a message", location):
        for instructions in filter(None, (_text(item.get(key)) for key in ("instructions", "system"))):
            yield WireMessage("system", instructions)
        if item.get("type") in (*_CALLS, *_RESULTS):
            yield from _message({"parts": [item]}, "assistant" if item["type"] in _CALLS else "tool", location)
        elif item.get("role") or (item.keys() & {"content", "parts", "tool_calls"} and item.get("type") != "reasoning"):
            yield from _message(item, valid_text(_first(item, "role", "type", "kind") or role), location)
        else:
            yield from _messages(_first(item, *_AROUND), role, location)


def _message(item: dict[str, Any], role: str, location: Location) -> Iterator[WireMessage]:
    content = _first(item, "parts", "content")
    if role in ("tool", "function") and "parts" not in item:
        yield _result(item)
        return
    texts, calls = [], []
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    for each in shaped(parts, list, "a message's `parts`", location):
        part = (
            {"type": "text", "text": each}
            if isinstance(each, str)
            else shaped(each, dict, "each of a message's `parts`", location)
        )
        kind = _first(part, "type", "part_kind")
        if kind in _CALLS:
            calls.append(_call(part, location))
        elif kind in _RESULTS and (kind != "retry-prompt" or part.get("tool_name")):
            yield _result(part)
        elif kind == "system-prompt":
            yield WireMessage("system", _text(part.get("content")))
        elif kind in _TEXTS:
            texts.append(_text(_first(part, "content", "text")))
    # LangChain lists the calls that are among the parts once more.
    listed = (shaped(item.get(key), list, f"`{key}`", location) for key in ("tool_calls", "invalid_tool_calls"))
    asked = tuple(_call(call, location) for some in listed for call in some) or tuple(calls)
    if role in _ASSISTANTS:
        yield WireMessage("assistant", _joined(*texts), asked)
    elif texts:
        yield _said(role, _joined(*texts))


def _said(role: str, text: str) -> WireMessage:
    if role in _ASSISTANTS:
        return WireMessage("assistant", valid_text(text))
    return WireMessage("system" if role in ("system", "developer") else "user", valid_text(text))


def _call(value: Any, location: Location) -> WireCall:
    call = shaped(value, dict, "a call", location)
    inner = shaped(call.get("function", call), dict, "a call's `function`", location)
    if not (name := _first(inner, "name", "tool_name")):
        raise Unusable("a call names no tool", location)
    id, arguments = _first(call, "call_id", "tool_call_id", "id"), _first(inner, "arguments", "args", "input")
    return WireCall(valid_text(id or ""), valid_text(name), valid_text(arguments or {}))


def _result(item: dict[str, Any]) -> WireMessage:
    id = _first(item, "tool_call_id", "call_id", "tool_use_id", "id")
    marks = (item.get("status"), item.get("outcome"), item.get("part_kind"))
    failed = item.get("is_error") is True or any(mark in ("error", "failed", "retry-prompt") for mark in marks)
    return WireMessage(
        "tool", _text(_first(item, "response", "result", "output", "content")), (), valid_text(id or ""), failed
    )


def _text(value: Any) -> str:
    """A list of text blocks is its text. Anything else is data."""
    if (
        isinstance(value, list)
        and value
        and all(isinstance(each, dict) and each.get("type") in _TEXTS for each in value)
    ):
        return _joined(*(_text(_first(each, "text", "content")) for each in value))
    return "" if value is None else valid_text(value)


def _joined(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def _first(item: dict[str, Any], *keys: str) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)
