"""Ending a run in a process that lives on. Work that outlasted it would reach the real world."""

import asyncio
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from agentchaos.clock.cpython import raise_in_thread
from agentchaos.clock.scheduler import Scheduler
from agentchaos.clock.sim_thread import Halt, RunOver, SimThread
from agentchaos.clock.stacks import POOL_ITEM, is_ours, runs_users_code, stack_of
from agentchaos.clock.threads import managed, started_by

_FINISH_SECONDS = 60
"""Simulated seconds in which an older thread may finish what it was handed, since ending it would be for good."""
_MOST_ROUNDS = 10_000


def wind_down(scheduler: Scheduler, loops: Iterable[Any]) -> None:
    """The run's timers end with it. Threads that are merely idle, as a pool's are, stay of use."""
    if (run := managed()) is None:
        return
    me, scheduler.settling, scheduler.alarm = run[1], True, None
    with suppress(Halt):
        for _ in range(_FINISH_SECONDS):
            scheduler.give_way(me)
            if any(other.origin == "handed-work" and _sleeps(other) for other in _others(scheduler, me)):
                scheduler.sleep(me, 1, world_timer=True)
    with suppress(Halt):
        for _ in range(_MOST_ROUNDS):  # A pool's worker goes on to the next item in its queue.
            for loop in list(loops):
                _cancel_timers(loop, scheduler)
            for other in _others(scheduler, me):
                if other.thing != id(scheduler) and _must_end(other, loops):  # It may only be giving way.
                    scheduler.interrupt(other, RunOver())
            if not scheduler.has_work(by_ns=scheduler.now_ns):
                break
            scheduler.give_way(me)
    for other in _others(scheduler, me):
        if other.origin == "started":
            other.timed = False
            stack = stack_of(other.ident)
            if other.state == "outside" and runs_users_code(stack) and not any(map(is_ours, stack[:3])):
                raise_in_thread(other.ident, RunOver)


def _others(scheduler: Scheduler, me: SimThread) -> list[SimThread]:
    with scheduler.mutex:
        return [other for other in scheduler.sim_threads.values() if other not in (me, scheduler.owner)]


def _sleeps(sim_thread: SimThread) -> bool:
    return sim_thread.state == "waiting" and not sim_thread.thing


def _must_end(sim_thread: SimThread, loops: Iterable[Any]) -> bool:
    """A daemon that waits for something with a timeout is spared. It waits on, and only loses the timeout."""
    if sim_thread.origin == "poller" or sim_thread.state != "waiting":
        return False
    if _sleeps(sim_thread) or any(frame.f_code is POOL_ITEM for frame in stack_of(sim_thread.ident)):
        return True
    if sim_thread.origin != "started" or not sim_thread.timed or sim_thread.thing in map(id, list(loops)):
        return False
    return not any(thread.daemon for thread in threading.enumerate() if thread.ident == sim_thread.ident)


def _cancel_timers(loop: Any, scheduler: Scheduler) -> None:
    for timer in list(loop._scheduled):
        if not timer.cancelled() and timer._context.get(started_by) is scheduler.owner:
            sleeper = next(iter(timer._args), None)
            timer.cancel()
            if isinstance(sleeper, asyncio.Future):
                loop.call_soon_threadsafe(sleeper.cancel)
