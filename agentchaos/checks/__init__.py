"""The rules. Each is a pure function of the history, so it works on any framework."""

from agentchaos.checks import answers, bounds, context, effects, load, retries, teams, tool_results  # noqa: F401
from agentchaos.checks.registry import CHECKS, Breach, Unproven, check

__all__ = ["CHECKS", "Breach", "Unproven", "check"]
