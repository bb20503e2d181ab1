"""What the loop needs of a model."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from agentchaos.guards import Message, Reply
from agentchaos.guards.tools import ToolDefinition


class Request(NamedTuple):
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolDefinition] = ()


class Model(ABC):
    """One try at one request. Retries and timeouts belong to the guards, so the SDK's own are off."""

    provider: ClassVar[str]

    def __init__(
        self,
        name: str,
        *,
        stream: bool = True,
        client: Callable[[], Any] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """`client` makes an async SDK client. `settings` are added to each request."""
        self.name = name
        self.stream = stream
        self.settings = dict(settings or {})
        self._make_client = client or self.default_client
        self._clients: dict[asyncio.AbstractEventLoop, Any] = {}

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    @abstractmethod
    def default_client(self) -> Any: ...

    @abstractmethod
    async def complete(self, request: Request) -> Reply: ...

    @property
    def client(self) -> Any:
        """Connections belong to an event loop, so each loop has its own client, shared by all its runs."""
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            for known in list(self._clients):
                if known.is_closed():
                    self._clients.pop(known, None)
            client = self._make_client()
            client.max_retries = 0
            self._clients[loop] = client
        return self._clients[loop]

    async def aclose(self) -> None:
        """Close this event loop's client."""
        if client := self._clients.pop(asyncio.get_running_loop(), None):
            await client.close()


# The SDKs do not check a body's shape: HTML comes back as a str, and missing fields as None.
GARBLED_BODY = (ValueError, AttributeError, TypeError, LookupError)
