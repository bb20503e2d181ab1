"""The real clock and the real locks, still usable while the simulation has replaced them."""

import _thread
import queue
import sys
import time
from typing import Any

from agentchaos.clock.cpython import Builtin


def _builtin(name: str) -> Builtin:
    # freezegun may have rebound the module's attribute before we were first imported.
    frozen = sys.modules.get("freezegun.api")
    return Builtin(getattr(frozen, f"real_{name}", None) or getattr(time, name))


_NAMES = "sleep time time_ns monotonic monotonic_ns perf_counter perf_counter_ns gmtime localtime strftime"
TIME = {name: _builtin(name) for name in _NAMES.split()}
sleep = TIME["sleep"].real
monotonic = TIME["monotonic"].real
wall = TIME["time"].real

Lock: Any = _thread.LockType
RLock: Any = type(_thread.RLock())
acquire, release = Lock.acquire, Lock.release
acquire_reentrant, release_reentrant = RLock.acquire, RLock.release
queue_get, queue_put = queue.SimpleQueue.get, queue.SimpleQueue.put


def closed_gate() -> Any:
    """A lock that is already held: one thread waits at it until another opens it."""
    gate = _thread.allocate_lock()
    acquire(gate)
    return gate


class Mutex:
    """Re-entrant, because the garbage collector can run a callback that wakes a thread at any point."""

    def __init__(self) -> None:
        self._lock = _thread.RLock()

    def __enter__(self) -> None:
        acquire_reentrant(self._lock)

    def __exit__(self, *_: object) -> None:
        release_reentrant(self._lock)
