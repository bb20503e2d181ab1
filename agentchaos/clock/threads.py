"""Sleeps, locks, queues and threads, rerouted through the scheduler.

Each replacement also works with no scheduler, because an object made during a run may keep one.
"""

import os
import queue
import subprocess
import sys
import threading
from _thread import get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any
from weakref import WeakKeyDictionary

from agentchaos.clock import realtime
from agentchaos.clock.patches import Patches
from agentchaos.clock.scheduler import HOLD_SECONDS, Scheduler, SimThread

_FILE_LOCK_PAUSE_SECONDS = 0.02
_scheduler: Scheduler | None = None
# Threads older than the run (a module-level pool, AnyIO's workers) join it when they are handed work.
_parked: dict[int, set[int]] = {}
_invited: set[int] = set()
_threads: WeakKeyDictionary[threading.Thread, SimThread] = WeakKeyDictionary()
_unmanaged: set[int] = set()

_start, _join = threading.Thread.start, threading.Thread.join
_condition_wait = threading.Condition.wait


def install(patches: Patches, scheduler: Scheduler) -> None:
    global _scheduler
    _scheduler = scheduler
    patches.callback(_uninstall)
    _find_older_threads(scheduler)
    patches.builtin(realtime.TIME["sleep"], sleep)
    patches.builtin_methods(realtime.Lock, **_lock_methods(realtime.acquire, realtime.release))
    patches.builtin_methods(realtime.RLock, **_lock_methods(realtime.acquire_reentrant, realtime.release_reentrant))
    patches.builtin_methods(queue.SimpleQueue, get=_get, put=_put, put_nowait=_put)
    patches.attribute(threading.Thread, "start", _start_thread)
    patches.attribute(threading.Thread, "join", _join_thread)
    patches.attribute(threading.Condition, "wait", _wait_for_condition)
    patches.when_imported("fcntl", lambda fcntl: _install_file_locks(patches, fcntl))

    spawn = subprocess.Popen.__init__

    def spawn_and_watch(child: Any, *args: Any, **kwargs: Any) -> None:
        spawn(child, *args, **kwargs)
        scheduler.subprocesses.append(child)
        scheduler.note_activity()

    patches.attribute(subprocess.Popen, "__init__", spawn_and_watch)


def _uninstall() -> None:
    global _scheduler
    _scheduler = None
    _parked.clear()
    _invited.clear()


def _leave_after_fork() -> None:
    """A process that the agent forks has none of the run's other threads, and lives in real time."""
    if _scheduler is not None:
        _scheduler.sim_threads.clear()
        _uninstall()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_after_fork)


def managed() -> tuple[Scheduler, SimThread] | None:
    """The scheduler and the calling thread's strand, if this thread is part of a run."""
    scheduler = _scheduler
    if scheduler is None:
        return None
    ident = get_ident()
    if ident in _invited:
        _invited.discard(ident)
        scheduler.join(SimThread("outside"))
        scheduler.hold_until = 0.0
    sim_thread = scheduler.sim_threads.get(ident)
    return None if sim_thread is None or ident in _unmanaged else (scheduler, sim_thread)


def sleep(seconds: float, world_timer: bool = False) -> None:
    run = managed()
    if run is None or seconds < 0:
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

    while run := managed():
        scheduler, sim_thread = run
        if timeout is not None:
            deadline_ns = deadline_ns or scheduler.now_ns + round(timeout * 1e6) * 1000
            timeout = max(0, deadline_ns - scheduler.now_ns) / 1e9
        woken = scheduler.wait(sim_thread, id(thing), timeout, unless=try_now)
        if try_now() or not woken:
            return done
    done = attempt(-1 if timeout is None else timeout)
    managed()
    return done


def _signal(thing: Any) -> None:
    scheduler = _scheduler
    if scheduler is None:
        return
    if id(thing) in scheduler.waiters or scheduler.outside or get_ident() not in scheduler.sim_threads:
        scheduler.wake(id(thing))
    if _parked and (threads := _parked.get(id(thing), set()) - scheduler.sim_threads.keys()):
        _invited.update(threads)
        scheduler.hold_until = realtime.monotonic() + HOLD_SECONDS


def _find_older_threads(scheduler: Scheduler) -> None:
    leftovers = {thread.ident for thread in _threads if thread.is_alive()}
    for ident, frame in sys._current_frames().items():
        if frame.f_back is not None and frame.f_back.f_code is _block.__code__:
            frame = frame.f_back
        local = {"_block": "thing", "_worker": "work_queue", "wait": "waiter"}.get(frame.f_code.co_name)
        if local and local in frame.f_locals:
            _parked.setdefault(id(frame.f_locals[local]), set()).add(ident)
        elif ident in leftovers and frame.f_code is not sleep.__code__:
            # The last run has only just set it free, and it is on its way to its next wait.
            _invited.add(ident)
            scheduler.hold_until = realtime.monotonic() + HOLD_SECONDS


def _lock_methods(real_acquire: Any, real_release: Any) -> dict[str, Any]:
    def acquire(lock: Any, blocking: bool = True, timeout: float = -1) -> bool:
        if _invited:
            managed()
        if real_acquire(lock, False):
            return True
        if not blocking or timeout == 0:
            return False
        return _block(lock, lambda wait: real_acquire(lock, True, wait), None if timeout < 0 else timeout)

    def release(lock: Any, *_: object) -> None:
        real_release(lock)
        _signal(lock)

    return {"acquire": acquire, "__enter__": acquire, "release": release, "__exit__": release}


def _get(line: Any, block: bool = True, timeout: float | None = None) -> Any:
    taken = []
    if _invited:
        managed()

    def attempt(wait: float) -> bool:
        with suppress(queue.Empty):
            taken.append(realtime.queue_get(line, wait != 0, None if wait < 0 else wait))
        return bool(taken)

    if attempt(0) or (block and _block(line, attempt, timeout)):
        return taken[0]
    raise queue.Empty


def _put(line: Any, item: Any, block: bool = True, timeout: float | None = None) -> None:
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
        scheduler.await_baton(sim_thread)
        try:
            work()
        finally:
            if now := managed():  # It may end in a later run than the one that started it.
                now[0].finish(now[1])

    thread.run, _threads[thread] = work_in_turn, sim_thread
    with _keeping_the_baton():
        _start(thread)
    return scheduler.enlist(sim_thread, int(thread.ident or 0))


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


def _install_file_locks(patches: Patches, fcntl: Any) -> None:
    """Code that polls for another process's lock would use up its timeout before that process could let go."""

    def paced(take: Any) -> Any:
        def take_or_pause(*args: Any) -> Any:
            try:
                return take(*args)
            except (BlockingIOError, PermissionError):
                realtime.sleep(_FILE_LOCK_PAUSE_SECONDS)
                return take(*args)

        return take_or_pause

    for name in ("flock", "lockf"):
        patches.attribute(fcntl, name, paced(getattr(fcntl, name)))
