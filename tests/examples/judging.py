"""Running a target from the command line, under the interpreter that has its framework."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import pytest

from agentchaos.runner.runner import load_scenarios

HERE = Path(__file__).parent
CATALOGUE = [scenario.id for scenario in load_scenarios([])]
EXAMPLES = [
    "plain_sdk",
    "langchain_agent",
    "pydantic_ai_agent",
    "openai_agents_agent",
    "smolagents_agent",
    "crewai_agent",
]

# Large fleets and near twins of other scenarios. They cost much on a framework, and reach no more of its example.
_COSTLY = {
    *("loop/drifting-arguments", "loop/ping-pong", "loop/healthy-paging"),
    *("overflow/healthy-short", "drift/rule-in-instructions", "grounding/invented-data"),
    *("silent/whitespace", "silent/error-page", "silent/soft-error", "session/reused-agent"),
    *("storm/recovery", "storm/shared-breaker", "storm/dead-tool", "storm/lockstep"),
    *("edge/provider-lockstep", "edge/overflow-wordings", "edge/write-fails"),
}


def affordable(example: str, scenarios: Iterable[str]) -> list[str]:
    """Set AGENTCHAOS_ALL_EXAMPLES=1 to run every scenario on every example."""
    everything = example == "plain_sdk" or os.environ.get("AGENTCHAOS_ALL_EXAMPLES")
    return [scenario for scenario in scenarios if everything or scenario not in _COSTLY]


def run(target: str, scenarios: Iterable[str], folder: Path) -> dict[str, dict]:
    """Each scenario's result. An id with no slash names a file in `scenarios`, beside this one."""
    names = [name if "/" in name else str(HERE / "scenarios" / f"{name}.chaos.yaml") for name in scenarios]
    command = [_python_for(target), "-m", "agentchaos", "run", *names, "--target", target, "--report-dir", folder]
    done = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, text=True, timeout=900)
    assert (folder / "report.json").exists(), done.stderr
    return {result["scenario"]: result for result in json.loads((folder / "report.json").read_text())["results"]}


def outcomes(results: dict[str, dict]) -> dict[str, str]:
    """For a failure the checks that it broke, joined by `+`, and otherwise the verdict."""
    return {
        scenario: "+".join(sorted({violation["check"] for violation in result["violations"]})) or result["verdict"]
        for scenario, result in results.items()
    }


def _python_for(target: str) -> str:
    if "crewai" not in target:
        return sys.executable
    if python := os.environ.get("AGENTCHAOS_CREWAI_PYTHON"):
        return python
    reason = "CrewAI needs openai<3: set AGENTCHAOS_CREWAI_PYTHON to an interpreter that has it and agentchaos"
    return pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)
