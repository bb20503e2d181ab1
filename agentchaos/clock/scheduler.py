"""Runs the threads of a run one at a time, and moves time only when all of them are waiting.

One thread holds the baton. When it waits, the baton goes to a ready thread, or time jumps to the
earliest timer. So three parallel 60 s waits take 60 s, and a seed gives the same order on every run.
"""

import heapq
import itertools
import math
import random
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple, Protocol

from agentchaos.clock import realtime
from agentchaos.clock.real_work import RealWork
from agentchaos.clock.sim_thread import Halt as Halt
from agentchaos.clock.sim_thread import SimThread
from agentchaos.clock.tolerances import ROUNDING_NS, SPIN_RESET_NS, SPIN_STEPS

Cause = Literal["time", "watchdog", "real-time", "harness"]
_Test = Callable[[], object] | None


class ClockListener(Protocol):
    """Whoever keeps the record of the run."""

    def progress(self) -> object:
        """It changes whenever the agent gets something done."""

    def halt(self, cause: Cause, detail: str) -> None: ...

    def note_real_time(self, beside: str, outrun: bool) -> None:
        """A timer is about to fire beside real work: at real speed, or else sooner, so that it `outrun`s the work."""


class _Timer(NamedTuple):
    due_ns: int
    lot: float
    ticket: int
    sim_thread: SimThread
    world_timer: bool


class Alarm(NamedTuple):
    """It interrupts whatever wait the run's first thread is in when it is due."""

    due_ns: int
    ring: Callable[[], None]


class Scheduler:
    def __init__(
        self, listener: ClockListener, real: RealWork, *, start_ns: int, max_seconds: float, seed: int
    ) -> None:
        self.listener, self.real, self.max_seconds = listener, real, max_seconds
        self.now_ns = start_ns
        self.owner = SimThread("running")
        self.owner.claim()
        self.current: SimThread | None = self.owner
        self.sim_threads = {self.owner.ident: self.owner}
        self.waiters: dict[int, dict[SimThread, None]] = {}
        self.outside: set[SimThread] = real.outside  # type: ignore[assignment]
        self.alarm: Alarm | None = None
        self.switches = 0
        self.halted = ""
        self.settling = self.closed = False
        self.mutex = realtime.Mutex()
        self.on_idle: Callable[[], None] = lambda: None
        self.before_jump: Callable[[int], None] = lambda due_ns: None
        self._polls: dict[SimThread, Callable[[], object]] = {}
        self._ready: deque[SimThread] = deque()
        self._timers: list[_Timer] = []
        self._tickets = itertools.count(1)
        self._draw: Callable[[], float] = random.Random(f"{seed}/threads").random if seed else lambda: 0.0
        self._idle_since = 0.0
        self._spins, self._spin_progress = 0, listener.progress()

    def due_after(self, seconds: float) -> int:
        """A wait, however short, moves time: code that waits for what is left of a timeout relies on that."""
        if seconds <= 0:
            return self.now_ns // 1000 * 1000
        exact_ns = self.now_ns + math.ceil(min(seconds, 1e9) * 1e9)
        rounded_ns = -((ROUNDING_NS - exact_ns) // 1000) * 1000
        return rounded_ns if rounded_ns > self.now_ns else exact_ns

    def read_ns(self) -> int:
        """Time stands still while code runs, except for code that waits by spinning."""
        self._spins += 1
        if self._spins > SPIN_STEPS[-1][0]:
            if (progress := self.listener.progress()) != self._spin_progress:
                self._spins, self._spin_progress = 0, progress
            with self.mutex:
                self.now_ns += next((step_ns for spins, step_ns in SPIN_STEPS if self._spins > spins), 0)
        return self.now_ns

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

        `poll` is an event loop's test for readiness. `unless` is a last look under the mutex,
        so that a thread without the baton cannot wake us too early.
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
            self._require(sim_thread.state != "finished", "a finished thread never waits")
            if seconds and self.current is sim_thread and self._absorbs(seconds):
                return False
            self.read_ns()
            self._leave(sim_thread)
            sim_thread.timed = seconds is not None
            sim_thread.state, sim_thread.thing, sim_thread.ticket = "waiting", thing, next(self._tickets)
            if thing:
                self.waiters.setdefault(thing, {})[sim_thread] = None
            if poll is not None:
                self._polls[sim_thread] = poll
            if seconds is not None:
                timer = _Timer(self.due_after(seconds), self._draw(), sim_thread.ticket, sim_thread, world_timer)
                heapq.heappush(self._timers, timer)
                # A long timer may be a timeout around I/O that we cannot see; a short one is polling.
                if seconds >= 1 and not world_timer:
                    self.real.note_activity()
            self.dispatch()
        self.await_baton(sim_thread)
        return sim_thread.woken

    def sleep(self, sim_thread: SimThread, seconds: float, world_timer: bool) -> bool:
        """True if the end of the run cut it short."""
        due_ns = self.due_after(seconds)
        alone = self.current is sim_thread and len(self.sim_threads) == 1 and not (self.real.is_holding() or self.alarm)
        if alone and world_timer and due_ns <= self.max_seconds * 1e9:
            self._jump(due_ns)
            self.switches += 1
            return False
        return self.wait(sim_thread, 0, seconds, world_timer=world_timer)

    def give_way(self, sim_thread: SimThread) -> None:
        """Let the others run, if any is due, so that a busy event loop cannot starve them."""
        if len(self.sim_threads) > 1 and self.has_work(by_ns=self.now_ns):
            self.wait(sim_thread, id(self), 0, world_timer=True)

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
        if halt := sim_thread.must_halt:
            sim_thread.must_halt = None
            raise halt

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
            self.real.note_activity()
            self.dispatch()

    @contextmanager
    def real_wait(self, sim_thread: SimThread) -> Iterator[None]:
        """Block for real, without the baton."""
        self.step_outside(sim_thread)
        try:
            yield
        finally:
            self.join(sim_thread)

    def has_work(self, by_ns: float = math.inf) -> bool:
        """Whether some thread is ready, or has a timer that is due by then."""
        with self.mutex:
            while self._timers and self._timers[0].ticket != self._timers[0].sim_thread.ticket:
                heapq.heappop(self._timers)
            return bool(self._ready or (self._timers and self._timers[0].due_ns <= by_ns))

    def dispatch(self) -> None:
        """Hand a free baton on, moving time if that is needed and allowed. The caller holds the mutex."""
        if self.current is not None:
            return
        if not self._ready:
            self._advance()
        elif self.has_work() and self._timers and self._timers[0].due_ns + ROUNDING_NS < self.now_ns:
            self.make_ready(self._timers[0].sim_thread, woken=False)  # Spinning has moved time past it.
        if self._ready and self.current is None:
            self.current = sim_thread = self._ready[turn := int(self._draw() * len(self._ready))]
            del self._ready[turn]
            self._require(sim_thread.state == "ready", "only a ready thread gets the baton")
            self._require(sim_thread not in self.outside, "a thread is in one state at a time")
            self._require(sim_thread.gate.locked(), "a thread gets the baton once")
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
                self.listener.halt(cause, detail)
            self.interrupt(self.owner, Halt(self.halted))

    def interrupt(self, sim_thread: SimThread, halt: Halt) -> None:
        """Make a thread's wait raise, if it is in one."""
        with self.mutex:
            if sim_thread.state == "waiting":
                sim_thread.must_halt = halt
                self.make_ready(sim_thread, woken=False)
                self.dispatch()

    def close(self) -> None:
        """Set every thread free. Each finishes its wait on the real clock."""
        with self.mutex:
            self.closed = True
            parked = {s for s in self.sim_threads.values() if s.state in ("waiting", "ready")}
            for collection in (self.sim_threads, self.waiters, self._polls, self._ready, self._timers):
                collection.clear()
            for sim_thread in parked:
                sim_thread.state, sim_thread.woken = "outside", True
                realtime.release(sim_thread.gate)

    def _absorbs(self, seconds: float) -> bool:
        """Whether a float's error is left of a timeout depends on the machine's uptime, so it must not cost a turn."""
        step_ns = math.ceil(min(seconds, 1) * 1e9)
        if self.now_ns % 1000 + step_ns >= ROUNDING_NS:
            return False
        self.now_ns += step_ns
        return True

    def _advance(self) -> None:
        for sim_thread, poll in list(self._polls.items()):
            if poll():
                self.real.note_activity()
                self.make_ready(sim_thread, woken=True)
        if self._ready or not self.has_work():
            return
        timer, fuse_ns = self._timers[0], int(self.max_seconds * 1e9)
        blows_fuse = timer.due_ns > fuse_ns
        # The fuse must not blow on a wait of ours while real I/O may yet move the run on.
        if self._must_linger(timer.due_ns, is_timeout=blows_fuse or not timer.world_timer):
            return
        self._jump(min(timer.due_ns, fuse_ns))
        if blows_fuse:
            self.halt("time", f"was still waiting after {self.max_seconds:,.0f} simulated seconds")
        elif timer.ticket == timer.sim_thread.ticket:  # The collector may have run a callback that woke it.
            self.make_ready(timer.sim_thread, woken=False)

    def _must_linger(self, due_ns: int, is_timeout: bool) -> bool:
        if self.settling or due_ns <= self.now_ns:
            return False
        beside = self.real.what_is_open() if is_timeout else ""
        if not (beside or self.real.is_holding()):
            return False
        idle_seconds = realtime.monotonic() - self._idle_since if self._idle_since else 0.0
        seconds = (due_ns - self.now_ns) / 1e9
        if self.real.holds_back(idle_seconds=idle_seconds, seconds=seconds, is_timeout=is_timeout):
            return True
        if beside:
            self.listener.note_real_time(beside, idle_seconds < seconds)
        return False

    def _jump(self, due_ns: int) -> None:
        if due_ns - self.now_ns >= SPIN_RESET_NS:
            self._spins = 0
            self.before_jump(due_ns)
        self.now_ns = max(self.now_ns, due_ns)

    def _require(self, holds: bool, invariant: str) -> None:
        """Not `assert`: that would reach the agent as one more failure to survive, and be blamed on it."""
        if not holds:
            self.halt("harness", f"the clock broke its rule that {invariant}")

    def _leave(self, sim_thread: SimThread) -> None:
        """Take a thread out of whatever state it is in."""
        if self.current is sim_thread:
            self.current = None
        elif sim_thread.state == "waiting":
            sim_thread.ticket = 0
            self._polls.pop(sim_thread, None)
            self.real.connections.discard(sim_thread)
            if waiting := self.waiters.get(sim_thread.thing):
                waiting.pop(sim_thread, None)
                if not waiting:
                    del self.waiters[sim_thread.thing]
        elif sim_thread in self.outside:
            self.outside.remove(sim_thread)
            if not self.outside:
                self.real.release()
        elif sim_thread.state == "ready" and sim_thread in self._ready:
            self._ready.remove(sim_thread)
