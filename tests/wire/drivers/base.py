"""The neutral interface that each SDK's driver implements."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from agentchaos.message import WireCall, WireMessage
from agentchaos.wire.neutral import OfferedTool, Response

Transport = Callable[[str, Mapping[str, str], bytes], Response]
"""From a request's path, headers and body to its response."""

_FINISHES = {
    "stop": ("stop", "tool_calls", "completed", "end_turn", "tool_use", "STOP"),
    "length": ("length", "max_output_tokens", "max_tokens", "MAX_TOKENS"),
    "refusal": ("refusal", "content_filter", "content_filtered", "SAFETY"),
    "malformed": ("malformed_tool_use", "MALFORMED_FUNCTION_CALL"),
    "cut": (None,),
}


@dataclass
class Answer:
    text: str = ""
    calls: list[WireCall] = field(default_factory=list)
    reason: str | None = None
    """Why it ended, in the provider's word."""
    usage: tuple[int, int] | None = None

    @property
    def finish(self) -> str:
        return next(finish for finish, reasons in _FINISHES.items() if self.reason in reasons)

    def as_message(self) -> WireMessage:
        return WireMessage("assistant", self.text, tuple(self.calls))

    def extend_call(self, piece: str) -> None:
        self.calls[-1] = replace(self.calls[-1], arguments=self.calls[-1].arguments + piece)


@dataclass
class Request:
    messages: Sequence[WireMessage]
    tools: Sequence[OfferedTool]
    stream: bool
    tool_choice: str | None
    schema: Mapping[str, Any] | None

    @property
    def system(self) -> str:
        return "\n".join(message.text for message in self.messages if message.role == "system")

    def turns(self, blocks: Callable[[WireMessage], list[Any]]) -> list[tuple[str, list[Any]]]:
        """Role and blocks, with neighbouring results gathered into one user turn."""
        turns: list[tuple[str, list[Any]]] = []
        previous = None
        for message in self.messages:
            if message.role == previous == "tool":
                turns[-1][1].extend(blocks(message))
            elif message.role != "system":
                turns.append(("assistant" if message.role == "assistant" else "user", blocks(message)))
            previous = message.role
        return turns


class Client(ABC):
    wire: ClassVar[str]
    model: str
    sdk: Any

    def __init__(self, transport: Transport | None = None, *, retries: int = 0) -> None:
        self.sdk = self._connect(transport, retries)

    def send(
        self,
        messages: Sequence[WireMessage],
        tools: Sequence[OfferedTool] = (),
        *,
        stream: bool = False,
        tool_choice: str | None = None,
        schema: Mapping[str, Any] | None = None,
    ) -> Answer:
        """`tool_choice` is `none`, `required` or a tool's name. The SDK's exceptions pass through."""
        return self._send(Request(messages, tools, stream, tool_choice, schema))

    @abstractmethod
    def _connect(self, transport: Transport | None, retries: int) -> Any: ...

    @abstractmethod
    def _send(self, request: Request) -> Answer: ...


def http_client(transport: Transport) -> Any:
    import httpx2

    def handle(request: httpx2.Request) -> httpx2.Response:
        response = transport(request.url.path, request.headers, request.read())
        return httpx2.Response(response.status, headers=response.headers, content=iter(response.chunks))

    return httpx2.Client(transport=httpx2.MockTransport(handle))


def stainless_options(transport: Transport | None, retries: int) -> dict[str, Any]:
    options: dict[str, Any] = {"api_key": "dummy", "max_retries": retries}
    if transport:
        options.update(http_client=http_client(transport), _strict_response_validation=True)
    return options


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
