"""Limits on how fast and how many at once. One object serves any mix of threads and event loops."""

import asyncio
import threading
import time
from collections import deque
from concurrent.futures import Future
from typing import Any

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.events import fire
from agentchaos.guards.storage.shared_state import shared_state

# Calls that leave a window apart can arrive slightly closer together.
_TRANSIT_MARGIN = 1.01
_LONGEST_QUEUE_SECONDS = 3600


class RateLimit(CallGuard):
    """At most `calls` start in any `per_seconds`; the rest wait their turn.

    Processes with the same Redis `url` and `name` share one allowance.
    """

    def __init__(self, calls: int, *, per_seconds: float = 60.0, url: str | None = None, name: str = "default") -> None:
        if calls < 1 or per_seconds <= 0:
            raise ValueError("a rate limit needs at least 1 call in a period longer than 0")
        self.calls = calls
        self.per_seconds = per_seconds
        self.name = name
        self._state = shared_state(url)

    def reserve(self) -> float:
        """Book the next free start, and return the seconds until it."""

        def book(starts: list[float] | None) -> tuple[list[float], float]:
            now, window = time.time(), self.per_seconds * _TRANSIT_MARGIN
            recent = [start for start in starts or () if start > now - window][-self.calls :]
            start = max(now, recent[0] + window) if len(recent) == self.calls else now
            return [*recent, start], start - now

        return self._state.update(f"rate:{self.name}", book, self.per_seconds + _LONGEST_QUEUE_SECONDS)

    async def around(self, call: Call, proceed: Proceed) -> Any:
        if wait := await call.run(self.reserve, slow=self._state.remote):
            fire("rate-limit", f"{call.name} waits {wait:.1f} s")
            await call.sleep(wait)
        return await proceed(call)


class ConcurrencyCap(CallGuard):
    """At most `calls` are in flight in this process; the rest wait in order of arrival."""

    def __init__(self, calls: int) -> None:
        if calls < 1:
            raise ValueError("a concurrency cap needs at least 1 call")
        self.calls = calls
        self._free = calls
        self._waiting: deque[Future[None]] = deque()
        self._lock = threading.Lock()

    async def around(self, call: Call, proceed: Proceed) -> Any:
        turn = self._join_queue()
        try:
            if not turn.done():
                fire("concurrency-cap", f"{call.name} waits behind {self.calls} calls in flight")
                if call.blocking:
                    turn.result()
                else:
                    await asyncio.wrap_future(turn)
            return await proceed(call)
        finally:
            # A turn that cannot be cancelled was granted, even if its waiter never woke.
            if not turn.cancel():
                self._pass_on()

    def _join_queue(self) -> Future[None]:
        turn: Future[None] = Future()
        with self._lock:
            if self._free:
                self._free -= 1
                turn.set_result(None)
            else:
                self._waiting.append(turn)
        return turn

    def _pass_on(self) -> None:
        with self._lock:
            while self._waiting:
                turn = self._waiting.popleft()
                if turn.set_running_or_notify_cancel():
                    turn.set_result(None)
                    return
            self._free += 1
