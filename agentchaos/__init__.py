"""Chaos and failure-injection tests for LLM agent loops."""

# pytest imports this package in every run of an environment, so names load on first use.
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentchaos import faults, strategies
    from agentchaos.api import run
    from agentchaos.checks import check
    from agentchaos.errors import UsageError
    from agentchaos.explore.explorer import Exploration
    from agentchaos.explore.findings import Counterexample
    from agentchaos.exploring import assert_survives
    from agentchaos.history import History
    from agentchaos.hosts.fixture import Chaos
    from agentchaos.job import Budget, Job, Role, guard_fired, offers
    from agentchaos.results import Report, Result, Violation
    from agentchaos.scenario.spec import Scenario

__all__ = [
    "Budget",
    "Chaos",
    "Counterexample",
    "Exploration",
    "History",
    "Job",
    "Report",
    "Result",
    "Role",
    "Scenario",
    "UsageError",
    "Violation",
    "assert_survives",
    "check",
    "faults",
    "guard_fired",
    "offers",
    "run",
    "strategies",
]

_HOMES = {
    "Budget": "job",
    "Chaos": "hosts.fixture",
    "Counterexample": "explore.findings",
    "Exploration": "explore.explorer",
    "History": "history",
    "Job": "job",
    "Report": "results",
    "Result": "results",
    "Role": "job",
    "Scenario": "scenario.spec",
    "UsageError": "errors",
    "Violation": "results",
    "assert_survives": "exploring",
    "check": "checks",
    "guard_fired": "job",
    "offers": "job",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name in ("faults", "strategies"):
        return import_module(f"agentchaos.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'agentchaos' has no attribute {name!r}")
    return getattr(import_module(f"agentchaos.{_HOMES[name]}"), name)
