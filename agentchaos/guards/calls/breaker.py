"""A circuit breaker that a whole fleet shares."""

import time
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.events import Stopped, fire
from agentchaos.guards.failures import NotSent, Probing, is_transient, status_of
from agentchaos.guards.storage.shared_state import shared_state

_T = TypeVar("_T")
_Health = Literal["alive", "dead", "unknown"]


class _Circuit(NamedTuple):
    failures: int = 0
    failing_since: float = 0.0
    open_until: float | None = None
    probe_until: float | None = None
    """When the probe in flight is presumed lost. It also tells one probe from the next."""


class Breaker(CallGuard):
    """Stops calling what is dead, then lets one probe through after each cooldown.

    It keeps one circuit for each function name. Share one object across the process, or give every process
    the same Redis `url`.
    """

    def __init__(
        self,
        *,
        threshold: int = 5,
        min_failing_seconds: float = 2.0,
        cooldown_seconds: float = 30.0,
        probe_seconds: float = 150.0,
        url: str | None = None,
    ) -> None:
        if threshold < 1:
            raise ValueError("threshold must be at least 1")
        self.threshold = threshold
        # One blip fails every call in flight at once. That alone must not cost a whole cooldown.
        self.min_failing_seconds = min_failing_seconds
        self.cooldown_seconds = cooldown_seconds
        self.probe_seconds = probe_seconds
        self._state = shared_state(url)

    async def around(self, call: Call, proceed: Proceed) -> Any:
        admission = await self._update(call, self._admit)
        if isinstance(admission, NotSent):
            fire("breaker", f"refused a call to {call.name}")
            raise admission
        health: _Health = "unknown"
        try:
            result = await proceed(call)
            health = "alive"
            return result
        except Exception as error:
            if not isinstance(error, Stopped) and status_of(error) != 429:
                health = "dead" if is_transient(error) else "alive"
            raise
        finally:
            if await self._update(call, lambda circuit, now: self._record(circuit, now, admission, health)):
                fire("breaker", f"opened for {call.name} for {self.cooldown_seconds:g} s")

    async def _update(self, call: Call, step: Callable[[_Circuit, float], tuple[_Circuit, _T]]) -> _T:
        def change(value: Any) -> tuple[Any, _T]:
            circuit, result = step(_Circuit(*value or ()), time.time())
            return list(circuit), result

        keep_seconds = 10 * (self.cooldown_seconds + self.probe_seconds)
        return await call.run(
            lambda: self._state.update(f"breaker:{call.name}", change, keep_seconds), slow=self._state.remote
        )

    def _admit(self, circuit: _Circuit, now: float) -> tuple[_Circuit, NotSent | float | None]:
        """A refusal, the mark of a probe, or None for an ordinary call."""
        if circuit.open_until is None:
            return circuit, None
        if now < circuit.open_until:
            return circuit, NotSent("breaker", "The service is down, so nothing was sent. Do not retry.")
        if circuit.probe_until is not None and now < circuit.probe_until:
            return circuit, Probing("breaker", "The service was down and is being checked. Nothing was sent.")
        probe = now + self.probe_seconds
        return circuit._replace(probe_until=probe), probe

    def _record(self, circuit: _Circuit, now: float, probe: float | None, health: _Health) -> tuple[_Circuit, bool]:
        """The new circuit, and whether it has just opened."""
        if circuit.open_until is not None and (probe is None or probe != circuit.probe_until):
            return circuit, False  # A straggler from before the circuit opened is old news.
        if health == "unknown":
            return circuit._replace(probe_until=None), False
        if health == "alive":
            return _Circuit(), False
        failures = circuit.failures + 1
        since = circuit.failing_since if circuit.failures else now
        lasting = failures >= self.threshold and now - since >= self.min_failing_seconds
        opens = lasting or circuit.open_until is not None
        return _Circuit(failures, since, now + self.cooldown_seconds if opens else None), opens
