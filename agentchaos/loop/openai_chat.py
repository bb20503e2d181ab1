"""OpenAI's Chat Completions API, and servers compatible with it."""

from typing import Any, Literal

from agentchaos.guards import Message, Reply, ToolCall, heartbeat
from agentchaos.guards.failures import is_transport_error
from agentchaos.loop.model import GARBLED_BODY, Model, Request

_FINISHES: dict[str | None, Literal["cut", "length", "refusal"]] = {
    None: "cut",
    "length": "length",
    "content_filter": "refusal",
}


class OpenAIChat(Model):
    provider = "openai"

    def default_client(self) -> Any:
        import openai

        return openai.AsyncOpenAI()

    async def complete(self, request: Request) -> Reply:
        system = [{"role": "system", "content": request.system}] if request.system else []
        body = {"model": self.name, "messages": [], **self.settings}
        # The SDK walks `messages=` against its type hints, which in a long run blocks the event loop for
        # longer than all the guards together. It sends `extra_body` as it is.
        messages = [*system, *map(_encode, request.messages)]
        body["extra_body"] = extra = {**self.settings.get("extra_body", {}), "messages": messages}
        if request.tools:
            extra["tools"] = [{"type": "function", "function": tool._asdict()} for tool in request.tools]
        if self.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        response = await self.client.chat.completions.with_raw_response.create(**body)
        try:
            return await _read_stream(response.parse()) if self.stream else _read(response.parse())
        except GARBLED_BODY:
            return Reply(finish="garbled")


def _encode(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    if not message.calls:
        return {"role": "assistant" if message.role == "assistant" else "user", "content": message.text}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in message.calls
    ]
    return {"role": "assistant", "content": message.text or None, "tool_calls": calls}


def _reply(text: str, calls: list[ToolCall], reason: str | None, usage: Any) -> Reply:
    tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
    return Reply(text, tuple(calls), _FINISHES.get(reason) or "complete", *tokens)


def _read(completion: Any) -> Reply:
    choice = completion.choices[0]
    calls = [
        ToolCall(call.id or "", call.function.name, call.function.arguments or "")
        for call in choice.message.tool_calls or ()
    ]
    reason = "content_filter" if choice.message.refusal else choice.finish_reason
    return _reply(choice.message.content or "", calls, reason, completion.usage)


async def _read_stream(stream: Any) -> Reply:
    text, reason, usage, refused = "", None, None, False
    calls: dict[int, ToolCall] = {}
    try:
        async with stream:
            async for chunk in stream:
                usage = chunk.usage or usage
                for choice in chunk.choices or ():
                    reason = choice.finish_reason or reason
                    if (delta := choice.delta) is None:
                        continue
                    # Some gateways keep a stream alive with empty deltas.
                    if any(delta.to_dict().values()):
                        heartbeat()
                    text += delta.content or ""
                    refused = refused or bool(delta.refusal)
                    for piece in delta.tool_calls or ():
                        calls[piece.index] = _extend(calls.get(piece.index, ToolCall("", "", "")), piece)
    except Exception as error:
        if not is_transport_error(error):
            raise
    return _reply(text, list(calls.values()), "content_filter" if refused else reason, usage)


def _extend(call: ToolCall, piece: Any) -> ToolCall:
    name, arguments = (piece.function.name, piece.function.arguments) if piece.function else ("", "")
    return ToolCall(call.id or piece.id or "", call.name or name or "", call.arguments + (arguments or ""))
