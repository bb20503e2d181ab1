"""What the loop needs of a model."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from typing import Any, ClassVar

from agentchaos.guards import Message, Reply
from agentchaos.guards.failures import is_transport_error
from agentchaos.guards.run.model_calls import Request as Request

Json = dict[str, Any]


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

    def with_settings(self, body: Json, tools: list[Json]) -> Json:
        """A request's keywords. Tools in the settings, such as a provider's web search, join the agent's own."""
        body = {"model": self.name, **body, **self.settings}
        if tools:
            body["tools"] = [*tools, *self.settings.get("tools", ())]
        elif "tools" not in body:  # Providers refuse these without tools, as in a request for a summary.
            body.pop("tool_choice", None)
            body.pop("parallel_tool_calls", None)
        return body

    def verbatim_of(self, message: Message) -> Any:
        """What this model asked to have back with a message, if the message is its own."""
        return message.verbatim.content if message.verbatim and message.verbatim.model == str(self) else None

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

    async def receive(self, sending: Awaitable[Any], read: Callable[[Any], Awaitable[Reply]]) -> Reply:
        """Await an SDK's call, and have `read` make a reply of the response, or of its events if it streams."""
        try:
            response = await sending
        except (json.JSONDecodeError, UnicodeDecodeError):
            return Reply(finish="garbled")
        try:
            if not self.stream:
                return await read(response)
            async with response, aclosing(_until_broken(response)) as events:
                return await read(events)
        except (ValueError, AttributeError, TypeError, LookupError):
            # The SDKs do not check a body's shape: HTML comes back as a str, and missing fields as None.
            return Reply(finish="garbled")


async def _until_broken(stream: Any) -> AsyncGenerator[Any, None]:
    """A broken connection only ends the events, so that the reply is seen to be cut."""
    try:
        async for event in stream:
            yield event
    except Exception as error:
        if not is_transport_error(error):
            raise
