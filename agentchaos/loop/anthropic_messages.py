"""Anthropic's Messages API."""

import json
import zlib
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from agentchaos.guards import Message, Reply, ToolCall, heartbeat
from agentchaos.guards.messages import Verbatim, finish_of, parse_json
from agentchaos.loop.model import Json, Model, Request

# Thinking counts towards the limit. Every current model allows the first, and the SDK allows little more
# than the second without a stream.
_MAX_TOKENS_STREAMED, _MAX_TOKENS_UNSTREAMED = 64_000, 20_000
_MAX_PAUSES = 5
_SAMPLING = ("temperature", "top_p", "top_k")
_SPOKEN = ("text", "tool_use")
_THOUGHTS = ("thinking", "redacted_thinking")


class AnthropicMessages(Model):
    provider = "anthropic"

    def default_client(self) -> Any:
        try:
            import anthropic
        except ImportError as error:
            raise ImportError("Anthropic's models need: pip install 'agentchaos[anthropic]'") from error
        return anthropic.AsyncAnthropic()

    async def complete(self, request: Request) -> Reply:
        turns, past = self._encode(request)
        body, draft = self._body(request, turns), _ClaudeDraft(str(self), past)
        for _ in range(_MAX_PAUSES):
            # Raw events, since the SDK's stream helper makes cut tool arguments look whole.
            reply = await self.receive(self.client.messages.create(**body), partial(draft.read, streamed=self.stream))
            if reply.reason != "pause_turn":
                break
            # A server tool's long turn goes on when it is sent back as it is.
            body["messages"] = [*turns, {"role": "assistant", "content": draft.content()}]
        return reply

    def _body(self, request: Request, turns: list[Json]) -> Json:
        limit = _MAX_TOKENS_STREAMED if self.stream else _MAX_TOKENS_UNSTREAMED
        body: Json = {"max_tokens": limit, "messages": turns, "stream": self.stream}
        if request.system:
            body["system"] = request.system
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        body = self.with_settings(body, tools)
        # The SDK no longer has these keywords, though older models still take them.
        if sampling := {name: body.pop(name) for name in _SAMPLING if name in body}:
            body["extra_body"] = sampling | body.get("extra_body", {})
        # A lone question, such as a request for a summary, is not asked again, and caching it costs extra.
        if turns and (tools or len(turns) > 1) and "cache_control" not in body:
            turns[-1]["content"][-1] = turns[-1]["content"][-1] | {"cache_control": {"type": "ephemeral"}}
        if body.get("cache_control") is None:
            body.pop("cache_control", None)
        return body

    def _encode(self, request: Request) -> tuple[list[Json], int]:
        """The turns, and a checksum of all that the model is shown.

        A thinking block is refused once anything before it has changed, as after a compaction or a handoff.
        """
        turns: list[Json] = []
        past = _extend(0, json.dumps([request.system, request.tools], default=dict))
        for message in request.messages:
            blocks = _blocks(message)
            if kept := self.verbatim_of(message):
                calls = (block for block in blocks if block["type"] == "tool_use")
                blocks = [
                    next(calls) if block["type"] == "tool_use" else block
                    for block in kept["blocks"]
                    if kept["past"] == past or block["type"] not in _THOUGHTS
                ]
            past = _extend(past, f"{message.role}{len(blocks)}{message.call_id}{message.text}")
            role = "assistant" if message.role == "assistant" else "user"
            if turns and turns[-1]["role"] == role:
                turns[-1]["content"] += blocks
            elif blocks:
                turns.append({"role": role, "content": blocks})
        return turns, past


def _extend(checksum: int, text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"), checksum)


def _blocks(message: Message) -> list[Json]:
    if message.role == "tool":
        result = {"tool_use_id": message.call_id, "content": message.text, "is_error": message.failed}
        return [{"type": "tool_result", **result}]
    blocks: list[Json] = [{"type": "text", "text": message.text}] if message.text.strip() else []
    for call in message.calls:
        # The API takes only an object, so broken arguments cannot be shown as they were.
        arguments = parsed if isinstance(parsed := parse_json(call.arguments), dict) else {}
        blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": arguments})
    return blocks


def _plain(part: Any) -> Json:
    return dict(part.to_dict(mode="json", exclude_none=True, warnings=False))


@dataclass
class _ClaudeDraft:
    """A reply, put together from one response, or from several if the turn pauses."""

    model: str
    past: int
    blocks: list[Json] = field(default_factory=list)
    inputs: dict[int, str] = field(default_factory=dict)
    """Streamed arguments, by the block's position."""
    bills: list[Json] = field(default_factory=list)

    async def read(self, response: Any, *, streamed: bool) -> Reply:
        if not streamed:
            self.blocks += map(_plain, response.content)
            self.bills.append(_plain(response.usage))
            return self._reply(response.stop_reason or "")
        reason, positions = "", {}
        bill: Json = {}
        self.bills.append(bill)
        async for event in response:
            if event.type == "message_start":
                bill |= _plain(event.message.usage)
            elif event.type == "message_delta":
                reason = event.delta.stop_reason or ""
                bill |= _plain(event.usage)  # Its counts are totals.
            elif event.type == "content_block_start":
                positions[event.index] = len(self.blocks)
                self.blocks.append(_plain(event.content_block))
            elif event.type == "content_block_delta":
                self._add(positions[event.index], event.delta)
            # Hidden thinking and server tools send only pings, which the SDK drops.
            heartbeat(thinking=bool(positions) and self.blocks[-1]["type"] not in _SPOKEN)
        return self._reply(reason)

    def _add(self, position: int, delta: Any) -> None:
        block, name = self.blocks[position], delta.type.removesuffix("_delta")
        if name == "input_json":
            self.inputs[position] = self.inputs.get(position, "") + delta.partial_json
        elif name == "citations":
            block.setdefault("citations", []).append(_plain(delta.citation))
        elif name in ("text", "thinking", "signature"):
            block[name] = block.get(name, "") + getattr(delta, name)

    def content(self) -> list[Json]:
        """The blocks as the API takes them back, which is without blank text."""
        return [
            block | {"input": parse_json(self.inputs[position]) or {}} if position in self.inputs else block
            for position, block in enumerate(self.blocks)
            if block["type"] != "text" or block["text"].strip()
        ]

    def _reply(self, reason: str) -> Reply:
        calls = tuple(
            ToolCall(block["id"], block["name"], self.inputs.get(at) or json.dumps(block["input"], ensure_ascii=False))
            for at, block in enumerate(self.blocks)
            if block["type"] == "tool_use"
        )
        fresh, read, written, output = (
            sum(bill.get(f"{kind}_tokens", 0) for bill in self.bills)
            for kind in ("input", "cache_read_input", "cache_creation_input", "output")
        )
        plain = all(block["type"] in _SPOKEN for block in self.blocks)
        return Reply(
            "".join(block["text"] for block in self.blocks if block["type"] == "text"),
            calls,
            finish_of(reason),
            fresh + read + written,
            output,
            verbatim=None if plain else Verbatim(self.model, {"past": self.past, "blocks": self.content()}),
            cache_read_tokens=read,
            cache_write_tokens=written,
            reason=reason,
        )
