"""Fitting a scenario to real time.

A wait that only paces the story is shortened. One that an agent compares with its own timeouts or backoff
is not: with a short Retry-After, an agent that ignores the header would seem to obey it.
"""

from agentchaos.errors import Unsuitable
from agentchaos.scenario.spec import Scenario

NEEDS_PYTHON = "it runs on a Python function, named as `target` or `entry`"
_LONGEST_WAIT_SECONDS = 60.0


def runs_together(scenario: Scenario) -> bool:
    return scenario.fleet.agents > 1 and not scenario.fleet.one_at_a_time


def in_real_time(scenario: Scenario, *, may_skip: bool = False) -> Scenario:
    """Raises Unsuitable for what cannot be judged."""
    fleet, budget = scenario.fleet, scenario.budget
    if fleet.agents > 1:
        needs_breaker = "sheds-load" in scenario.expect and fleet.agents > scenario.limits.probes
        if needs_breaker or budget.requests_per_minute or budget.concurrent_requests:
            raise _in_python_only(
                "the fleet must share a breaker or a limit, and a job gives processes no shared state"
            )
        if _is_timed(scenario):
            raise _in_python_only("who meets a timed outage or budget would depend on how fast each process starts")
    if not may_skip and (reason := needs_skipping(scenario)):
        raise _in_python_only(reason)
    if _is_timed(scenario):
        return scenario
    return scenario.changed(faults=[fault.hastened().as_data() for fault in scenario.faults])


def needs_skipping(scenario: Scenario) -> str:
    """Why it cannot be played unless the agent's clock can be moved, if it cannot."""
    if scenario.session_seconds:
        return "a session expires by the agent's own clock, which cannot be moved from outside"
    if (longest := max((fault.longest_wait_seconds for fault in scenario.faults), default=0)) > _LONGEST_WAIT_SECONDS:
        return f"it needs a real wait of {longest:,g} s, and {_LONGEST_WAIT_SECONDS:g} s is the most"
    return ""


def _in_python_only(why: str) -> Unsuitable:
    return Unsuitable(f"{why}; {NEEDS_PYTHON}")


def _is_timed(scenario: Scenario) -> bool:
    return bool(scenario.budget.seconds) or any(fault.during for fault in scenario.faults)
