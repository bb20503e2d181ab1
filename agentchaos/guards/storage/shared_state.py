"""Small values that callers update atomically: in memory for one process, or on Redis for many."""

import json
import threading
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from agentchaos.guards.events import Stopped

_T = TypeVar("_T")
Change = Callable[[Any], tuple[Any, _T]]
"""From the old JSON value (None at first) to the new one and a result. It may be run more than once."""


class StoreError(Stopped):
    """State could not be read or written. Going on could repeat an effect, so the run ends."""

    def __init__(self, detail: str) -> None:
        super().__init__("store", detail, "Sorry, I cannot continue right now. Please try again later.")
        self.args = (detail,)


class SharedState(Protocol):
    remote: bool

    def update(self, key: str, change: Change[_T], keep_seconds: float) -> _T: ...


class _InMemory:
    remote = False

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._lock = threading.Lock()

    def update(self, key: str, change: Change[_T], keep_seconds: float) -> _T:
        with self._lock:
            self._values[key], result = change(self._values.get(key))
            return result


class _OnRedis:
    remote = True

    def __init__(self, url: str) -> None:
        try:
            import redis
        except ImportError as error:
            raise ImportError("state on Redis needs: pip install 'agentchaos[redis]'") from error
        self._client: Any = redis.Redis.from_url(url, socket_timeout=5, socket_connect_timeout=5)
        self._errors = (redis.RedisError, ValueError, TypeError)

    def update(self, key: str, change: Change[_T], keep_seconds: float) -> _T:
        key = f"agentchaos:1:{key}"

        def transact(pipe: Any) -> _T:
            old = json.loads(pipe.get(key) or "null")
            new, result = change(old)
            if new != old:
                pipe.multi()
                pipe.set(key, json.dumps(new), ex=int(keep_seconds) + 1)
            return result

        try:
            result: _T = self._client.transaction(transact, key, value_from_callable=True)
        except self._errors as error:
            raise StoreError(f"cannot update {key} on Redis: {error}") from error
        return result


def shared_state(url: str | None) -> SharedState:
    return _InMemory() if url is None else _OnRedis(url)
