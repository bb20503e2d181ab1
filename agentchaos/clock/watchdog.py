"""The one thread that lives in real time: it notices real I/O, deadlocks and spinning."""

import _thread
import sys
import threading
import time
import traceback
from contextlib import suppress
from io import FileIO
from pathlib import Path

from agentchaos.clock import realtime
from agentchaos.clock.cpython import raise_in_thread
from agentchaos.clock.scheduler import Cause, Scheduler
from agentchaos.clock.sim_thread import Halt, SimThread
from agentchaos.clock.stacks import is_ours, stack_of
from agentchaos.clock.tolerances import (
    BLOCKED_ALLOWANCE,
    BLOCKED_CPU_SECONDS,
    BLOCKED_TICKS,
    DEADLOCK_SECONDS,
    GRACE_SECONDS,
    HOLD_SECONDS,
    IDLE_TICK_SECONDS,
    TICK_SECONDS,
)

_SILENT = "called neither the model nor a tool for {:.0f} real seconds"


def past_real_limit(seconds: float) -> str:
    return f"the run was still going after {seconds:g} real seconds; if it needs longer, raise max_real_seconds"


class Watchdog:
    def __init__(self, scheduler: Scheduler, *, seconds: float, limit: float, alone: bool) -> None:
        """`limit` is on the whole run. `alone` says that no thread from outside the run could end a wait."""
        self._scheduler, self._seconds, self._limit, self._alone = scheduler, seconds, limit, alone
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
        try:
            self._keep_watch()
        except Exception as error:
            self._end("harness", f"the clock's watchdog raised {error!r}")
        finally:
            realtime.release(self._gone)

    def _keep_watch(self) -> None:
        scheduler = self._scheduler
        seen: object = None
        switches, still_ticks, last_cpu, last_look = -1, 0, 0.0, realtime.monotonic()
        progress_cpu = switched_cpu = switched_at = waited = lasted = 0.0
        while not self._stopping:
            rung = realtime.acquire(self._bell, True, TICK_SECONDS if scheduler.current else IDLE_TICK_SECONDS)
            # Only one thread of the run computes at a time, so the process's CPU time is that thread's.
            now, cpu = realtime.monotonic(), time.process_time() - time.thread_time()
            holder, debugging = scheduler.current, _debugging()
            at_work = holder is not None and not rung and _wants_to_run(holder)
            # Time spent waiting for a core is the machine's, not the agent's.
            waited += 0 if at_work else max(0, now - last_look - (cpu - last_cpu))
            lasted += 0 if debugging else now - last_look
            if (mark := (scheduler.listener.progress(), len(sys.modules))) != seen or debugging:
                seen, progress_cpu, waited, switched_cpu = mark, cpu, 0, cpu
            if scheduler.switches != switches:
                switches, switched_at, switched_cpu, still_ticks = scheduler.switches, now, cpu, 0
            elif holder and not rung:
                still_ticks = still_ticks + 1 if not at_work and cpu - last_cpu < BLOCKED_CPU_SECONDS else 0
            last_cpu, last_look = cpu, now
            with scheduler.mutex:
                if self._stopping:
                    break
                if scheduler.switches == switches and scheduler.current is holder and not debugging:
                    if holder is None:
                        self._tend_idle(now - switched_at)
                    elif still_ticks >= BLOCKED_TICKS or cpu - switched_cpu > self._seconds / 2:
                        self._take_baton(holder, spins=not still_ticks)
                if cpu - progress_cpu > self._seconds:
                    seen = None
                    self._end("watchdog", _SILENT.format(cpu - progress_cpu) + self._whereabouts())
                elif waited > self._seconds * BLOCKED_ALLOWANCE:
                    seen = None
                    self._end_wait(waited)
                elif lasted > self._limit:
                    lasted -= min(self._limit, HOLD_SECONDS)  # Once more soon, in case the agent swallows it.
                    self._end("real-time", past_real_limit(self._limit))

    def _take_baton(self, holder: SimThread, spins: bool) -> None:
        """It is blocked for real, or spins on something that another thread must do."""
        if self._scheduler.has_work():
            self._spinner = spins
            self._scheduler.real.hold(HOLD_SECONDS)
            self._scheduler.step_outside(holder)

    def _tend_idle(self, idle_seconds: float) -> None:
        scheduler, real = self._scheduler, self._scheduler.real
        if real.is_holding() and not self._spinner and any(map(_wants_to_run, scheduler.outside)):
            real.hold(GRACE_SECONDS)  # It is back at work, and time must wait for it.
        scheduler.dispatch()
        if self._alone and idle_seconds > DEADLOCK_SECONDS and self._is_stuck():
            last = next(reversed(scheduler.sim_threads.values()), scheduler.owner)
            scheduler.halt("watchdog", f"deadlocked: every thread waits for another{_place(last)}")

    def _is_stuck(self) -> bool:
        scheduler = self._scheduler
        return scheduler.current is None and not (scheduler.has_work() or scheduler.real.what_is_open())

    def _end_wait(self, seconds: float) -> None:
        """Whether something real would have answered in the end is more than a run can tell."""
        silent = _SILENT.format(seconds) + self._whereabouts()
        if self._is_stuck():
            self._end("watchdog", silent)
        else:
            self._end("real-time", f"the agent {silent}; if it waits for something that slow, raise watchdog_seconds")

    def _busy(self) -> list[SimThread]:
        return [self._scheduler.current] if self._scheduler.current else list(self._scheduler.outside)

    def _whereabouts(self) -> str:
        return _place(next(iter(self._busy()), self._scheduler.owner))

    def _end(self, cause: Cause, detail: str) -> None:
        busy = self._busy()
        self._scheduler.halt(cause, detail)
        for sim_thread in busy:
            raise_in_thread(sim_thread.ident, Halt)


def _wants_to_run(sim_thread: SimThread) -> bool:
    """On a busy machine a thread can go without CPU for long, and must not be taken for blocked. Linux can tell."""
    try:
        with FileIO(f"/proc/self/task/{sim_thread.native_id}/stat") as status:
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
    for frame in stack_of(sim_thread.ident):
        if not is_ours(frame) and frame.f_globals is not vars(threading):
            return f", in {frame.f_code.co_name} ({Path(frame.f_code.co_filename).name}:{frame.f_lineno})"
    return ""
