"""Bounded retries with growing, jittered waits."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import tenacity

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.events import fire
from agentchaos.guards.failures import CallFailed, Stalled, describe, is_transient, retry_after


@dataclass(frozen=True)
class Jitter:
    """Lengthens a wait by up to `share` of itself, so that callers who failed together return apart."""

    share: float = 1.0

    def extra_seconds(self, wait_seconds: float) -> float:
        extra = random.uniform(0, self.share * wait_seconds)
        fire("jitter", f"added {extra:.2f} s to a wait")
        return extra


@dataclass(frozen=True, kw_only=True)
class Retry(CallGuard):
    """Tries again after errors that waiting can cure. Switch off the retries below it, or they multiply."""

    attempts: int = 3
    first_wait_seconds: float = 1.0
    max_wait_seconds: float = 30.0
    max_retry_after_seconds: float = 180.0
    """A server that asks for longer than this is given up on."""
    max_stalls: int = 2
    """A stall costs a whole timeout, so it gets fewer attempts than a quick error."""
    jitter: Jitter | None = Jitter()
    transient: Callable[[BaseException], bool] = is_transient

    def __post_init__(self) -> None:
        if self.attempts < 1:
            raise ValueError("attempts counts the first try, so it must be at least 1")

    async def around(self, call: Call, proceed: Proceed) -> object:
        # Most calls succeed, and setting up the retries costs more than the other guards do.
        try:
            return await proceed(call)
        except Exception as error:
            first = error
        return await self._recover(call, proceed, first)

    async def _recover(self, call: Call, proceed: Proceed, first: Exception) -> object:
        errors: list[BaseException] = []

        def enough(state: tenacity.RetryCallState) -> bool:
            return (
                len(errors) >= self.attempts
                or sum(isinstance(error, Stalled) for error in errors) >= self.max_stalls
                or retry_after(errors[-1]) > self.max_retry_after_seconds
            )

        def worth_retrying(error: BaseException) -> bool:
            errors.append(error)
            return isinstance(error, Exception) and self.transient(error)

        async def back_off(seconds: float) -> None:
            extra = self.jitter.extra_seconds(seconds) if self.jitter else 0.0
            wait = max(seconds, retry_after(errors[-1])) + extra
            fire("retry", f"{call.name} gets another try in {wait:.1f} s: {describe(errors[-1])}")
            await call.sleep(wait)

        async def attempt() -> object:
            if not errors:
                raise first
            return await proceed(call)

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(worth_retrying),
            wait=tenacity.wait_exponential(self.first_wait_seconds, self.max_wait_seconds),
            stop=enough,
            sleep=back_off,
        )
        try:
            return await retrying(attempt)
        except tenacity.RetryError:
            if not self.transient(last := errors[-1]):
                raise  # It came from retries inside the function.
            reason = f"Gave up after {len(errors)} attempt(s): {describe(last)} Do not retry."
            raise CallFailed("retry", reason) from last
