"""Running scenarios from Python."""

import os
import re
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Unpack

from agentchaos.checks import CHECKS
from agentchaos.errors import UsageError
from agentchaos.hosts.extensions import load_plugins
from agentchaos.job import Job
from agentchaos.results import Report
from agentchaos.runner.runner import Runner, load_scenarios
from agentchaos.scenario.saving import save_new, to_yaml
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Overrides, Project, read_project
from agentchaos.text import suggest


def run(
    *scenarios: str | os.PathLike[str] | Scenario,
    target: str | Callable[[Job], Any] | None = None,
    report_dir: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    **settings: Unpack[Overrides],
) -> Report:
    """Run scenarios (ids, modes, paths or Scenario objects; by default the catalogue) against a target.

    Other keywords override `[tool.agentchaos]`, such as `seed` and `jobs`. Bad input raises UsageError.
    """
    project = project_for(target, settings, seed)
    names = [os.fspath(name) for name in scenarios if not isinstance(name, Scenario)]
    chosen = load_scenarios(names, project) if names or not scenarios else []
    chosen += [scenario for scenario in scenarios if isinstance(scenario, Scenario)]
    for name in (name for scenario in chosen for name in scenario.expect if name not in CHECKS):
        raise UsageError(f"unknown check {name!r}{suggest(name, CHECKS)}")
    with Runner(project, most_scenarios=len(chosen)) as runner:
        chosen = runner.on_each_tool(chosen, whole_catalogue=not scenarios)
        results = dict(runner.run_all(chosen))
        report = Report(results=[results[i] for i in sorted(results)], versions={runner.target: runner.versions()})
        for scenario, result in zip(chosen, report.results, strict=True):
            if (
                report_dir is not None
                and not scenario.address
                and result.history.events
                and result.verdict != "skipped"
            ):
                result.replay = project.replay_of(_save(scenario, runner, Path(report_dir)), result.seed)
    if report_dir is not None:
        from agentchaos.report.files import write_reports

        write_reports(report, Path(report_dir))
    return report


def _save(scenario: Scenario, runner: Runner, report_dir: Path) -> str:
    """A scenario that was built in Python needs a file for a command to name."""
    data = {"id": scenario.id} | runner.in_own_names(scenario.as_data())
    path = save_new(report_dir / "scenarios", re.sub(r"\W+", "-", scenario.id)[:80].strip("-"), to_yaml(data))
    return os.path.relpath(path)


def project_for(target: str | Callable[[Job], Any] | None, settings: Overrides, seed: int | None = None) -> Project:
    project = read_project().but(target=_name_of(target) if callable(target) else target, seed=seed, **settings)
    load_plugins(project.plugins)
    return project


def _name_of(function: Any) -> str:
    """A target runs in another process, which finds it by name."""
    module, name = sys.modules.get(function.__module__), getattr(function, "__qualname__", "<")
    file = getattr(module, "__file__", None)
    if "<" in name or file is None:
        raise UsageError("a target must be a function at the top level of a module that has a file")
    package = function.__module__.partition(".")[0]
    importable = package == "agentchaos" or (package != "__main__" and PathFinder.find_spec(package))
    return f"{function.__module__ if importable else os.path.relpath(file)}:{name}"
