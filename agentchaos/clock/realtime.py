"""The real clock and the real locks, still usable while the simulation has replaced them."""

import _thread
import queue
from typing import Any

from agentchaos.clock import originals
from agentchaos.clock.cpython import Builtin

_NAMES = "sleep time time_ns monotonic monotonic_ns perf_counter perf_counter_ns gmtime localtime strftime"
TIME = {name: Builtin(originals.TIME[name]) for name in _NAMES.split()}
sleep = TIME["sleep"].real
monotonic = TIME["monotonic"].real
wall = TIME["time"].real

Lock: Any = _thread.LockType
RLock: Any = type(_thread.RLock())
acquire, release = Lock.acquire, Lock.release
acquire_reentrant, release_reentrant = RLock.acquire, RLock.release
SimpleQueue = queue.SimpleQueue
queue_get, queue_put = SimpleQueue.get, SimpleQueue.put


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
