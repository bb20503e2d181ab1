"""The world's clock for an agent in another process, whose own clock we cannot touch."""

import asyncio
import time

from agentchaos.faults.base import FOREVER


class RealClock:
    """Real seconds. It stands still from `pause` to `resume`, so that start-up time counts for nothing."""

    def __init__(self) -> None:
        self._counted = 0.0
        self._since: float | None = None
        self.busy_until = 0.0
        """When the last of the world's finite waits is over."""

    def now(self) -> float:
        return self._counted + (0.0 if self._since is None else time.monotonic() - self._since)

    def pause(self) -> None:
        self._counted, self._since = self.now(), None

    def resume(self) -> None:
        if self._since is None:
            self._since = time.monotonic()

    def sleep(self, seconds: float) -> None:
        """Jump, for a wait that no living agent can notice."""
        self._counted += seconds

    async def asleep(self, seconds: float) -> None:
        self.expect_wait(seconds)
        await asyncio.sleep(seconds)

    def expect_wait(self, seconds: float) -> None:
        if seconds < FOREVER:
            self.busy_until = max(self.busy_until, self.now() + seconds)
