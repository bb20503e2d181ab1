"""Limits on how fast and how many at once. One object serves any mix of threads and event loops."""

import asyncio
import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.events import fire
from agentchaos.guards.storage.shared_state import shared_state
from agentchaos.guards.threads import start_thread

# Calls that leave a window apart can arrive slightly closer together.
_TRANSIT_MARGIN = 1.01
_LONGEST_QUEUE_SECONDS = 3600
# A large allowance is counted in this many slots to a window, so that its state stays small.
_SLOTS = 200

_Bookings = Counter[float]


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
        self._window = per_seconds * _TRANSIT_MARGIN
        self._state = shared_state(url)

    def reserve(self) -> float:
        """Book the next free start, and return the seconds until it."""
        return max(0.0, self._update(self._book) - time.time())

    async def around(self, call: Call, proceed: Proceed) -> Any:
        held: list[float] = []
        booking = threading.Lock()

        def book() -> float:
            with booking:
                held[:] = [self._update(lambda booked, now: self._book(booked, now, *held))]
                return held[0] - time.time()

        def give_back() -> None:
            with booking:  # A caller can be cancelled while its booking is on the way to Redis.
                if held:
                    self._update(lambda booked, now: self._cancel(booked, held[0]))

        try:
            if (wait := await call.run(book, slow=self._state.remote)) > 0:
                fire("rate-limit", f"{call.name} waits {wait:.1f} s")
                while wait > 2 * self._window:  # Those ahead may leave.
                    await call.sleep(self._window)
                    wait = await call.run(book, slow=self._state.remote)
                await call.sleep(max(wait, 0.0))
        except BaseException:
            start_thread(give_back) if self._state.remote else give_back()
            raise
        return await proceed(call)

    def _update(self, step: Callable[[_Bookings, float], float]) -> float:
        def change(slots: list[list[Any]] | None) -> tuple[list[list[Any]], float]:
            now = time.time()
            booked = Counter({slot: count for slot, count in slots or () if slot > now - self._window})
            start = step(booked, now)
            return [[slot, count] for slot, count in booked.items() if count > 0], start

        return self._state.update(f"rate:{self.name}", change, self.per_seconds + _LONGEST_QUEUE_SECONDS)

    def _book(self, booked: _Bookings, now: float, held: float = math.inf) -> float:
        """The earliest start. One that is held moves up only if it clears the window of the bookings behind it."""
        start, ahead = now, 0
        for slot in sorted((slot for slot in booked if slot < held), reverse=True):
            if (ahead := ahead + booked[slot]) >= self.calls:
                start = max(now, slot + self._window)
                break
        if held != math.inf:
            if held - start < self._window:
                return held
            self._cancel(booked, held)
        booked[self._slot(start)] += 1
        return start

    def _cancel(self, booked: _Bookings, start: float) -> float:
        booked[self._slot(start)] -= 1
        return start

    def _slot(self, start: float) -> float:
        width = self._window / _SLOTS
        return start if self.calls <= _SLOTS else math.ceil(start / width) * width


class ConcurrencyCap(CallGuard):
    """At most `calls` are in flight in this process; the rest wait in order of arrival."""

    guard = "concurrency-cap"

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
            if turn:
                fire(self.guard, f"{call.name} waits behind {self.calls} calls in flight")
                if call.blocking:
                    turn.result()
                else:
                    await asyncio.wrap_future(turn)
            return await proceed(call)
        finally:
            # A turn that cannot be cancelled was granted, even if its waiter never woke.
            if not (turn and turn.cancel()):
                self._pass_on()

    def _join_queue(self) -> Future[None] | None:
        """What to wait for, unless a place is free."""
        with self._lock:
            if self._free:
                self._free -= 1
                return None
            self._waiting.append(Future())
            return self._waiting[-1]

    def _pass_on(self) -> None:
        with self._lock:
            while self._waiting:
                turn = self._waiting.popleft()
                if turn.set_running_or_notify_cancel():
                    turn.set_result(None)
                    return
            self._free += 1
