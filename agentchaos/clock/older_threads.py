"""Threads that are older than the run, such as a pool or an event loop that was started at import.

One joins the run when it is handed work, or when it is the user's own and wakes from a timed wait.
The others keep real time: they may be the test runner's, or a server that the test talks to.
"""

import asyncio
import threading
from _thread import get_ident
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from agentchaos.clock import originals, realtime
from agentchaos.clock.scheduler import Scheduler
from agentchaos.clock.sim_thread import Origin, SimThread
from agentchaos.clock.stacks import POOL_WORKER, is_ours, runs_users_code, stack_of
from agentchaos.clock.tolerances import GRACE_SECONDS, HOLD_SECONDS, OLDER_THREAD_SECONDS

_CONDITION_WAIT = threading.Condition.wait.__code__
_LOOP_TURN = vars(asyncio.BaseEventLoop)["_run_once"].__code__


class OlderThreads:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._real = scheduler, scheduler.real
        self.parked: dict[int, set[int]] = {}
        """For each lock, queue or event loop, the threads that wait for it in real time."""
        self.pools: dict[int, set[int]] = {}
        """For each pool's queue, its workers. One that is still at older work joins when it comes for more."""
        self._known: set[int] = set()
        self._fed: set[int] = set()
        self.invited: dict[int, Origin] = {}
        self._pollers: set[int] = set()
        self._handover: tuple[set[int], Any] | None = None

    def find(self, waiting_in: CodeType) -> None:
        """They began their waits before anything was patched, so only their stacks tell."""
        for thread in threading.enumerate():
            ident = thread.ident
            if ident is None or ident in self._scheduler.sim_threads or not (stack := stack_of(ident)):
                continue
            self._known.add(ident)
            thing, timed = _awaited(stack, waiting_in)
            if thing is not None:
                self.parked.setdefault(id(thing), set()).add(ident)
            if worker := next((frame for frame in stack if frame.f_code is POOL_WORKER), None):
                self.pools.setdefault(id(worker.f_locals["work_queue"]), set()).add(ident)
            elif timed and thread is not threading.main_thread() and runs_users_code(stack):
                self._pollers.add(ident)
                self._real.pollers[ident] = realtime.monotonic() + OLDER_THREAD_SECONDS

    def invite_if_poller(self) -> None:
        if self._pollers and (ident := get_ident()) in self._pollers:
            self.invited.setdefault(ident, "poller")

    def invite_if_fed(self, line: object) -> None:
        if id(line) in self._fed and (ident := get_ident()) in self._known:
            self.invited.setdefault(ident, "handed-work")

    def admit(self, ident: int, has_work: bool) -> None:
        """Make the calling thread one of the run, and wait for its turn."""
        sim_thread = SimThread("outside", self.invited.pop(ident))
        sim_thread.claim()
        with self._scheduler.mutex:
            self.forget(ident)
            self._scheduler.enlist(sim_thread, ident)
            if self._handover and ident in (takers := self._handover[0]):
                takers.remove(ident)
                if has_work or not takers:
                    realtime.release(self._handover[1])
                    self._handover = None
        self._scheduler.await_baton(sim_thread)

    def forget(self, ident: int) -> None:
        """It has joined the run, or it is ending and a new thread may get its number."""
        with self._scheduler.mutex:
            self._unpark(ident)
            self._known.discard(ident)
            self._pollers.discard(ident)
            self.invited.pop(ident, None)
            self._real.pollers.pop(ident, None)
            self._real.expected.pop(ident, None)

    @contextmanager
    def parked_on(self, thing: object) -> Iterator[None]:
        ident = get_ident()
        if ident not in self._known:
            yield
            return
        with self._scheduler.mutex:
            self.parked.setdefault(id(thing), set()).add(ident)
        try:
            yield
        finally:
            with self._scheduler.mutex:
                self._unpark(ident)

    def expect(self, thing: object) -> None:
        """Time stands still until those who wait for `thing` have come."""
        with self._scheduler.mutex:
            for ident in self._invite(thing):
                self._real.expected[ident] = realtime.monotonic() + HOLD_SECONDS
                self._unpark(ident)

    @contextmanager
    def handing_over(self, line: object) -> Iterator[None]:
        """Nobody can tell which waiter will get an item of a queue, so keep the baton until one has come with it."""
        with self._scheduler.mutex:
            takers, gate = self._invite(line), realtime.closed_gate()
            if takers:
                self._handover = set(takers), gate
            if get_ident() in self._scheduler.sim_threads:
                self._fed.add(id(line))
                if not takers:
                    self._await(self.pools.get(id(line), set()))
        yield
        if not takers:
            return
        if not realtime.acquire(gate, True, HOLD_SECONDS):
            with self._scheduler.mutex:  # It is at work, in real time until its next wait.
                self._await(takers)
                self.parked.pop(id(line), None)
        elif id(line) in self.parked:
            self._real.hold(GRACE_SECONDS)

    def _await(self, idents: set[int]) -> None:
        for ident in idents & self._known:
            self._real.pollers.setdefault(ident, realtime.monotonic() + self._real.patience)

    def _invite(self, thing: object) -> set[int]:
        """What older threads do among themselves is none of the run's business."""
        if get_ident() not in self._scheduler.sim_threads:
            return set()
        idents = set(self.parked.get(id(thing), ()))
        self.invited.update({ident: "poller" if ident in self._pollers else "handed-work" for ident in idents})
        return idents

    def _unpark(self, ident: int) -> None:
        for thing, idents in list(self.parked.items()):
            idents.discard(ident)
            if not idents:
                self.parked.pop(thing, None)


def _awaited(stack: list[FrameType], waiting_in: CodeType) -> tuple[object, bool]:
    """What a thread waits for, if that shows, and whether it will wake by itself."""
    for frame in stack:
        if frame.f_code is waiting_in:
            return frame.f_locals["thing"], frame.f_locals["timeout"] is not None
    top = next(frame for frame in stack if not is_ours(frame) or frame is stack[-1])
    if top.f_code is _CONDITION_WAIT:
        return top.f_locals.get("waiter"), top.f_locals["timeout"] is not None
    if top.f_code is POOL_WORKER:
        return top.f_locals["work_queue"], False
    if turn := next((frame for frame in stack if frame.f_code is _LOOP_TURN), None):
        return turn.f_locals["self"], False
    # These two wait in C, so the only sign of them is what the frame names.
    named = _named_in(top)
    lines = [value for value in named if type(value) is realtime.SimpleQueue]
    if lines and "get" in top.f_code.co_names:
        return lines[0], False
    return None, "sleep" in top.f_code.co_names or any(value is originals.TIME["sleep"] for value in named)


def _named_in(frame: FrameType) -> list[object]:
    names = {**frame.f_globals, **getattr(frame.f_locals.get("self"), "__dict__", {})}
    return [*frame.f_locals.values(), *(names.get(name) for name in frame.f_code.co_names)]
