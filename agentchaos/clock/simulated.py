"""The clock that the world keeps: simulated for an agent in this process."""

import math
import threading
from collections.abc import Iterator
from typing import Protocol

from agentchaos.clock import alarms, event_loop, leftovers, processes, readings, threads
from agentchaos.clock.cpython import self_test
from agentchaos.clock.file_times import FileTimes
from agentchaos.clock.patches import Patches
from agentchaos.clock.real_work import RealWork
from agentchaos.clock.scheduler import ClockListener, Scheduler
from agentchaos.clock.support import require_real_threads
from agentchaos.clock.tolerances import REAL_IO_SECONDS
from agentchaos.clock.watchdog import Watchdog

_SETTLE_SECONDS = (60.0, 540.0, 3000.0)
_QUIET_SWITCHES = 100


class Clock(Protocol):
    """What the world needs of time. Seconds count from the start of the run."""

    def now(self) -> float: ...
    def sleep(self, seconds: float) -> None: ...
    async def asleep(self, seconds: float) -> None: ...


class SimulatedClock:
    """Serves `time.*`, `datetime.now`, file dates, event loops and threads, from `start` until the patches close."""

    def __init__(self, *, epoch: float | None = None, elapsed: float = 0.0) -> None:
        self._start_ns = round(elapsed * 1e9)
        self.epoch = readings.next_epoch() if epoch is None else epoch

    def start(
        self,
        patches: Patches,
        listener: ClockListener,
        *,
        max_seconds: float,
        watchdog_seconds: float,
        max_real_seconds: float = math.inf,
        real_io_seconds: float = REAL_IO_SECONDS,
        seed: int = 0,
    ) -> None:
        """With seed 0 ready threads run in the order in which they became so. Any other seed draws the order."""
        require_real_threads()
        self_test()
        real = RealWork(real_io_seconds)
        scheduler = Scheduler(listener, real, start_ns=self._start_ns, max_seconds=max_seconds, seed=seed)
        self.scheduler = scheduler
        patches.callback(scheduler.close)
        readings.install(patches, scheduler, self.epoch)
        FileTimes(scheduler, self.epoch).install(patches)
        threads.install(patches, scheduler)
        processes.install(patches, real)
        self._loops = event_loop.install(patches, scheduler)
        alarms.install(patches, scheduler)
        alone = threading.active_count() == 1
        patches.callback(Watchdog(scheduler, seconds=watchdog_seconds, limit=max_real_seconds, alone=alone).stop)

    def now(self) -> float:
        return self.scheduler.now_ns / 1e9

    def sleep(self, seconds: float) -> None:
        # A thread that the run knows nothing of must not wait out the world's delays for real.
        if seconds > 0 and (run := threads.managed()):
            run[0].sleep(run[1], seconds, world_timer=True)

    async def asleep(self, seconds: float) -> None:
        if seconds > 0 and threads.managed():
            await event_loop.world_sleep(seconds)

    def settling(self) -> Iterator[float]:
        """Waits in which what is left after the answer can show what it does. A busy poller gets only the first."""
        scheduler, switches = self.scheduler, self.scheduler.switches
        scheduler.settling = True
        for seconds in _SETTLE_SECONDS:
            if scheduler.switches - switches < _QUIET_SWITCHES:
                yield min(seconds, scheduler.max_seconds - self.now() - 1)

    def wind_down(self) -> None:
        """End the work that the run leaves behind. Call it while the world is still in place."""
        leftovers.wind_down(self.scheduler, self._loops)
