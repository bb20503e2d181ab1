"""Every way of asking what time it is."""

import asyncio
import atexit
import datetime
import math
import sys
from _thread import get_ident
from collections.abc import Callable
from typing import Any

from agentchaos.clock import originals, realtime
from agentchaos.clock.patches import Patches
from agentchaos.clock.scheduler import Scheduler

_STEADY = ("monotonic", "monotonic_ns", "perf_counter", "perf_counter_ns")
_lead_seconds = 0
"""How far earlier runs in this process got ahead of real time. What a module remembers outlives a run,
so the steady clocks keep this lead for good. The wall clock keeps it only from run to run."""


def next_epoch() -> float:
    return float(realtime.wall()) + _lead_seconds


def install(patches: Patches, scheduler: Scheduler, epoch: float) -> None:
    # A whole number, so that the fractions that timers round are the same on every run.
    uptime = math.ceil(realtime.monotonic()) + _lead_seconds
    patches.callback(lambda: _keep_lead(uptime + scheduler.now_ns / 1e9))
    for name in _STEADY:
        realtime.TIME[name].redirect(_reading(scheduler, name, uptime, _ahead(name)))
    monotonic = _reading(scheduler, "monotonic", uptime, _ahead("monotonic"))
    # Under a user's freezegun `time.monotonic` stands still, which would hang every asyncio timer.
    # With `real_asyncio`, it also leaves the subclass a method of its own.
    for kind in (asyncio.BaseEventLoop, asyncio.SelectorEventLoop):
        patches.attribute(kind, "time", lambda loop: monotonic())

    wall_patches = patches.enter_context(Patches())
    if not getattr(sys.modules.get("time_machine"), "traveller_stack", None):
        _install_wall(wall_patches, scheduler, epoch)
    patches.when_imported("_time_machine", lambda core: _share_wall(patches, wall_patches, scheduler, epoch, core))


def _reading(scheduler: Scheduler, name: str, origin: float, outside: Callable[[], Any]) -> Callable[[], Any]:
    sim_threads, read_ns, origin_ns = scheduler.sim_threads, scheduler.read_ns, round(origin * 1e9)
    if name.endswith("_ns"):
        return lambda: origin_ns + read_ns() if get_ident() in sim_threads else outside()
    return lambda: origin + read_ns() / 1e9 if get_ident() in sim_threads else outside()


def _ahead(name: str) -> Callable[[], Any]:
    real, lead = realtime.TIME[name].real, _lead_seconds * (10**9 if name.endswith("_ns") else 1)
    return lambda: real() + lead


def _keep_lead(last_reading: float) -> None:
    global _lead_seconds
    _lead_seconds = max(_lead_seconds, math.ceil(last_reading - realtime.monotonic()))
    for name in _STEADY:
        realtime.TIME[name].redirect(_ahead(name))


@atexit.register
def _restore_steady_clocks() -> None:
    """The interpreter is about to free what they were redirected to."""
    for name in _STEADY:
        realtime.TIME[name].restore()


def _install_wall(patches: Patches, scheduler: Scheduler, epoch: float) -> None:
    builtins = realtime.TIME
    wall, wall_ns = (_reading(scheduler, name, epoch, builtins[name].real) for name in ("time", "time_ns"))
    gmtime, localtime, strftime = (builtins[name].real for name in ("gmtime", "localtime", "strftime"))
    patches.builtin(builtins["time"], wall)
    patches.builtin(builtins["time_ns"], wall_ns)
    patches.builtin(builtins["gmtime"], lambda at=None: gmtime(wall() if at is None else at))
    patches.builtin(builtins["localtime"], lambda at=None: localtime(wall() if at is None else at))
    patches.builtin(builtins["strftime"], lambda form, at=None: strftime(form, at or localtime(wall())))
    patches.builtin_methods(
        originals.DATETIME,
        now=classmethod(lambda kind, tz=None: kind.fromtimestamp(wall(), tz)),
        utcnow=classmethod(lambda kind: kind.fromtimestamp(wall(), datetime.UTC).replace(tzinfo=None)),
    )


def _share_wall(patches: Patches, wall_patches: Patches, scheduler: Scheduler, epoch: float, core: Any) -> None:
    """time-machine rewrites the same C functions, and would corrupt ours. While it travels, the wall clock is its."""
    patch, unpatch, real_ns = core.patch, core.unpatch, core.original_time_ns
    began_ns = real_ns() if getattr(sys.modules.get("time_machine"), "traveller_stack", None) else epoch * 1e9

    def depart() -> None:
        wall_patches.close()
        patch()

    def come_back() -> None:
        unpatch()
        wall_patches.close()
        _install_wall(wall_patches, scheduler, epoch)

    patches.attribute(core, "patch", depart)
    patches.attribute(core, "unpatch", come_back)
    patches.attribute(core, "original_time_ns", _reading(scheduler, "time_ns", began_ns / 1e9, real_ns))
