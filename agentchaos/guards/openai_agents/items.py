"""The Responses API's items, as the guards read them and as their store keeps them."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from agents import SessionABC, TResponseInputItem
from pydantic_core import to_jsonable_python

from agentchaos.guards.calls.base import with_stored_signature
from agentchaos.guards.messages import Message, ToolCall, as_text
from agentchaos.guards.run.formats import MessageFormat, text_of_blocks
from agentchaos.guards.run.kept import KeptLog


def text_of(content: Any) -> str:
    return text_of_blocks(content) if isinstance(content, list) else str(content or "")


def call_of(item: Mapping[str, Any]) -> ToolCall:
    """Tools of one name in two namespaces are two tools. A deferred tool is in a namespace of its own name."""
    name, space = item["name"], item.get("namespace")
    return ToolCall(item["call_id"], f"{space}.{name}" if space and space != name else name, item["arguments"])


def _as_json(text: str) -> str:
    """The SDK sends a tool's data as Python prints it, and the guards find fields only in JSON."""
    if text.startswith(("{'", "[{'")):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return as_text(ast.literal_eval(text))
    return text


class ResponsesFormat(MessageFormat):
    def read(self, item: Any) -> Message:
        kind = item.get("type", "message")
        if kind == "message":
            return Message("system" if item["role"] == "developer" else item["role"], text_of(item.get("content")))
        if kind == "function_call":
            return Message("assistant", "", (call_of(item),))
        if kind == "function_call_output":
            return Message("tool", _as_json(text_of(item["output"])), call_id=item["call_id"])
        # Reasoning, and the calls and results of the provider's own tools, stay with the reply that they belong to.
        return Message("assistant", "")

    def write(self, message: Message, call: ToolCall | None) -> Any:
        if call:
            return {"type": "function_call_output", "call_id": call.id, "output": message.text}
        return {"role": "user", "content": message.text}


class StoredSession(SessionABC):
    """The store's log only grows, so an item is taken back by adding None."""

    def __init__(self, session_id: str, log: KeptLog) -> None:
        self.session_id, self._log = session_id, log

    @with_stored_signature
    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        items: list[TResponseInputItem] = []
        for entry in await self._log.read():
            if entry is None:
                items.pop()
            else:
                items.append(entry)
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await self._log.add(to_jsonable_python(items))

    async def pop_item(self) -> TResponseInputItem | None:
        if not (items := await self.get_items()):
            return None
        await self._log.add([None])
        return items[-1]

    async def clear_session(self) -> None:
        await self._log.clear()
