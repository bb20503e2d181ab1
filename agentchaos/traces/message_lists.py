"""OpenAI and Anthropic message lists, read by the same code that reads the fake provider's requests."""

import json
import re
from typing import Any

from agentchaos.input_files import Location
from agentchaos.traces.files import Unusable, valid_text
from agentchaos.traces.recording import Recording
from agentchaos.wire import find_wire
from agentchaos.wire.neutral import Conversation
from agentchaos.wire.reading import JsonWire, Unreadable

_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking")
_RESPONSES_ITEMS = ("function_call", "function_call_output", "reasoning", "input_text", "output_text")


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or value.get("type") in _RESPONSES_ITEMS)


def list_key(document: Any) -> str | None:
    keys = ("messages", "input") if isinstance(document, dict) else ()
    return next((key for key in keys if isinstance(document.get(key), list)), None)


def read_messages(items: list[Any], request: dict[str, Any], location: Location) -> Recording:
    """`request` is the object around the list, if there is one."""
    path = _dialect(items, request)
    wire, conversation = find_wire(path), Conversation()
    assert isinstance(wire, JsonWire)
    body: dict[str, Any] = {key: request[key] for key in ("system", "instructions", "tools") if key in request}
    body |= {"model": "recorded", "input" if path == "/responses" else "messages": items}
    wire.read_envelope(conversation, path, {})
    try:
        # What the provider would refuse is let through: that may be the very failure that was recorded.
        wire.read_request(conversation, json.loads(valid_text(body)), lambda reply_id: None)
    except Unreadable as error:
        top, *inner = [int(part) if part.isdecimal() else part for part in re.findall(r"\w+", error.where)] or [""]
        place = (*location, *inner) if top in ("messages", "input") else (*location[:1], top, *inner)
        raise Unusable(f"`{error.where}` should be {error.expected}", place) from None
    return Recording(conversation.messages, conversation.tools)


def _dialect(items: list[Any], request: dict[str, Any]) -> str:
    messages = [item for item in items if isinstance(item, dict)]
    blocks = [block for item in messages if isinstance(item.get("content"), list) for block in item["content"]]
    types = [part.get("type") for part in (*messages, *blocks) if isinstance(part, dict)]
    if any(kind in _RESPONSES_ITEMS for kind in types) or "input" in request:
        return "/responses"
    tools = request["tools"] if isinstance(request.get("tools"), list) else []
    has_schemas = any(isinstance(tool, dict) and "input_schema" in tool for tool in tools)
    if has_schemas or "system" in request or any(kind in _ANTHROPIC_BLOCKS for kind in types):
        return "/v1/messages"
    return "/chat/completions"
