"""A `Retry-After` outlives the request that got it, when a fallback or a failed summary lets the run go on."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.calls.breaker import service_of
from agentchaos.guards.failures import CallFailed, retry_after


class Rest:
    """The wait that one model has asked for."""

    def __init__(self) -> None:
        self._until = 0.0
        self._error: BaseException | None = None

    @property
    def seconds_left(self) -> float:
        return max(self._until - time.monotonic(), 0.0) if self._error else 0.0

    def note(self, error: BaseException) -> None:
        given_up_on = error.__cause__ if isinstance(error, CallFailed) else None
        if seconds := retry_after(given_up_on or error):
            self._until, self._error = time.monotonic() + seconds, error

    def refuse(self) -> None:
        """During the wait, raise the model's error again, so that it is passed over again."""
        if self._error and self.seconds_left:
            raise self._error

    @contextmanager
    def kept(self, *, waited: bool = False) -> Iterator[None]:
        """Around a request to the model."""
        if not waited:
            self.refuse()
        try:
            yield
        except Exception as error:
            self.note(error)
            raise


class Rests(CallGuard):
    """Keeps a run's requests from each model until its wait is over."""

    def __init__(self, longest_wait_seconds: float) -> None:
        self._longest = longest_wait_seconds
        self._rests: defaultdict[str, Rest] = defaultdict(Rest)

    async def around(self, call: Call, proceed: Proceed) -> Any:
        rest = self._rests[service_of(call)]
        if waits := 0 < (left := rest.seconds_left) <= self._longest:
            await call.sleep(left)
        with rest.kept(waited=waits):
            return await proceed(call)
