"""Frameworks start all of a reply's calls at once. This runs its writes one at a time, in the model's order."""

import asyncio
import concurrent.futures
from collections.abc import Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from agentchaos.guards.calls.base import Call, Proceed
from agentchaos.guards.calls.limits import ConcurrencyCap

# An earlier write may never come: a person may have denied it, or it may have run before an interrupt.
_ARRIVAL_SECONDS = 0.5
_depth: ContextVar[int] = ContextVar("writes that this call is inside", default=0)


class _OneAtATime(ConcurrencyCap):
    guard = "dispatch"


@dataclass
class _Write:
    arrived: Future[None] = field(default_factory=Future)
    ended: Future[None] = field(default_factory=Future)


class WriteQueue:
    def __init__(self) -> None:
        self._queues: dict[int, _OneAtATime] = {}
        """A sub-agent's writes have a queue of their own, since the write that runs it is waiting for them."""
        self._writes: dict[str, _Write] = {}

    async def run(self, call: Call, proceed: Proceed, *, order: Sequence[str]) -> Any:
        """`order` has the ids of the writes in the call's reply."""
        if len(order) < 2 or (own := self._write(call.id)).arrived.done():
            return await self._alone(call, proceed)
        own.arrived.set_result(None)
        try:
            earlier = [self._write(call_id) for call_id in order[: order.index(call.id)]]
            await _wait([write.arrived for write in earlier], call.blocking, _ARRIVAL_SECONDS)
            await _wait([write.ended for write in earlier if write.arrived.done()], call.blocking)
            return await self._alone(call, proceed)
        finally:
            own.ended.set_result(None)

    async def _alone(self, call: Call, proceed: Proceed) -> Any:
        depth = _depth.get()
        queue = self._queues.get(depth) or self._queues.setdefault(depth, _OneAtATime(1))
        token = _depth.set(depth + 1)
        try:
            return await queue.around(call, proceed)
        finally:
            _depth.reset(token)

    def _write(self, call_id: str) -> _Write:
        return self._writes.get(call_id) or self._writes.setdefault(call_id, _Write())


async def _wait(events: Sequence[Future[None]], blocking: bool, seconds: float | None = None) -> None:
    if not (pending := [event for event in events if not event.done()]):
        return
    if blocking:
        concurrent.futures.wait(pending, seconds)
    else:
        await asyncio.wait(map(asyncio.wrap_future, pending), timeout=seconds)
