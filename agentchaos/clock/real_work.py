"""What goes on in real time beside a run, and so how long simulated time must stand still.

Real I/O is not idleness. While any is open, the agent's own timers run at real speed, until `patience`
seconds pass in silence. The world's timers are never timeouts, so they jump at once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentchaos.clock import realtime


class RealWork:
    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.outside: set[object] = set()
        """Threads of the run that are blocked for real."""
        self.connections: set[object] = set()
        """Threads whose event loop watches real files or sockets."""
        self.subprocesses: list[Any] = []
        self.jobs: set[object] = set()
        """Work in another process whose end somebody awaits. It is never given up on."""
        self.expected: dict[int, float] = {}
        """Older threads that were handed work, each with the moment until which all time waits for it."""
        self.pollers: dict[int, float] = {}
        """Older threads that will wake by themselves, each with the moment until which the agent's timers wait."""
        self._held_until = self._active_at = 0.0

    def note_activity(self) -> None:
        self._active_at = realtime.monotonic()

    def hold(self, seconds: float) -> None:
        """Let no timer run faster than real time for so long, not even the world's."""
        self._held_until = max(self._held_until, realtime.monotonic() + seconds)

    def release(self) -> None:
        self._held_until = 0.0

    @contextmanager
    def job(self) -> Iterator[None]:
        self.jobs.add(token := object())
        try:
            yield
        finally:
            self.jobs.discard(token)

    def is_holding(self) -> bool:
        return bool(self._held_until or self.expected)

    def what_is_open(self) -> str:
        if self.subprocesses:
            self.subprocesses = [child for child in self.subprocesses if child.returncode is None]
        if self.jobs or self.subprocesses:
            return "another process"
        if self.outside:
            return "a blocked thread"
        if self.connections:
            return "an open connection"
        now = realtime.monotonic()
        return "an older thread" if any(now < until for until in list(self.pollers.values())) else ""

    def holds_back(self, *, idle_seconds: float, seconds: float, is_timeout: bool) -> bool:
        """Whether a timer that is `seconds` away must wait, now that all threads have waited for `idle_seconds`."""
        now = realtime.monotonic()
        for ident, until in list(self.expected.items()):
            if now < until:
                return True
            self.expected.pop(ident, None)
        if now >= self._held_until:
            self.release()
        if idle_seconds >= seconds:
            return False
        if self._held_until or not is_timeout:
            return bool(self._held_until)
        if self.jobs or any(now < until for until in list(self.pollers.values())):
            return True
        return bool(self.outside or self.connections or self.subprocesses) and now < self._active_at + self.patience
