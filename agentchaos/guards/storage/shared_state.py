"""Small values that callers update atomically: in memory for one process, or on Redis for many."""

import json
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

from agentchaos.guards.events import Stopped

_T = TypeVar("_T")
Change = Callable[[Any], tuple[Any, _T]]
"""From the old JSON value (None at first) to the new one and a result. It may be run more than once."""

store_deadline: ContextVar[float] = ContextVar("store_deadline", default=math.inf)
"""When the run's time is up, on the monotonic clock. A store waits for a lock no longer."""

_REDIS_CONNECTIONS = 8
_REDIS_QUEUE_SECONDS = 30
_SWAP = """
if (redis.call('GET', KEYS[1]) or 'null') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3])
return 1
"""


class StoreError(Stopped):
    """State could not be read or written. Going on could repeat an effect, so the run ends."""

    def __init__(self, detail: str) -> None:
        super().__init__("store", detail, "Sorry, I cannot continue right now. Please try again later.")
        self.args = (detail,)


class SharedState(Protocol):
    remote: bool

    def update(self, key: str, change: Change[_T], keep_seconds: float) -> _T: ...

    def may_hold(self, key: str) -> bool:
        """False if the value is known to be None without a round trip."""


class _InMemory:
    remote = False

    def __init__(self) -> None:
        self._values: OrderedDict[str, tuple[Any, float]] = OrderedDict()
        self._lock = threading.Lock()

    def may_hold(self, key: str) -> bool:
        return self._values.get(key, (None,))[0] is not None

    def update(self, key: str, change: Change[_T], keep_seconds: float) -> _T:
        with self._lock:
            now = time.time()
            value, result = change(self._values.get(key, (None,))[0])
            self._values[key] = value, now + keep_seconds
            self._values.move_to_end(key)
            while next(iter(self._values.values()))[1] < now:
                self._values.popitem(last=False)
            return result


class _OnRedis:
    remote = True

    def __init__(self, url: str) -> None:
        try:
            import redis
        except ImportError as error:
            raise ImportError("state on Redis needs: pip install 'agentchaos[redis]'") from error
        self._redis: Any = redis
        self._url = url
        self._client = self._connect(redis.Redis)
        # The client's own pool fails a caller when it is full. Here callers queue.
        self._connections = threading.Semaphore(_REDIS_CONNECTIONS)

    def _connect(self, kind: Any) -> Any:
        return kind.from_url(self._url, socket_timeout=5, socket_connect_timeout=5)

    def update(self, key: str, change: Change[_T], keep_seconds: float) -> _T:
        key, errors = f"agentchaos:2:{key}", self._redis.exceptions
        if not self._connections.acquire(timeout=_REDIS_QUEUE_SECONDS):
            raise StoreError(f"cannot update {key} on Redis: no connection came free in {_REDIS_QUEUE_SECONDS} s")
        try:
            while True:
                old = self._get(key) or "null"
                value = json.loads(old)
                new, result = change(value)
                if new == value or self._client.eval(_SWAP, 1, key, old, json.dumps(new), int(keep_seconds) + 1):
                    return result
        except (errors.RedisError, errors.RedisClusterException, ValueError, TypeError) as error:
            raise StoreError(f"cannot update {key} on Redis: {error}") from error
        finally:
            self._connections.release()

    def may_hold(self, key: str) -> bool:
        return True

    def _get(self, key: str) -> Any:
        try:
            return self._client.get(key)
        except self._redis.ResponseError as error:
            # Only a node of a cluster says that a key lives elsewhere.
            if not isinstance(error, self._redis.exceptions.MovedError) and not str(error).startswith("MOVED"):
                raise
        self._client = self._connect(self._redis.RedisCluster)
        return self._client.get(key)


def shared_state(url: str | None) -> SharedState:
    return _InMemory() if url is None else _OnRedis(url)
