"""The one thread that lives in real time: it notices real I/O, deadlocks and spinning."""

import _thread
import os
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from agentchaos.clock import realtime
from agentchaos.clock.cpython import raise_in_thread
from agentchaos.clock.scheduler import HOLD_SECONDS, Halt, Scheduler, SimThread

_TICK_SECONDS = 0.025
_BLOCKED_TICKS = 4
_DEADLOCK_SECONDS = 1.5
BLOCKED_ALLOWANCE = 3
"""Waiting may last this many times as long as computing before the watchdog acts."""
_NOT_THE_AGENT = (f"{Path(__file__).parents[1]}{os.sep}", str(Path(traceback.__file__).parent / "threading.py"))


class Watchdog:
    def __init__(self, scheduler: Scheduler, *, seconds: float, progress: Callable[[], object], alone: bool) -> None:
        """`alone` says that no thread from outside the run could end a wait."""
        self._scheduler, self._seconds, self._progress, self._alone = scheduler, seconds, progress, alone
        self._bell, self._gone = realtime.closed_gate(), realtime.closed_gate()
        self._stopping = self._spinner = False
        scheduler.on_idle = self._ring
        _thread.start_new_thread(self._watch, ())

    def stop(self) -> None:
        self._stopping = True
        self._ring()
        realtime.acquire(self._gone)

    def _ring(self) -> None:
        with suppress(RuntimeError):
            realtime.release(self._bell)

    def _watch(self) -> None:
        scheduler = self._scheduler
        seen: object = None
        switches, still_ticks, last_cpu = -1, 0, 0.0
        progress_cpu = progress_at = switched_cpu = switched_at = 0.0
        while not self._stopping:
            rung = realtime.acquire(self._bell, True, _TICK_SECONDS if scheduler.current else 0.001)
            # Only one thread of the run computes at a time, so the process's CPU time is that thread's.
            now, cpu = realtime.monotonic(), time.process_time() - time.thread_time()
            holder = scheduler.current
            if (mark := (self._progress(), len(sys.modules))) != seen or _debugging():
                seen, progress_cpu, progress_at, switched_cpu = mark, cpu, now, cpu
            if scheduler.switches != switches:
                switches, switched_at, switched_cpu, still_ticks = scheduler.switches, now, cpu, 0
            elif holder and not rung:
                if _wants_to_run(holder):
                    still_ticks, progress_at = 0, now
                else:
                    still_ticks = still_ticks + 1 if cpu - last_cpu < 0.0002 else 0
            last_cpu = cpu
            with scheduler.mutex:
                if self._stopping or scheduler.switches != switches or scheduler.current is not holder:
                    continue
                if holder is None:
                    self._tend_idle(now, now - switched_at)
                elif (still_ticks >= _BLOCKED_TICKS or cpu - switched_cpu > self._seconds / 2) and scheduler.has_work():
                    # It is blocked for real, or spins on something that another thread must do.
                    scheduler.hold_until, self._spinner = now + HOLD_SECONDS, not still_ticks
                    scheduler.step_outside(holder)
            if cpu - progress_cpu > self._seconds or now - progress_at > self._seconds * BLOCKED_ALLOWANCE:
                seen = None
                self._end_spin(max(cpu - progress_cpu, now - progress_at))
        realtime.release(self._gone)

    def _tend_idle(self, now: float, idle_seconds: float) -> None:
        scheduler = self._scheduler
        if scheduler.hold_until and not self._spinner and any(map(_wants_to_run, scheduler.outside)):
            scheduler.hold_until = now + HOLD_SECONDS  # It is back at work, and time must wait for it.
        scheduler.dispatch()
        self._end_deadlock(idle_seconds)

    def _end_deadlock(self, idle_seconds: float) -> None:
        scheduler = self._scheduler
        hopeless = scheduler.current is None and not (scheduler.has_work() or scheduler.has_real_io())
        if hopeless and self._alone and idle_seconds > _DEADLOCK_SECONDS:
            last = next(reversed(scheduler.sim_threads.values()), scheduler.owner)
            scheduler.halt("watchdog", f"deadlocked: every thread waits for another{_place(last)}")

    def _end_spin(self, seconds: float) -> None:
        scheduler = self._scheduler
        busy = [scheduler.current] if scheduler.current else list(scheduler.outside)
        place = _place(busy[0] if busy else scheduler.owner)
        scheduler.halt("watchdog", f"called neither the model nor a tool for {seconds:.0f} real seconds{place}")
        for sim_thread in busy:
            raise_in_thread(sim_thread.ident, Halt)


def _wants_to_run(sim_thread: SimThread) -> bool:
    """On a busy machine a thread can go without CPU for long, and must not be taken for blocked. Linux can tell."""
    try:
        with open(f"/proc/self/task/{sim_thread.native_id}/stat", "rb", buffering=0) as status:
            return status.read().rpartition(b") ")[2][:1] in (b"R", b"D")
    except OSError:
        return False


def _debugging() -> bool:
    """A person at a breakpoint is not a stuck agent."""
    if "pydevd" in sys.modules:
        return True
    pdb = sys.modules.get("pdb")
    return pdb is not None and any(
        frame.f_code.co_name == "interaction" and frame.f_globals is vars(pdb)
        for top in sys._current_frames().values()
        for frame, _ in traceback.walk_stack(top)
    )


def _place(sim_thread: SimThread) -> str:
    top = sys._current_frames().get(sim_thread.ident)
    for frame, line in traceback.walk_stack(top) if top else ():
        if not frame.f_code.co_filename.startswith(_NOT_THE_AGENT):
            return f", in {frame.f_code.co_name} ({Path(frame.f_code.co_filename).name}:{line})"
    return ""
