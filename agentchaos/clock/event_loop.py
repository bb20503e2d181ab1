"""Event loops and selectors, rerouted through the scheduler."""

import asyncio.selector_events
import select
import selectors
import sys
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from agentchaos.clock.patches import Patches
from agentchaos.clock.scheduler import Scheduler
from agentchaos.clock.threads import announce, managed, sleep

_TRIO_FOR_EVER = 86_400
"""What Trio waits for when it has no deadline."""


def install(patches: Patches, scheduler: Scheduler) -> WeakSet[Any]:
    """Returns the asyncio loops that take part in the run, which grow as it goes."""
    seen: WeakSet[Any] = WeakSet()

    def rerouted(real_select: Any) -> Any:
        def select_events(selector: Any, timeout: float | None = None) -> Any:
            run = managed()
            if run is None:
                return real_select(selector, timeout)
            sim_thread = run[1]
            loop: Any = asyncio._get_running_loop()
            if id(getattr(loop, "_selector", None)) != id(selector):
                return _select_for_real(lambda: real_select(selector, timeout), timeout, bool)
            seen.add(loop)
            # An event loop always watches one socket of its own, by which threads wake it.
            has_io = len(selector.get_map()) > 1
            if timeout is not None and timeout <= 0:
                if not loop._ready and loop._scheduled:
                    # A timer was set for less than a float can add to the time. Like any wait, it must move time.
                    scheduler.wait(sim_thread, id(loop), 1e-9, world_timer=True)
                scheduler.give_way(sim_thread)
                return real_select(selector, 0) if has_io else []
            if has_io:
                if events := real_select(selector, 0):
                    scheduler.real.note_activity()
                    return events
                scheduler.real.connections.add(sim_thread)
            scheduler.wait(
                sim_thread,
                id(loop),
                # A timer is due only once the loop's clock has passed it.
                None if timeout is None else max(timeout, 1e-6),
                world_timer=_next_timer_is_the_worlds(loop),
                poll=(lambda: real_select(selector, 0)) if has_io else None,
                unless=lambda: loop._ready,
            )
            scheduler.real.connections.discard(sim_thread)
            return real_select(selector, 0)

        return select_events

    for name in ("SelectSelector", "PollSelector", "EpollSelector", "KqueueSelector"):
        if kind := getattr(selectors, name, None):
            patches.attribute(kind, "select", rerouted(kind.select))

    select_files = select.select

    def select_in_turn(read: Any, write: Any, error: Any, timeout: float | None = None, /) -> Any:
        return _select_for_real(lambda: select_files(read, write, error, timeout), timeout, any)

    patches.attribute(select, "select", select_in_turn)

    loops: Any = asyncio.selector_events.BaseSelectorEventLoop
    nudge = loops._write_to_self

    def wake_loop(loop: Any) -> None:
        if loop._thread_id not in scheduler.sim_threads:
            announce(loop)
            nudge(loop)
        scheduler.wake(id(loop))

    patches.attribute(loops, "_write_to_self", wake_loop)
    # uvloop's timers and sockets are in C, past both the clock and the network block.
    patches.when_imported("uvloop", lambda uvloop: patches.attribute(uvloop, "Loop", asyncio.SelectorEventLoop))
    patches.when_imported("trio", lambda trio: _install_trio(patches, trio._core._run.TheIOManager))
    return seen


def _select_for_real(wait: Callable[[], Any], timeout: float | None, got_some: Callable[[Any], bool]) -> Any:
    run = managed()
    if run is None or (timeout is not None and timeout <= 0):
        return wait()
    scheduler, sim_thread = run
    due_ns = scheduler.due_after(timeout or 0)
    with scheduler.real_wait(sim_thread):
        events = wait()
    if timeout is not None and not got_some(events):  # The caller checks its deadline on our clock.
        sleep(max(0, due_ns - scheduler.now_ns) / 1e9 + 1e-6, world_timer=True)
    return events


def _install_trio(patches: Patches, manager: Any) -> None:
    real_get_events = manager.get_events

    def get_events(io: Any, timeout: float) -> Any:
        if (run := managed()) is None:
            return real_get_events(io, timeout)
        scheduler, sim_thread = run
        events = real_get_events(io, 0)

        def poll() -> Any:
            nonlocal events
            events = events or real_get_events(io, 0)  # Each is reported only once.
            return events

        if events or timeout <= 0:
            scheduler.give_way(sim_thread)
            return events
        # One task always waits at the socket by which threads wake the loop.
        if sum(count for name, count in _fields(io.statistics()) if name.startswith("tasks_waiting")) > 1:
            scheduler.real.connections.add(sim_thread)
        scheduler.wait(sim_thread, id(io), None if timeout >= _TRIO_FOR_EVER else timeout, poll=poll)
        return poll()

    patches.attribute(manager, "get_events", get_events)


def _fields(statistics: Any) -> list[tuple[str, Any]]:
    return [(field.name, getattr(statistics, field.name)) for field in statistics.__attrs_attrs__]


async def world_sleep(seconds: float) -> None:
    if asyncio._get_running_loop() is None and (trio := sys.modules.get("trio")):
        await trio.sleep(seconds)
        return
    loop = asyncio.get_running_loop()
    over: asyncio.Future[None] = loop.create_future()
    timer = loop.call_later(seconds, _end_world_sleep, over)
    try:
        await over
    finally:
        timer.cancel()


def _end_world_sleep(future: "asyncio.Future[None]") -> None:
    """The callback of the world's own asyncio timers, by which the selector knows them."""
    if not future.done():
        future.set_result(None)


def _next_timer_is_the_worlds(loop: Any) -> bool:
    return bool(loop._scheduled) and loop._scheduled[0]._callback is _end_world_sleep
