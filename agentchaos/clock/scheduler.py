"""Runs the threads of a run one at a time, and moves time only when all of them are waiting.

One thread holds the baton. When it waits, the baton goes to the next ready thread, or time jumps to
the earliest timer. So three parallel 60 s waits take 60 s, and the order is the same on every run.

Real I/O is not idleness. While any is open, the agent's own timers run at real speed, until
PATIENCE_SECONDS pass in silence. The world's timers are never timeouts, so they jump at once.
"""

import heapq
import itertools
from _thread import get_ident, get_native_id
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from agentchaos.clock import realtime

PATIENCE_SECONDS = 10.0
HOLD_SECONDS = 1.0
"""How long all time stands still for a thread that may be about to come back, say from an fsync."""

Cause = Literal["fuse", "time", "watchdog", "harness"]
_Test = Callable[[], object] | None


class Halt(BaseException):
    """Ends a runaway. Not an Exception, which SDKs and frameworks would catch and retry."""


class SimThread:
    """A thread of the run."""

    __slots__ = ("gate", "ident", "must_halt", "native_id", "state", "thing", "ticket", "woken")

    def __init__(self, state: Literal["running", "ready", "waiting", "outside", "finished"]) -> None:
        self.state = state
        self.gate = realtime.closed_gate()
        self.ident = self.native_id = self.thing = self.ticket = 0
        self.woken = self.must_halt = False

    def claim(self) -> None:
        """Make it the calling thread's."""
        self.ident, self.native_id = get_ident(), get_native_id()


class _Timer(NamedTuple):
    due_ns: int
    ticket: int
    sim_thread: SimThread
    patience: float


class Alarm(NamedTuple):
    """It interrupts whatever wait the run's first thread is in when it is due."""

    due_ns: int
    ring: Callable[[], None]


class Scheduler:
    def __init__(self, *, start_ns: int, max_seconds: float, on_halt: Callable[[Cause, str], None]) -> None:
        self.now_ns = start_ns
        self.owner = SimThread("running")
        self.owner.claim()
        self.current: SimThread | None = self.owner
        self.sim_threads = {self.owner.ident: self.owner}
        self.waiters: dict[int, dict[SimThread, None]] = {}
        self.polls: dict[SimThread, Callable[[], object]] = {}
        """Event loops that wait for real files or sockets, each with a test for readiness."""
        self.subprocesses: list[Any] = []
        self.outside: set[SimThread] = set()
        self.alarm: Alarm | None = None
        self.switches = 0
        self.halted = ""
        self.settling = self.closed = False
        self.hold_until = 0.0
        self.mutex = realtime.Mutex()
        self.on_idle: Callable[[], None] = lambda: None
        self.max_seconds, self._on_halt = max_seconds, on_halt
        self._ready: deque[SimThread] = deque()
        self._timers: list[_Timer] = []
        self._tickets = itertools.count(1)
        self._idle_since = self._active_at = 0.0

    def wait(
        self,
        sim_thread: SimThread,
        thing: int,
        seconds: float | None,
        *,
        world_timer: bool = False,
        poll: _Test = None,
        unless: _Test = None,
    ) -> bool:
        """Block until `wake(thing)` or a true `poll()` (True), or for `seconds` (False).

        `unless` is a last look under the mutex, so that a thread without the baton cannot wake us too early.
        """
        while (alarm := self.alarm) and sim_thread is self.owner:
            left = max(0, alarm.due_ns - self.now_ns) / 1e9
            if seconds is not None and seconds < left:
                break
            if self._wait(sim_thread, thing, left, world_timer, poll, unless):
                return True
            self.alarm, seconds = None, None if seconds is None else seconds - left
            alarm.ring()
        return self._wait(sim_thread, thing, seconds, world_timer, poll, unless)

    def _wait(
        self, sim_thread: SimThread, thing: int, seconds: float | None, world_timer: bool, poll: _Test, unless: _Test
    ) -> bool:
        with self.mutex:
            if self.closed or (unless is not None and unless()):
                return True
            self._leave(sim_thread)
            sim_thread.state, sim_thread.thing, sim_thread.ticket = "waiting", thing, next(self._tickets)
            if thing:
                self.waiters.setdefault(thing, {})[sim_thread] = None
            if poll is not None:
                self.polls[sim_thread] = poll
            if seconds is not None:
                due = self.now_ns + round(min(seconds, 1e9) * 1e6) * 1000
                heapq.heappush(self._timers, _Timer(due, sim_thread.ticket, sim_thread, 0 if world_timer else seconds))
                # A long timer may be a timeout around I/O that we cannot see; a short one is polling.
                if seconds >= 1 and not world_timer:
                    self.note_activity()
            self.dispatch()
        self.await_baton(sim_thread)
        return sim_thread.woken

    def sleep(self, sim_thread: SimThread, seconds: float, world_timer: bool) -> bool:
        """True if the end of the run cut it short."""
        due = self.now_ns + round(min(seconds, 1e9) * 1e6) * 1000
        alone = self.current is sim_thread and len(self.sim_threads) == 1 and not (self.hold_until or self.alarm)
        if alone and world_timer and due <= self.max_seconds * 1e9:
            self.now_ns, self.switches = due, self.switches + 1
            return False
        return self.wait(sim_thread, 0, seconds, world_timer=world_timer)

    def give_way(self, sim_thread: SimThread) -> None:
        """Let the others run, if any is due, so that a busy event loop cannot starve them."""
        if self._ready or any(timer.due_ns <= self.now_ns for timer in self._timers[:1]):
            self.wait(sim_thread, 0, 0, world_timer=True)

    def wake(self, thing: int) -> None:
        """Make the longest waiter for `thing` ready. Any thread may call this."""
        with self.mutex:
            if waiting := self.waiters.get(thing):
                self.make_ready(next(iter(waiting)), woken=True)
                self.dispatch()

    def make_ready(self, sim_thread: SimThread, *, woken: bool) -> None:
        self._leave(sim_thread)
        sim_thread.state, sim_thread.woken = "ready", woken
        self._ready.append(sim_thread)

    def await_baton(self, sim_thread: SimThread) -> None:
        try:
            realtime.acquire(sim_thread.gate)
        except BaseException:  # Ctrl-C: the thread unwinds without the baton.
            sim_thread.gate = realtime.closed_gate()
            self.step_outside(sim_thread)
            raise
        if sim_thread.must_halt:
            sim_thread.must_halt = False
            raise Halt(self.halted)

    def enlist(self, sim_thread: SimThread, ident: int) -> None:
        """Queue a thread for the baton."""
        with self.mutex:
            if self.closed:
                realtime.release(sim_thread.gate)
            else:
                self.sim_threads[ident] = sim_thread
                self.make_ready(sim_thread, woken=True)
                self.dispatch()

    def join(self, sim_thread: SimThread) -> None:
        """Queue the calling thread, and wait for its turn."""
        sim_thread.claim()
        self.enlist(sim_thread, sim_thread.ident)
        self.await_baton(sim_thread)

    def finish(self, sim_thread: SimThread) -> None:
        with self.mutex:
            self.sim_threads.pop(sim_thread.ident, None)
            for joiner in list(self.waiters.get(id(sim_thread), ())):
                self.make_ready(joiner, woken=True)
            self._leave(sim_thread)
            sim_thread.state = "finished"
            self.dispatch()

    def step_outside(self, sim_thread: SimThread) -> None:
        """Let the others run while this thread is blocked for real. It rejoins at its next wait."""
        with self.mutex:
            self._leave(sim_thread)
            sim_thread.state = "outside"
            self.outside.add(sim_thread)
            self.note_activity()
            self.dispatch()

    @contextmanager
    def real_wait(self, sim_thread: SimThread) -> Iterator[None]:
        """Block for real, without the baton."""
        self.step_outside(sim_thread)
        try:
            yield
        finally:
            self.join(sim_thread)

    def note_activity(self) -> None:
        self._active_at = realtime.monotonic()

    def has_real_io(self) -> bool:
        if self.subprocesses:
            self.subprocesses = [child for child in self.subprocesses if child.returncode is None]
        return bool(self.outside or self.polls or self.subprocesses)

    def has_work(self) -> bool:
        """Whether some thread is ready, or has a timer."""
        with self.mutex:
            while self._timers and self._timers[0].ticket != self._timers[0].sim_thread.ticket:
                heapq.heappop(self._timers)
            return bool(self._ready or self._timers)

    def dispatch(self) -> None:
        """Hand a free baton on, moving time if that is needed and allowed. The caller holds the mutex."""
        if self.current is not None:
            return
        if not self._ready:
            self._advance()
        if self._ready and self.current is None:
            self.current = sim_thread = self._ready.popleft()
            sim_thread.state = "running"
            self.switches += 1
            self._idle_since = 0.0
            realtime.release(sim_thread.gate)
        elif not self._idle_since:
            self._idle_since = realtime.monotonic()
            self.on_idle()

    def halt(self, cause: Cause, detail: str) -> None:
        """Record why the run must end, and raise Halt in the thread that began it if that is waiting."""
        with self.mutex:
            if not self.halted:
                self.halted = detail
                self._on_halt(cause, detail)
            if self.owner.state == "waiting":
                self.owner.must_halt = True
                self.make_ready(self.owner, woken=False)
                self.dispatch()

    def close(self) -> None:
        """Set every thread free. Each finishes its wait on the real clock."""
        with self.mutex:
            self.closed = True
            parked = {s for s in self.sim_threads.values() if s.state in ("waiting", "ready")}
            for collection in (self.sim_threads, self.waiters, self.polls, self._ready, self._timers):
                collection.clear()
            for sim_thread in parked:
                sim_thread.state, sim_thread.woken = "outside", True
                realtime.release(sim_thread.gate)

    def _advance(self) -> None:
        for sim_thread, poll in list(self.polls.items()):
            if poll():
                self.note_activity()
                self.make_ready(sim_thread, woken=True)
        if self._ready or not self.has_work() or self._must_linger(self._timers[0]):
            return
        timer = self._timers[0]
        if timer.due_ns > self.max_seconds * 1e9:
            self.now_ns = max(self.now_ns, int(self.max_seconds * 1e9))
            self.halt("time", f"was still waiting after {self.max_seconds:,.0f} simulated seconds")
        else:
            self.now_ns = max(self.now_ns, timer.due_ns)
            self.make_ready(timer.sim_thread, woken=False)

    def _must_linger(self, timer: _Timer) -> bool:
        # The fuse must not blow on a wait of ours while real I/O may yet move the run on.
        patience = PATIENCE_SECONDS if timer.due_ns > self.max_seconds * 1e9 else timer.patience
        if self.settling or not (self.hold_until or (patience and self.has_real_io())):
            return False
        now = realtime.monotonic()
        if now < self.hold_until:
            return True
        self.hold_until = 0.0
        waited = now - (self._idle_since or now)
        return self.has_real_io() and waited < patience and now < self._active_at + PATIENCE_SECONDS

    def _leave(self, sim_thread: SimThread) -> None:
        """Take a thread out of whatever state it is in."""
        if self.current is sim_thread:
            self.current = None
        elif sim_thread.state == "waiting":
            sim_thread.ticket = 0
            self.polls.pop(sim_thread, None)
            if waiting := self.waiters.get(sim_thread.thing):
                waiting.pop(sim_thread, None)
                if not waiting:
                    del self.waiters[sim_thread.thing]
        elif sim_thread in self.outside:
            self.outside.remove(sim_thread)
            if not self.outside:
                self.hold_until = 0.0
        elif sim_thread.state == "ready" and sim_thread in self._ready:
            self._ready.remove(sim_thread)
