"""Sleeps, locks, queues and threads, rerouted through the scheduler.

Each replacement also works with no scheduler, because an object made during a run may keep one.
"""

import os
import queue
import threading
from _thread import get_ident
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

from agentchaos.clock import realtime
from agentchaos.clock.older_threads import OlderThreads
from agentchaos.clock.patches import Patches
from agentchaos.clock.scheduler import Scheduler
from agentchaos.clock.sim_thread import RunOver, SimThread

_scheduler: Scheduler | None = None
_older: OlderThreads | None = None
_threads: WeakKeyDictionary[threading.Thread, SimThread] = WeakKeyDictionary()
_unmanaged: set[int] = set()
started_by: ContextVar[object] = ContextVar("agentchaos_run", default=None)
"""The run whose work this is. An event loop hands it on to the tasks and timers that the work makes."""

_start, _join = threading.Thread.start, threading.Thread.join
_delete = vars(threading.Thread)["_delete"]
_condition_wait = threading.Condition.wait
_shutdown = ThreadPoolExecutor.shutdown


def install(patches: Patches, scheduler: Scheduler) -> None:
    global _scheduler, _older
    _scheduler, _older = scheduler, OlderThreads(scheduler)
    started_by.set(scheduler.owner)
    patches.callback(_uninstall)
    patches.builtin(realtime.TIME["sleep"], sleep)
    patches.builtin_methods(realtime.Lock, **_lock_methods(realtime.acquire, realtime.release))
    patches.builtin_methods(realtime.RLock, **_lock_methods(realtime.acquire_reentrant, realtime.release_reentrant))
    patches.builtin_methods(queue.SimpleQueue, get=_get, put=_put, put_nowait=_put)
    patches.attribute(threading.Thread, "start", _start_thread)
    patches.attribute(threading.Thread, "join", _join_thread)
    patches.attribute(threading.Thread, "_delete", _end_thread)
    patches.attribute(threading.Condition, "wait", _wait_for_condition)
    patches.attribute(ThreadPoolExecutor, "shutdown", _shut_down_pool)
    _older.find(waiting_in=_block.__code__)


def _uninstall() -> None:
    global _scheduler, _older
    _scheduler = _older = None


def _leave_after_fork() -> None:
    """A process that the agent forks has none of the run's other threads, and lives in real time."""
    if _scheduler is not None:
        _scheduler.sim_threads.clear()
        _uninstall()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_after_fork)


def managed(*, has_work: bool = True) -> tuple[Scheduler, SimThread] | None:
    """The scheduler and the calling thread, if that is part of a run. An older thread that was invited joins here."""
    scheduler, older = _scheduler, _older
    if scheduler is None or older is None:
        return None
    ident = get_ident()
    if ident in older.invited:
        older.admit(ident, has_work)
    sim_thread = scheduler.sim_threads.get(ident)
    return None if sim_thread is None or ident in _unmanaged else (scheduler, sim_thread)


def sleep(seconds: float, world_timer: bool = False) -> None:
    if older := _older:
        older.invite_if_poller()
    run = managed()
    if run is None or not seconds >= 0:  # The real function refuses a negative number, and NaN.
        realtime.sleep(seconds)
    elif run[0].sleep(run[1], seconds, world_timer) and not world_timer:
        realtime.sleep(min(seconds, 1e9))


def _block(thing: Any, attempt: Callable[[float], bool], timeout: float | None) -> bool:
    """Repeat `attempt(0)` until it succeeds. Outside a run, `attempt(seconds)` does the real waiting."""
    deadline_ns, done = 0, False

    def try_now() -> bool:
        nonlocal done
        done = done or attempt(0)
        return done

    if timeout is not None and (older := _older):
        older.invite_if_poller()
    while run := managed(has_work=False):
        scheduler, sim_thread = run
        if timeout is not None:
            deadline_ns = deadline_ns or scheduler.due_after(timeout)
            timeout = max(0, deadline_ns - scheduler.now_ns) / 1e9
        woken = scheduler.wait(sim_thread, id(thing), timeout, unless=try_now)
        if try_now() or not woken:
            return done
        if scheduler.closed and not sim_thread.timed:
            timeout = None  # The run took its timer along.
    with older.parked_on(thing) if (older := _older) else nullcontext():
        done = attempt(-1 if timeout is None else timeout)
        managed()
    return done


def _signal(thing: Any) -> None:
    """Wake a thread of the run that waits for `thing`."""
    scheduler = _scheduler
    if scheduler is None:
        return
    if id(thing) in scheduler.waiters or scheduler.outside or get_ident() not in scheduler.sim_threads:
        scheduler.wake(id(thing))


def announce(thing: Any) -> None:
    """Call it before `thing` is made available, so that an older thread cannot take it unnoticed."""
    if (older := _older) and id(thing) in older.parked:
        older.expect(thing)


def _lock_methods(real_acquire: Any, real_release: Any) -> dict[str, Any]:
    def acquire(lock: Any, blocking: bool = True, timeout: float = -1) -> bool:
        if (older := _older) and older.invited:
            managed()
        if real_acquire(lock, False):
            return True
        if not blocking or timeout == 0:
            return False
        return _block(lock, lambda wait: real_acquire(lock, True, wait), None if timeout < 0 else timeout)

    def release(lock: Any, *_: object) -> None:
        announce(lock)
        real_release(lock)
        _signal(lock)

    return {"acquire": acquire, "__enter__": acquire, "release": release, "__exit__": release}


def _get(line: Any, block: bool = True, timeout: float | None = None) -> Any:
    taken = []
    if older := _older:
        older.invite_if_fed(line)
    managed(has_work=False)
    if block and timeout is not None and timeout < 0:
        raise ValueError("'timeout' must be a non-negative number")

    def attempt(wait: float) -> bool:
        with suppress(queue.Empty):
            taken.append(realtime.queue_get(line, wait != 0, None if wait < 0 else wait))
        return bool(taken)

    if attempt(0) or (block and _block(line, attempt, timeout)):
        return taken[0]
    raise queue.Empty


def _put(line: Any, item: Any, block: bool = True, timeout: float | None = None) -> None:
    older = _older
    with older.handing_over(line) if older and (id(line) in older.parked or id(line) in older.pools) else nullcontext():
        realtime.queue_put(line, item)
    _signal(line)


def _wait_for_condition(condition: Any, timeout: float | None = None) -> bool:
    _signal(condition._lock)  # An RLock is about to be released in C, where we cannot see it.
    return _condition_wait(condition, timeout)


@contextmanager
def _keeping_the_baton() -> Iterator[None]:
    """Wait for real, for the microseconds in which the interpreter starts or ends a thread."""
    _unmanaged.add(get_ident())
    try:
        yield
    finally:
        _unmanaged.discard(get_ident())


def _start_thread(thread: Any) -> None:
    """The new thread runs at the starter's next wait, so a kill can come before a background write."""
    run = managed()
    if run is None or thread.ident is not None:
        return _start(thread)
    scheduler, sim_thread, work = run[0], SimThread("outside"), thread.run

    def work_in_turn() -> None:
        del thread.run
        sim_thread.claim()
        started_by.set(scheduler.owner)
        scheduler.await_baton(sim_thread)
        with suppress(RunOver):
            work()

    thread.run, _threads[thread] = work_in_turn, sim_thread
    with _keeping_the_baton():
        _start(thread)
    return scheduler.enlist(sim_thread, int(thread.ident or 0))


def _end_thread(thread: threading.Thread) -> None:
    """The last thing that any thread does, whichever run started it."""
    if older := _older:
        older.forget(get_ident())
    if run := managed():
        run[0].finish(run[1])
    _delete(thread)


class _ThreadsByName(set[threading.Thread]):
    def __iter__(self) -> Iterator[threading.Thread]:
        return iter(sorted(super().__iter__(), key=lambda thread: thread.name))


def _shut_down_pool(pool: Any, wait: bool = True, *, cancel_futures: bool = False) -> None:
    """A pool joins a set of threads, whose order would depend on their addresses, and so would the seed's draws."""
    pool._threads = _ThreadsByName(pool._threads)
    _shutdown(pool, wait, cancel_futures=cancel_futures)


def _join_thread(thread: threading.Thread, timeout: float | None = None) -> None:
    run = managed()
    if run is None or not thread.is_alive() or thread is threading.current_thread():
        return _join(thread, timeout)
    scheduler, sim_thread = run
    other = _threads.get(thread)
    if other and other.state != "finished":
        other = scheduler.sim_threads.get(thread.ident or 0)
    if other and not scheduler.wait(sim_thread, id(other), timeout, unless=lambda: other.state == "finished"):
        return None
    with nullcontext() if other else scheduler.real_wait(sim_thread), _keeping_the_baton():
        return _join(thread, timeout)
