"""The world's clock for an agent in another process."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from agentchaos.faults.base import FOREVER


class RealClock:
    """Real seconds, plus those skipped. It stands still from `pause` to `resume`, so that start-up is not counted."""

    def __init__(self) -> None:
        self._counted = 0.0
        self._since: float | None = None
        self._timers: set[asyncio.Timeout] = set()
        self._skipped_at = -math.inf
        self.lead = 0.0
        """All the seconds that were skipped."""
        self.busy_until = 0.0
        """When the last of the world's finite waits is over."""

    def now(self) -> float:
        return self._counted + (0.0 if self._since is None else time.monotonic() + self.lead - self._since)

    def pause(self) -> None:
        self._counted, self._since = self.now(), None

    def resume(self) -> None:
        if self._since is None:
            self._since = time.monotonic() + self.lead

    def sleep(self, seconds: float) -> None:
        """Jump, for a wait that no living agent can notice."""
        self._counted += seconds if self._since is None else 0
        self.lead += seconds

    async def asleep(self, seconds: float) -> None:
        self.expect_wait(seconds)
        with suppress(TimeoutError):
            async with self.timeout(seconds):
                await asyncio.Future()

    def expect_wait(self, seconds: float) -> None:
        if seconds < FOREVER:
            self.busy_until = max(self.busy_until, self.now() + seconds)

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        async with asyncio.timeout(seconds) as timer:
            self._timers.add(timer)
            try:
                yield
            finally:
                self._timers.discard(timer)

    def until_next_timer(self) -> float:
        return min((timer.when() or 0.0 for timer in self._timers), default=math.inf) - time.monotonic()

    @contextmanager
    def skipping(self, seconds: float) -> Iterator[None]:
        """The time moves at once, and the timers at the end."""
        earlier = set(self._timers)
        self.lead += seconds
        self._skipped_at = time.monotonic() if seconds else self._skipped_at
        yield
        for timer in earlier & self._timers:
            if not timer.expired():
                timer.reschedule((timer.when() or 0.0) - seconds)

    @property
    def seconds_since_skip(self) -> float:
        return time.monotonic() - self._skipped_at
