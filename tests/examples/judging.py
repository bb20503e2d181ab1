"""Running a target under the interpreter that has its framework."""

import json
import os
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import pytest

import agentchaos
from agentchaos.results import Result, result_to_json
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
    *("edge/storm-of-timeouts", "edge/healthy-long-results"),
    *("edge/storm-of-writes", "edge/fresh-stamps", "edge/stuck-on-write", "edge/long-error-page"),
    *("edge/long-cycle", "edge/second-burst", "edge/second-outage", "edge/blank-after-blip", "edge/rule-long-ago"),
    *("edge/retries-under-a-rate", "approval/denied-first", "grounding/searched-in-vain", "dispatch/falsy-arguments"),
    *("edge/gateway-error", "edge/long-argument", "edge/write-blank", "edge/rule-after-rejection"),
    *("edge/recovery-after-timeouts", "edge/clipped-in-silence", "edge/long-answer", "edge/fallback-cut"),
    *("edge/hang-after-blip", "edge/error-after-effect", "edge/rule-after-failed-summary", "session/earlier-answers"),
    *("edge/list-cut-in-silence", "dispatch/near-name", "edge/hang-again"),
    *("budget/request-rate", "session/long-chat", "crash/cold-restart"),
}


def share_of(example: str, scenarios: Iterable[str], twins: Iterable[Sequence[str]]) -> list[str]:
    """The plain SDK plays everything. Twins take one path through a framework, so each is dealt its own, and half
    of the rest.

    Set AGENTCHAOS_ALL_EXAMPLES=1 to run every scenario on every example.
    """
    if example == "plain_sdk" or os.environ.get("AGENTCHAOS_ALL_EXAMPLES"):
        return list(scenarios)
    seat = EXAMPLES.index(example)
    others = {name for group in twins for name in group if name != group[seat % len(group)]}
    left = [scenario for scenario in scenarios if scenario not in _COSTLY | others]
    return [name for index, name in enumerate(left) if index % 2 == seat % 2 or name == "edge/endless-rate-limit"]


def named(scenarios: Iterable[str]) -> list[str]:
    """An id with no slash names a file in `scenarios`, beside this one."""
    return [name if "/" in name else str(HERE / "scenarios" / f"{name}.chaos.yaml") for name in scenarios]


def run(target: str, scenarios: Iterable[str], folder: Path) -> dict[str, dict]:
    """Each scenario's result, as report.json has it."""
    if "crewai" not in target:
        return as_saved(agentchaos.run(*named(scenarios), target=target).results)
    command = [_crewai_python(), "-m", "agentchaos", "run", *named(scenarios), "--target", target]
    command += ["--report-dir", folder]
    done = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, text=True, timeout=900)
    assert (folder / "report.json").exists(), done.stderr
    return {result["scenario"]: result for result in json.loads((folder / "report.json").read_text())["results"]}


def as_saved(results: Iterable[Result]) -> dict[str, dict]:
    return {result.scenario: json.loads(result_to_json(result)) for result in results}


def outcomes(results: dict[str, dict]) -> dict[str, str]:
    """For a failure the checks that it broke, joined by `+`, and otherwise the verdict."""
    return {
        scenario: "+".join(sorted({violation["check"] for violation in result["violations"]})) or result["verdict"]
        for scenario, result in results.items()
    }


def _crewai_python() -> str:
    if python := os.environ.get("AGENTCHAOS_CREWAI_PYTHON"):
        return python
    reason = "CrewAI needs openai<3: set AGENTCHAOS_CREWAI_PYTHON to an interpreter that has it and agentchaos"
    return pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)
