"""Exploring from a test."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Unpack

from agentchaos.api import project_for
from agentchaos.errors import UsageError
from agentchaos.explore.explorer import DEFAULT_RUNS, Exploration, explore
from agentchaos.explore.summary import conclusion, describe
from agentchaos.job import Job
from agentchaos.report.wording import listing
from agentchaos.runner.runner import load_scenarios
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Overrides


def assert_survives(
    scenario: str | os.PathLike[str] | Scenario | None = None,
    *,
    target: str | Callable[[Job], Any] | None = None,
    seed: int = 0,
    max_runs: int = DEFAULT_RUNS,
    max_seconds: float | None = None,
    out: str | os.PathLike[str] | None = None,
    **settings: Unpack[Overrides],
) -> Exploration:
    """Explore a target, and raise AssertionError if anything is found, or if nothing was really tried.

    Findings are in the message, and are saved too if `out` names a folder. Other keywords override
    `[tool.agentchaos]`.
    """
    __tracebackhide__ = True
    project = project_for(target, settings)
    chosen = scenario if scenario is None or isinstance(scenario, Scenario) else one_scenario(os.fspath(scenario))
    folder = None if out is None else Path(out)
    found = explore(project, chosen, seed=seed, max_runs=max_runs, max_seconds=max_seconds, out=folder)
    if found.exit_code:
        raise AssertionError("\n\n".join((conclusion(found), *(describe(f, project) for f in found.findings))))
    return found


def one_scenario(name: str) -> Scenario:
    scenarios = load_scenarios([name])
    if len(scenarios) > 1:
        raise UsageError(
            f"{name} stands for {len(scenarios)} scenarios; choose one: {listing([s.id for s in scenarios])}"
        )
    return scenarios[0]
