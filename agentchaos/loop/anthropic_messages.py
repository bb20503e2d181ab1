"""Anthropic's Messages API."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from agentchaos.guards import Message, Reply, ToolCall, heartbeat
from agentchaos.guards.failures import is_transport_error
from agentchaos.guards.messages import parse_json
from agentchaos.loop.model import GARBLED_BODY, Model, Request

_MAX_TOKENS = 4096
_FINISHES: dict[str | None, Literal["complete", "length", "refusal"]] = {
    "end_turn": "complete",
    "tool_use": "complete",
    "stop_sequence": "complete",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}


class AnthropicMessages(Model):
    provider = "anthropic"

    def default_client(self) -> Any:
        try:
            import anthropic
        except ImportError as error:
            raise ImportError("Anthropic's models need: pip install 'agentchaos[anthropic]'") from error
        return anthropic.AsyncAnthropic()

    async def complete(self, request: Request) -> Reply:
        body = {"model": self.name, "max_tokens": _MAX_TOKENS, "messages": _encode(request.messages)}
        if request.system:
            body["system"] = request.system
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
        # Raw events, since the SDK's stream helper makes cut tool arguments look whole.
        create = self.client.messages.with_streaming_response.create
        async with create(**{**body, **self.settings}, stream=self.stream) as response:
            try:
                parsed = await response.parse()
                return await _read_stream(parsed) if self.stream else _read(parsed)
            except GARBLED_BODY:
                return Reply(finish="garbled")


def _encode(messages: Sequence[Message]) -> list[dict[str, Any]]:
    turns: list[dict[str, Any]] = []
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += _blocks(message)
        elif blocks := _blocks(message):
            turns.append({"role": role, "content": blocks})
    return turns


def _blocks(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        result = {"tool_use_id": message.call_id, "content": message.text, "is_error": message.failed}
        return [{"type": "tool_result", **result}]
    blocks: list[dict[str, Any]] = [{"type": "text", "text": message.text}] if message.text.strip() else []
    for call in message.calls:
        # The API takes only an object, so broken arguments cannot be shown as they were.
        arguments = parsed if isinstance(parsed := parse_json(call.arguments), dict) else {}
        blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": arguments})
    return blocks


def _input_tokens(usage: Any) -> int:
    cached = (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    return int(usage.input_tokens + cached)


def _read(message: Any) -> Reply:
    text = "".join(block.text for block in message.content if block.type == "text")
    calls = tuple(
        ToolCall(block.id, block.name, json.dumps(block.input, ensure_ascii=False))
        for block in message.content
        if block.type == "tool_use"
    )
    finish = _FINISHES.get(message.stop_reason) or "cut"
    return Reply(text, calls, finish, _input_tokens(message.usage), message.usage.output_tokens)


async def _read_stream(stream: Any) -> Reply:
    text, reason, input_tokens, output_tokens = "", None, 0, 0
    calls: dict[int, ToolCall] = {}
    try:
        async for event in stream:
            heartbeat()  # The SDK has already dropped the pings.
            if event.type == "message_start":
                input_tokens = _input_tokens(event.message.usage)
            elif event.type == "message_delta":
                reason, output_tokens = event.delta.stop_reason, event.usage.output_tokens
            elif event.type == "content_block_start" and event.content_block.type == "tool_use":
                calls[event.index] = ToolCall(event.content_block.id, event.content_block.name, "")
            elif event.type == "content_block_delta" and event.delta.type == "text_delta":
                text += event.delta.text
            elif event.type == "content_block_delta" and (call := calls.get(event.index)):
                calls[event.index] = call._replace(arguments=call.arguments + event.delta.partial_json)
    except Exception as error:
        if not is_transport_error(error):
            raise
    return Reply(text, tuple(calls.values()), _FINISHES.get(reason) or "cut", input_tokens, output_tokens)
