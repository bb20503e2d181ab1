"""A circuit breaker that a whole fleet shares."""

import hashlib
import re
import time
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple, TypeVar

from agentchaos.guards.calls.base import Call, CallGuard, Proceed
from agentchaos.guards.events import Stopped, fire
from agentchaos.guards.failures import NotSent, Probing, is_throttled, is_transient
from agentchaos.guards.frameworks import is_control_flow
from agentchaos.guards.scope import current_session
from agentchaos.guards.storage.shared_state import shared_state

_T = TypeVar("_T")
_Health = Literal["alive", "dead", "unknown"]
_HOST = re.compile(r"[a-z][a-z\d+.-]{0,30}://(?:[^/?#\s]*@)?([^/?#\s]{1,260})", re.IGNORECASE)
# What fails for only one or two sessions may be failing for what they ask of it.
_WITNESSES = 3


class _Circuit(NamedTuple):
    failures: int = 0
    failing_since: float = 0.0
    open_until: float | None = None
    probe_until: float | None = None
    """When the probe in flight is presumed lost. It also tells one probe from the next."""
    witnesses: Sequence[str] = ()
    """The sessions that have seen it fail, up to the number that speaks for all."""

    def binds(self, caller: str) -> bool:
        return self.open_until is not None and (caller in self.witnesses or len(self.witnesses) >= _WITNESSES)


_HEALTHY = _Circuit()


@lru_cache(maxsize=1024)
def _alias(session: str | None) -> str:
    return hashlib.sha256(ascii(session).encode()).hexdigest()[:12]


def service_of(call: Call) -> str:
    """A tool that is given a URL has a service behind each host."""
    urls = [url for value in call.arguments.values() if isinstance(value, str) and (url := _HOST.match(value))]
    return " ".join([call.name, *sorted({url[1].lower() for url in urls})]) if urls else call.name


class Breaker(CallGuard):
    """Stops calling what is dead, then lets one probe through after each cooldown.

    It keeps one circuit for each function name and each host in its arguments. An open circuit refuses only the
    sessions that saw it fail, until there are three of them. Share one object across the process, or give every
    process the same Redis `url`.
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
        caller, key = _alias(current_session()), f"breaker:{service_of(call)}"
        admission = None
        if self._state.may_hold(key):
            admission = await self._update(call, key, lambda circuit, now: self._admit(circuit, now, caller))
        if isinstance(admission, NotSent):
            fire("breaker", f"refused a call to {call.name}")
            raise admission
        health: _Health = "unknown"
        try:
            result = await proceed(call)
            health = "alive"
            return result
        except Exception as error:
            if not isinstance(error, Stopped) and not is_control_flow(error) and not is_throttled(error):
                health = "dead" if is_transient(error) else "alive"
            raise
        finally:
            if health == "dead" or self._state.may_hold(key):  # Nothing else changes a healthy circuit.
                record = partial(self._record, caller=caller, probe=admission, health=health)
                if await self._update(call, key, record):
                    fire("breaker", f"opened for {call.name} for {self.cooldown_seconds:g} s")

    async def _update(self, call: Call, key: str, step: Callable[[_Circuit, float], tuple[_Circuit, _T]]) -> _T:
        def change(value: Any) -> tuple[Any, _T]:
            circuit, result = step(_Circuit(*value) if value else _HEALTHY, time.time())
            return None if circuit == _HEALTHY else list(circuit), result

        keep_seconds = 10 * (self.cooldown_seconds + self.probe_seconds)
        return await call.run(partial(self._state.update, key, change, keep_seconds), slow=self._state.remote)

    def _admit(self, circuit: _Circuit, now: float, caller: str) -> tuple[_Circuit, NotSent | float | None]:
        """A refusal, the mark of a probe, or None for an ordinary call."""
        if circuit.open_until is None or not circuit.binds(caller):
            return circuit, None
        if now < circuit.open_until:
            return circuit, NotSent("breaker", "The service is down, so nothing was sent. Do not retry.")
        if circuit.probe_until is not None and now < circuit.probe_until:
            return circuit, Probing("breaker", "The service was down and is being checked. Nothing was sent.")
        probe = now + self.probe_seconds
        return circuit._replace(probe_until=probe), probe

    def _record(
        self, circuit: _Circuit, now: float, caller: str, probe: float | None, health: _Health
    ) -> tuple[_Circuit, bool]:
        """The new circuit, and whether it has just opened."""
        if circuit.binds(caller) and (probe is None or probe != circuit.probe_until):
            return circuit, False  # A straggler from before the circuit opened is old news.
        if health == "unknown":
            return circuit._replace(probe_until=None) if probe else circuit, False
        if health == "alive":
            return _HEALTHY, False
        failures = circuit.failures + 1
        since = circuit.failing_since if circuit.failures else now
        lasting = failures >= self.threshold and now - since >= self.min_failing_seconds
        opens = lasting or circuit.open_until is not None
        witnesses = list(dict.fromkeys([*circuit.witnesses, caller]))[:_WITNESSES]
        return _Circuit(failures, since, now + self.cooldown_seconds if opens else None, None, witnesses), opens
