"""OpenAI's Chat Completions API, and servers compatible with it."""

from dataclasses import dataclass, field
from typing import Any

from agentchaos.guards import Message, Reply, ToolCall, heartbeat
from agentchaos.guards.messages import Finish, Verbatim, finish_of
from agentchaos.loop.model import Json, Request
from agentchaos.loop.openai_sdk import OpenAIModel

# What Gemini takes in place of a signature on another model's calls, as after a fallback.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


class OpenAIChat(OpenAIModel):
    _has_reasoned = False

    async def complete(self, request: Request) -> Reply:
        heartbeat(thinking=self._reasons)
        system = [{"role": "system", "content": request.system}] if request.system else []
        body: Json = {"messages": [*system, *map(self._encode, request.messages)]}
        if self.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        tools = [{"type": "function", "function": tool._asdict()} for tool in request.tools]
        sending = self.send(self.client.chat.completions, self.with_settings(body, tools), "messages")
        return await self.receive(sending, self._read)

    @property
    def _reasons(self) -> bool:
        """This API sends nothing while a model thinks, so only the settings or an earlier bill can foretell it."""
        return self._has_reasoned or self.settings.get("reasoning_effort") not in (None, "none")

    def _note_reasoning(self, usage: Any) -> None:
        self._has_reasoned |= bool(getattr(getattr(usage, "completion_tokens_details", None), "reasoning_tokens", 0))

    def _encode(self, message: Message) -> Json:
        if message.role == "tool":
            return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
        if message.role != "assistant":
            return {"role": "user", "content": message.text}
        kept = self.verbatim_of(message) or {}
        encoded = {"role": "assistant", "content": message.text, **kept.get("message", {})}
        if message.calls:
            if "deepseek" in self.name.lower():  # It wants the field even on another model's calls.
                encoded.setdefault("reasoning_content", " ")
            extras = kept.get("calls") or [{}] * len(message.calls)
            if not kept and "gemini" in self.name:
                extras = [_UNSIGNED, *extras[1:]]
            encoded["content"] = message.text or None
            encoded["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}} | more
                for call, more in zip(message.calls, extras, strict=True)
            ]
        return encoded

    async def _read(self, response: Any) -> Reply:
        draft = _ChatDraft()
        if not self.stream:
            choice = response.choices[0]
            self._note_reasoning(response.usage)
            if choice.message is not None:  # Azure leaves it out of a filtered choice.
                draft.add(choice.message, whole=True)
            return draft.reply(str(self), choice.finish_reason, response.usage, closed=choice.finish_reason == "")
        reason, usage, closed = None, None, False
        async for chunk in response:
            usage, grew = chunk.usage or usage, False
            for choice in chunk.choices or ():
                reason = choice.finish_reason or reason
                # Some gateways keep a stream alive with empty deltas.
                if choice.delta is not None and any(choice.delta.to_dict(warnings=False).values()):
                    grew = draft.add(choice.delta, whole=False)
                    heartbeat(thinking=not (draft.text or draft.calls) and self._reasons)
            closed = not grew and bool(chunk.usage and chunk.usage.completion_tokens)
        self._note_reasoning(usage)
        return draft.reply(str(self), reason, usage, closed=closed)


@dataclass
class _CallDraft:
    index: int | None
    id: str
    name: str = ""
    arguments: str = ""
    kept: Json = field(default_factory=dict)


@dataclass
class _ChatDraft:
    """A reply, put together from one message or from a stream's deltas."""

    text: str = ""
    refused: bool = False
    calls: list[_CallDraft] = field(default_factory=list)
    kept: Json = field(default_factory=dict)

    def add(self, part: Any, *, whole: bool) -> bool:
        """Whether the part had any text or calls."""
        text = part.content or ""
        if isinstance(text, list):  # Mistral's reasoning models send blocks.
            text = "".join(block["text"] for block in text if block["type"] == "text")
        self.text += text
        self.refused |= bool(part.refusal)
        self._keep(part.model_extra or {})
        for piece in part.tool_calls or ():
            call = None if whole else self._continued(piece)
            if call is None:
                self.calls.append(call := _CallDraft(getattr(piece, "index", None), piece.id or ""))
            call.id = call.id or piece.id or ""
            if piece.function:
                call.name = call.name or piece.function.name or ""
                call.arguments += piece.function.arguments or ""
            if signature := getattr(piece, "extra_content", None):
                call.kept["extra_content"] = signature
        return bool(text or part.tool_calls)

    def _continued(self, piece: Any) -> _CallDraft | None:
        """Gemini sends whole calls with no index, and other servers give every call the same one."""
        call = next((call for call in reversed(self.calls) if piece.index in (None, call.index)), None)
        if call and call.name and piece.function and piece.function.name:
            another = piece.id != call.id if piece.id else piece.index is None
            return None if another else call
        return call

    def _keep(self, extra: Json) -> None:
        """DeepSeek and Kimi want the first of these back, Gemini the second, and OpenRouter the third."""
        if (thought := extra.get("reasoning_content")) is not None:
            self.kept["reasoning_content"] = self.kept.get("reasoning_content", "") + thought
        if signature := extra.get("extra_content"):
            self.kept["extra_content"] = signature
        for detail in extra.get("reasoning_details") or ():
            details = self.kept.setdefault("reasoning_details", [])
            if details and "data" not in detail and all(details[-1].get(k) == detail.get(k) for k in ("type", "index")):
                for key, value in detail.items():
                    earlier = details[-1].get(key)
                    details[-1][key] = (
                        (earlier or "") + (value or "") if key in ("text", "summary") else value or earlier
                    )
            else:
                details.append(dict(detail))

    def reply(self, model: str, reason: str | None, usage: Any, *, closed: bool) -> Reply:
        """Snowflake gives no reason, so a response that is `closed` by its bill counts as whole."""
        finish: Finish = finish_of(reason) if reason else "complete" if closed else "cut"
        kept = {"message": self.kept, "calls": [call.kept for call in self.calls]}
        cache = getattr(usage, "prompt_tokens_details", None)
        return Reply(
            self.text,
            tuple(ToolCall(call.id, call.name, call.arguments) for call in self.calls),
            "refusal" if self.refused else finish,
            getattr(usage, "prompt_tokens", 0) or 0,
            getattr(usage, "completion_tokens", 0) or 0,
            verbatim=Verbatim(model, kept) if self.kept or any(kept["calls"]) else None,
            cache_read_tokens=getattr(cache, "cached_tokens", 0) or 0,
            cache_write_tokens=getattr(cache, "cache_write_tokens", 0) or 0,
            reason=reason or "",
        )
