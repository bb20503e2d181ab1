"""LangChain's messages, as the guards read and write them."""

import json
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    message_to_dict,
    messages_from_dict,
)
from pydantic_core import to_jsonable_python

from agentchaos.guards.messages import Finish, Message, Reply, ToolCall, file_mark, finish_of
from agentchaos.guards.run.formats import MessageFormat

_BROKEN = "arguments that are not JSON"
# Each provider's package keeps the provider's own name for it.
_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_CALL_BLOCKS = {"tool_use": "id", "tool_call": "id", "function_call": "call_id"}
_FILES = ("image", "image_url", "file", "document", "audio", "video")
_as_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class LangChainFormat(MessageFormat):
    def read(self, item: BaseMessage) -> Message:
        if isinstance(item, AIMessage):
            return Message("assistant", item.text, tuple(map(read_call, item.tool_calls)))
        if isinstance(item, ToolMessage):
            return Message("tool", text_of(item), call_id=item.tool_call_id, failed=item.status == "error")
        return Message("system" if isinstance(item, SystemMessage) else "user", text_of(item))

    def write(self, message: Message, call: ToolCall | None) -> BaseMessage:
        return tool_message(call, message.text, failed=message.failed) if call else HumanMessage(message.text)

    def dump(self, item: BaseMessage) -> Any:
        return to_jsonable_python(message_to_dict(item), fallback=str, bytes_mode="base64")

    def load(self, data: Any) -> BaseMessage:
        return messages_from_dict([data])[0]


def files_in(message: BaseMessage) -> list[Any]:
    blocks = message.content if isinstance(message.content, list) else ()
    return [block for block in blocks if isinstance(block, dict) and block.get("type") in _FILES]


def text_of(message: BaseMessage) -> str:
    return message.text + "".join(map(file_mark, files_in(message)))


def tool_message(call: ToolCall, text: str, *, failed: bool) -> ToolMessage:
    return ToolMessage(text, tool_call_id=call.id, name=call.name, status="error" if failed else "success")


def read_call(call: Mapping[str, Any]) -> ToolCall:
    arguments = call["args"].get(_BROKEN) or _as_json(call["args"])
    return ToolCall(call["id"] or "", call["name"], arguments)


def read_reply(message: AIMessage, response: Any, *, streamed: bool, broken: Mapping[int, str]) -> Reply:
    """`broken` has, by position, the streamed arguments that were not JSON until LangChain repaired them.

    A call with such arguments stays a call, which is then refused. Left invalid, it would end the run with no answer.
    """
    for position, arguments in broken.items():
        message.tool_calls[position]["args"] = {_BROKEN: arguments}
    for invalid in message.invalid_tool_calls:
        name, arguments = invalid["name"] or "unnamed", invalid["args"] or "nothing"
        message.tool_calls.append(
            {"type": "tool_call", "id": invalid["id"], "name": name, "args": {_BROKEN: arguments}}
        )
    message.invalid_tool_calls = []
    message.id = message.id or str(uuid.uuid4())
    usage: Mapping[str, Any] = message.usage_metadata or {}
    cached = usage.get("input_token_details", {})
    finish, reason = _finish(message, streamed)
    return Reply(
        message.text,
        tuple(map(read_call, message.tool_calls)),
        finish,
        usage.get("input_tokens", 0),
        usage.get("output_tokens", 0),
        cache_read_tokens=cached.get("cache_read") or 0,
        cache_write_tokens=cached.get("cache_creation") or 0,
        reason=reason,
        response=response,
    )


def _finish(message: AIMessage, streamed: bool) -> tuple[Finish, str]:
    details = message.response_metadata
    if message.additional_kwargs.get("refusal"):
        return "refusal", ""
    reasons = [details[key] for key in _REASONS if key in details]
    if not reasons:  # A model that is no provider's, such as a test's fake, never gives one.
        return "cut" if streamed and "model_provider" in details else "complete", ""
    reason = (details.get("incomplete_details") or {}).get("reason") or next(filter(None, reasons), "")
    return finish_of(reason), str(reason)


def give_ids(said: Sequence[BaseMessage], calls: Sequence[ToolCall]) -> None:
    """Put the ids that the guards chose wherever a reply, and any results that came with it, name its calls."""
    reply = next(message for message in said if isinstance(message, AIMessage))
    blocks = [block for block in reply.content if isinstance(block, dict) and block.get("type") in _CALL_BLOCKS]
    results = [message for message in said if isinstance(message, ToolMessage)]
    for sent, call in zip(reply.tool_calls, calls, strict=True):
        if block := next((each for each in blocks if each.get(_CALL_BLOCKS[each["type"]]) == sent["id"]), None):
            blocks = [each for each in blocks if each is not block]
            block[_CALL_BLOCKS[block["type"]]] = call.id
        if result := next(
            (each for each in results if (each.tool_call_id, each.name) == (sent["id"], call.name)), None
        ):
            results = [each for each in results if each is not result]
            result.tool_call_id = call.id
        sent["id"] = call.id
