"""OpenAI's Responses API, the only one on which its current models both reason and call tools."""

from typing import Any

from agentchaos.guards import Message, Reply, ToolCall, heartbeat
from agentchaos.guards.messages import Finish, Verbatim
from agentchaos.loop.model import Json, Request
from agentchaos.loop.openai_sdk import OpenAIModel

_INCOMPLETE: dict[str, Finish] = {"max_output_tokens": "length", "content_filter": "refusal"}
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_SPOKEN = ("message", "function_call")


class OpenAIResponses(OpenAIModel):
    """The conversation is ours to keep and shorten, so the provider is asked to store none of it."""

    async def complete(self, request: Request) -> Reply:
        items = [item for message in request.messages for item in self._encode(message)]
        body: Json = {"input": items, "store": False, "stream": self.stream}
        if request.system:
            body["instructions"] = request.system
        # Strict mode is the default here, and would make every optional parameter required.
        tools = [{"type": "function", "strict": False, **tool._asdict()} for tool in request.tools]
        return await self.receive(
            self.send(self.client.responses, self.with_settings(body, tools), "input"), self._read
        )

    def _encode(self, message: Message) -> list[Json]:
        if message.role == "tool":
            return [{"type": "function_call_output", "call_id": message.call_id, "output": message.text}]
        if message.role != "assistant":
            return [{"role": "user", "content": message.text}]
        if kept := self.verbatim_of(message):
            # Dispatch may have given a call another id.
            ids = (call.id for call in message.calls)
            return [item | {"call_id": next(ids)} if item["type"] == "function_call" else item for item in kept]
        said = [{"role": "assistant", "content": message.text}] if message.text else []
        return said + [
            {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
            for call in message.calls
        ]

    async def _read(self, response: Any) -> Reply:
        if not self.stream:
            return self._reply(response, response.output)
        done, ending = [], None
        async for event in response:
            if event.type == "response.output_item.added":
                heartbeat(thinking=event.item.type not in _SPOKEN)
            elif event.type == "response.output_item.done":
                heartbeat()
                done.append(event.item)
            elif event.type in _ENDINGS:
                ending = event.response
            elif event.type == "error":
                raise APIError(event.code, event.message)
            elif event.type.endswith(".delta"):
                heartbeat(thinking="reasoning" in event.type)
        return self._reply(ending, ending.output or done) if ending else Reply(finish="cut")

    def _reply(self, response: Any, output: list[Any]) -> Reply:
        if response.error:
            raise APIError(response.error.code, response.error.message)
        messages = [item for item in output if item.type == "message"]
        answers = [item for item in messages if getattr(item, "phase", None) == "final_answer"]
        parts = [part for item in answers or messages for part in item.content]
        reason = getattr(response.incomplete_details, "reason", None) or response.status or ""
        finish: Finish = "complete" if response.status == "completed" else _INCOMPLETE.get(reason, "cut")
        cache = getattr(response.usage, "input_tokens_details", None)
        return Reply(
            "".join(part.text for part in parts if part.type == "output_text"),
            tuple(ToolCall(item.call_id, item.name, item.arguments) for item in output if item.type == "function_call"),
            "refusal" if any(part.type == "refusal" for part in parts) else finish,
            getattr(response.usage, "input_tokens", 0) or 0,
            getattr(response.usage, "output_tokens", 0) or 0,
            verbatim=self._verbatim(output),
            cache_read_tokens=getattr(cache, "cached_tokens", 0) or 0,
            cache_write_tokens=getattr(cache, "cache_write_tokens", 0) or 0,
            reason=reason,
        )

    def _verbatim(self, output: list[Any]) -> Verbatim | None:
        if all(item.type in _SPOKEN and not getattr(item, "phase", None) for item in output):
            return None
        items = [item.to_dict(mode="json", exclude_none=True, warnings=False) for item in output]
        reasoning = [item for item in items if item["type"] == "reasoning"]
        # A bare id names an item that was never stored, and the items after it are refused without it.
        if not all(item.get("encrypted_content") or item.get("content") for item in reasoning):
            return None
        return Verbatim(str(self), items)

    def __str__(self) -> str:
        return f"openai-responses:{self.name}"


class APIError(Exception):
    """A failure that came with a 200, named and shaped as the SDK's own so that the guards read it alike."""

    def __init__(self, code: str | None, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.body = {"code": code, "message": message}

    def __str__(self) -> str:
        return f"{self.code}: {self.body['message']}"
