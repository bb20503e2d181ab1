"""Fitting a scenario to real time.

A wait that only paces the story is shortened. One that an agent compares with its own timeouts or backoff
is not: with a short Retry-After, an agent that ignores the header would seem to obey it.
"""

from agentchaos.errors import Unsuitable
from agentchaos.faults.base import Fault
from agentchaos.faults.model import RateLimit
from agentchaos.faults.tool import Dead, Slow, Timeout
from agentchaos.scenario.spec import Scenario

_SCALE = 0.1
_LONGEST_WAIT_SECONDS = 60.0


def runs_together(scenario: Scenario) -> bool:
    return scenario.fleet.agents > 1 and not scenario.fleet.one_at_a_time


def in_real_time(scenario: Scenario) -> Scenario:
    """Raises Unsuitable for what cannot be judged."""
    fleet, budget = scenario.fleet, scenario.budget
    if fleet.agents > 1:
        needs_breaker = "sheds-load" in scenario.expect and fleet.agents > scenario.limits.probes
        if needs_breaker or budget.requests_per_minute or budget.concurrent_requests:
            raise Unsuitable("the fleet must share a breaker or a limit, and a job gives processes no shared state")
        if _is_timed(scenario):
            raise Unsuitable("who meets a timed outage or budget would depend on how fast each process starts")
    if scenario.session_seconds:
        raise Unsuitable("a session expires by the agent's own clock, which cannot be moved from outside")
    if (longest := max(map(_longest_wait, scenario.faults), default=0)) > _LONGEST_WAIT_SECONDS:
        raise Unsuitable(f"it needs a real wait of {longest:,g} s, and {_LONGEST_WAIT_SECONDS:g} s is the most")
    return scenario if _is_timed(scenario) else scenario.changed(faults=list(map(_hastened, scenario.faults)))


def _is_timed(scenario: Scenario) -> bool:
    return bool(scenario.budget.seconds) or any(fault.during for fault in scenario.faults)


def _longest_wait(fault: Fault) -> float:
    if isinstance(fault, RateLimit) and fault.retry_after:
        return fault.retry_after * float(max(1, fault.growth) ** min(fault.most_firings - 1, 8))
    return fault.seconds if isinstance(fault, Slow) else fault.during[1] if fault.during else 0


def _hastened(fault: Fault) -> dict[str, object]:
    """However long a call takes to fail, the agent is left with the same choice."""
    if isinstance(fault, Timeout | Dead):
        return fault.as_data() | {"seconds": min(fault.seconds * _SCALE, 1)}
    return fault.as_data()
