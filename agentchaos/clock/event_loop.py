"""Event loops and selectors, rerouted through the scheduler."""

import asyncio.selector_events
import selectors
from typing import Any

from agentchaos.clock.patches import Patches
from agentchaos.clock.scheduler import Scheduler, SimThread
from agentchaos.clock.threads import managed, sleep


def install(patches: Patches, scheduler: Scheduler) -> None:
    def rerouted(real_select: Any) -> Any:
        def select(selector: Any, timeout: float | None = None) -> Any:
            run = managed()
            if run is None:
                return real_select(selector, timeout)
            sim_thread = run[1]
            loop: Any = asyncio._get_running_loop()
            if id(getattr(loop, "_selector", None)) != id(selector):
                return select_for_real(selector, sim_thread, timeout)
            # An event loop always watches one socket of its own, by which threads wake it.
            has_io = len(selector.get_map()) > 1
            if timeout is not None and timeout <= 0:
                scheduler.give_way(sim_thread)
                return real_select(selector, 0) if has_io else []
            if has_io and (events := real_select(selector, 0)):
                scheduler.note_activity()
                return events
            scheduler.wait(
                sim_thread,
                id(loop),
                # A timer is due only once the loop's clock has passed it.
                None if timeout is None else max(timeout, 1e-6),
                world_timer=_next_timer_is_the_worlds(loop),
                poll=(lambda: real_select(selector, 0)) if has_io else None,
                unless=lambda: loop._ready,
            )
            return real_select(selector, 0)

        def select_for_real(selector: Any, sim_thread: SimThread, timeout: float | None) -> Any:
            if timeout is not None and timeout <= 0:
                return real_select(selector, 0)
            began_ns = scheduler.now_ns
            with scheduler.real_wait(sim_thread):
                events = real_select(selector, timeout)
            if not events and timeout is not None:  # The caller checks its deadline on our clock.
                sleep(max(0, timeout - (scheduler.now_ns - began_ns) / 1e9) + 1e-6, world_timer=True)
            return events

        return select

    for name in ("SelectSelector", "PollSelector", "EpollSelector", "KqueueSelector"):
        if kind := getattr(selectors, name, None):
            patches.attribute(kind, "select", rerouted(kind.select))

    loops: Any = asyncio.selector_events.BaseSelectorEventLoop
    nudge = loops._write_to_self

    def wake_loop(loop: Any) -> None:
        if loop._thread_id not in scheduler.sim_threads:
            nudge(loop)
        scheduler.wake(id(loop))

    patches.attribute(loops, "_write_to_self", wake_loop)
    # uvloop's timers and sockets are in C, past both the clock and the network block.
    patches.when_imported("uvloop", lambda uvloop: patches.attribute(uvloop, "Loop", asyncio.SelectorEventLoop))


def end_world_sleep(future: "asyncio.Future[None]") -> None:
    """The callback of the world's own asyncio timers, by which the selector knows them."""
    if not future.done():
        future.set_result(None)


def _next_timer_is_the_worlds(loop: Any) -> bool:
    return bool(loop._scheduled) and loop._scheduled[0]._callback is end_world_sleep
