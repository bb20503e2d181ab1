"""How a run's requests reach a model that belongs to a framework."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from agentchaos.guards.calls.timeouts import heartbeat
from agentchaos.guards.messages import Reply
from agentchaos.guards.run.model_calls import Request
from agentchaos.guards.threads import settled


@dataclass
class Outgoing:
    """One try at one request to a model."""

    model: Any
    messages: list[Any]
    """In the framework's own form, led by any instructions that were in the history."""
    summary: bool
    """It asks for a summary: send it with no instructions, tools or output format, and stream it to nobody."""
    with_reader: bool
    """Offer `run.reader` beside the agent's tools."""
    shown: bool = field(default=False, init=False)

    def progress(self, *, shown: bool = False, thinking: bool = False) -> None:
        """Call it for each streamed event. Once text has been `shown` to the user, a failure is not retried."""
        heartbeat(thinking=thinking)
        self.shown |= shown


Send = Callable[[Outgoing], Reply | Awaitable[Reply]]


@dataclass
class Sender:
    main: Any
    summariser: Any
    naming: Callable[[Any], str]
    locating: Callable[[Any], object]
    blocking: bool
    send: Send
    prepare: Callable[[Any, Request], Outgoing]
    latest: Outgoing | None = None

    @property
    def shown(self) -> bool:
        return self.latest is not None and self.latest.shown

    def name_of(self, model: Any) -> str:
        return self.naming(model)

    label_of = name_of

    def address_of(self, model: Any) -> str:
        return str(self.locating(model) or "")

    async def complete(self, model: Any, request: Request) -> Reply:
        self.latest = self.prepare(model, request)
        return await settled(self.send(self.latest))
