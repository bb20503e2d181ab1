"""Chaos and failure-injection tests for LLM agent loops."""

# pytest imports this package in every run of an environment, so names load on first use.
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentchaos import faults, strategies
    from agentchaos.api import run
    from agentchaos.checks import check
    from agentchaos.errors import UsageError
    from agentchaos.exploring import assert_survives
    from agentchaos.job import Budget, Job, Role, guard_fired, offers
    from agentchaos.scenario.spec import Scenario

__all__ = [
    "Budget",
    "Job",
    "Role",
    "Scenario",
    "UsageError",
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
    "Job": "job",
    "Role": "job",
    "Scenario": "scenario.spec",
    "UsageError": "errors",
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
