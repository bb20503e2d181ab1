"""The rules, and the judge. Each rule is a pure function of the history, so it works on any framework."""

# Among rules of equal harm, a report puts those that are registered first on top.
from agentchaos.checks import effects, keys, context, leaks, tool_results, rules, answers, bounds, teams  # noqa: F401, I001
from agentchaos.checks import load, retries, fallbacks  # noqa: F401
from agentchaos.checks.registry import CHECKS, Breach, Inconclusive, check

__all__ = ["CHECKS", "Breach", "Inconclusive", "check"]
