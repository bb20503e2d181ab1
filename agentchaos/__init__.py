"""Chaos and failure-injection tests for LLM agent loops."""

# pytest imports this package in every run of an environment, so names load on first use.
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agentchaos.job import Job, guard_fired, offers

__all__ = ["Job", "guard_fired", "offers"]

_HOMES = {"Job": "job", "guard_fired": "job", "offers": "job"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'agentchaos' has no attribute {name!r}")
    return getattr(import_module(f"agentchaos.{_HOMES[name]}"), name)
