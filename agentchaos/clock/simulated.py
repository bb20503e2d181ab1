"""The clock that the world keeps: simulated for an agent in this process."""

import asyncio
import datetime
import math
import sys
import threading
from _thread import get_ident
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from agentchaos.clock import alarms, event_loop, realtime, threads
from agentchaos.clock.patches import Patches
from agentchaos.clock.scheduler import Cause, Scheduler
from agentchaos.clock.watchdog import Watchdog

_SPIN_READS = 10_000
_SETTLE_SECONDS = (60.0, 540.0, 3000.0)
_QUIET_SWITCHES = 100
_datetime = getattr(sys.modules.get("freezegun.api"), "real_datetime", datetime.datetime)


class Clock(Protocol):
    """What the world needs of time. Seconds count from the start of the run."""

    def now(self) -> float: ...
    def sleep(self, seconds: float) -> None: ...
    async def asleep(self, seconds: float) -> None: ...


class SimulatedClock:
    """Serves `time.*`, `datetime.now`, asyncio and threads, from `start` until the patches close."""

    _lead_seconds = 0.0
    """How far earlier runs in this process got ahead of real time. Module-level state outlives a run,
    and must not see time go backwards."""

    def __init__(self, *, epoch: float | None = None, elapsed: float = 0.0) -> None:
        self._start_ns = round(elapsed * 1e9)
        self.epoch = realtime.wall() + self._lead_seconds if epoch is None else epoch
        # A whole number, so that the fractions that timers round are the same on every run.
        self._uptime = math.ceil(realtime.monotonic() + self._lead_seconds)
        self._reads = self._reads_switch = 0

    def start(
        self,
        patches: Patches,
        *,
        max_seconds: float,
        watchdog_seconds: float,
        progress: Callable[[], object],
        on_halt: Callable[[Cause, str], None],
    ) -> None:
        self.scheduler = Scheduler(start_ns=self._start_ns, max_seconds=max_seconds, on_halt=on_halt)
        patches.callback(self._stop)
        threads.install(patches, self.scheduler)
        event_loop.install(patches, self.scheduler)
        alarms.install(patches, self.scheduler)
        self._install_readings(patches)
        alone = threading.active_count() == 1
        patches.callback(Watchdog(self.scheduler, seconds=watchdog_seconds, progress=progress, alone=alone).stop)

    def now(self) -> float:
        return self.scheduler.now_ns / 1e9

    def sleep(self, seconds: float) -> None:
        # A thread that the run knows nothing of must not wait out the world's delays for real.
        if seconds > 0 and (run := threads.managed()):
            run[0].sleep(run[1], seconds, world_timer=True)

    async def asleep(self, seconds: float) -> None:
        if seconds > 0 and threads.managed():
            loop = asyncio.get_running_loop()
            over: asyncio.Future[None] = loop.create_future()
            timer = loop.call_later(seconds, event_loop.end_world_sleep, over)
            try:
                await over
            finally:
                timer.cancel()

    def settling(self) -> Iterator[float]:
        """Waits in which what is left after the answer can show what it does. A busy poller gets only the first."""
        scheduler, switches = self.scheduler, self.scheduler.switches
        scheduler.settling = True
        for seconds in _SETTLE_SECONDS:
            if scheduler.switches - switches < _QUIET_SWITCHES:
                yield min(seconds, scheduler.max_seconds - self.now() - 1)

    def _stop(self) -> None:
        self.scheduler.close()
        SimulatedClock._lead_seconds = max(0.0, self._uptime + self.now() - realtime.monotonic())

    def _read_ns(self) -> int:
        """Time stands still while code runs, except for code that waits by watching the clock."""
        scheduler = self.scheduler
        if scheduler.switches != self._reads_switch:
            self._reads, self._reads_switch = 0, scheduler.switches
        self._reads += 1
        if self._reads > _SPIN_READS:
            scheduler.now_ns += 1_000_000
        return scheduler.now_ns

    def _install_readings(self, patches: Patches) -> None:
        sim_threads, builtins = self.scheduler.sim_threads, realtime.TIME

        def reading(name: str, origin: float) -> Callable[[], Any]:
            real, origin_ns = builtins[name].real, round(origin * 1e9)
            if name.endswith("_ns"):
                return lambda: origin_ns + self._read_ns() if get_ident() in sim_threads else real()
            return lambda: origin + self._read_ns() / 1e9 if get_ident() in sim_threads else real()

        for name, origin in (
            ("time", self.epoch),
            ("monotonic", self._uptime),
            ("perf_counter", self._uptime),
        ):
            patches.builtin(builtins[name], reading(name, origin))
            patches.builtin(builtins[f"{name}_ns"], reading(f"{name}_ns", origin))

        wall, monotonic = reading("time", self.epoch), reading("monotonic", self._uptime)
        gmtime, localtime, strftime = (builtins[name].real for name in ("gmtime", "localtime", "strftime"))
        patches.builtin(builtins["gmtime"], lambda at=None: gmtime(wall() if at is None else at))
        patches.builtin(builtins["localtime"], lambda at=None: localtime(wall() if at is None else at))
        patches.builtin(builtins["strftime"], lambda form, at=None: strftime(form, at or localtime(wall())))
        patches.builtin_methods(
            _datetime,
            now=classmethod(lambda kind, tz=None: kind.fromtimestamp(wall(), tz)),
            utcnow=classmethod(lambda kind: kind.fromtimestamp(wall(), datetime.UTC).replace(tzinfo=None)),
        )
        # Under a user's freezegun `time.monotonic` stands still, which would hang every asyncio timer.
        # With `real_asyncio`, it also leaves the subclass a method of its own.
        for kind in (asyncio.BaseEventLoop, asyncio.SelectorEventLoop):
            patches.attribute(kind, "time", lambda loop: monotonic())
