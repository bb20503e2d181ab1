"""Scenario files and the catalogue, as pytest items."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

import pytest

from agentchaos.checks import CHECKS
from agentchaos.errors import UsageError
from agentchaos.libraries import is_library_module
from agentchaos.plugin.session import RESULT, project_of
from agentchaos.plugin.sharing import learnt_once
from agentchaos.report.baseline import Baseline, compare, read_baseline
from agentchaos.report.text import failure_block
from agentchaos.report.wording import one_line
from agentchaos.results import Report, Result
from agentchaos.runner.runner import Runner, load_scenarios
from agentchaos.scenario.loading import load_file
from agentchaos.scenario.spec import Scenario

RUNNER = pytest.StashKey[Runner]()


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            scenarios = load_file(self.path, CHECKS, project_of(self.config).own_tools)
            scenarios = _on_each_tool(self.config, scenarios)
        except UsageError as error:
            raise self.CollectError(str(error)) from None
        return _items(self, ((Path(scenario.id).name, scenario) for scenario in scenarios))


class CatalogueCollector(pytest.Collector):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            scenarios = _on_each_tool(self.config, load_scenarios([], project_of(self.config)), whole_catalogue=True)
        except UsageError as error:
            raise self.CollectError(str(error)) from None
        return _items(self, ((scenario.id, scenario) for scenario in scenarios))


class AddCatalogue:
    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        try:
            project_of(session.config)
            if not session.config.pluginmanager.has_plugin("dsession"):  # xdist's controller runs nothing.
                _runner(session.config).versions()
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None

    @pytest.hookimpl(tryfirst=True)  # Before -k and -m select.
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        items.extend(session.genitems(CatalogueCollector.from_parent(session, name="catalogue", nodeid="catalogue")))


class ScenarioItem(pytest.Function):
    """A Function, not a bare Item, so that autouse fixtures apply."""

    scenario: Scenario
    ahead: Future[Result] | None = None

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.scenario.id


def _items(parent: pytest.Collector, scenarios: Iterable[tuple[str, Scenario]]) -> Iterator[pytest.Item]:
    def run(request: pytest.FixtureRequest) -> None:
        _run(request.node)

    for name, scenario in scenarios:
        item = ScenarioItem.from_parent(parent, name=name, callobj=run)
        item.scenario = scenario
        item.add_marker("chaos")
        yield item


def _runner(config: pytest.Config) -> Runner:
    if RUNNER not in config.stash:
        project = project_of(config)
        # The bundled loop would go green, and say nothing of the user's agent.
        if not project.names_an_agent:
            raise UsageError(
                "no agent is named: set `target`, `entry` or `command` under [tool.agentchaos] in pyproject.toml, "
                "or pass --chaos-target MODULE:FUNCTION"
            )
        many = (config.option.chaos or config.option.chaos_target) and not hasattr(config, "workerinput")
        runner = config.stash[RUNNER] = Runner(project if many else project.but(jobs=1))
        config.add_cleanup(runner.close)
        config.pluginmanager.register(_StateContainment(runner))
    return config.stash[RUNNER]


class _StateContainment:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if level := self._runner.containment:
            terminalreporter.write_line(f"agentchaos containment: {one_line(str(level), 600)}.")


def _rehearsed_runner(config: pytest.Config) -> Runner:
    runner = _runner(config)
    if runner.profile is None and hasattr(config, "workerinput"):
        # xdist gives each worker a folder inside one that is new for the run.
        runner.profile = learnt_once(Path(config.option.basetemp).parent, runner.rehearse)
    return runner


def _on_each_tool(config: pytest.Config, scenarios: list[Scenario], *, whole_catalogue: bool = False) -> list[Scenario]:
    """Which tests there are depends on the agent's tools, so it is rehearsed while they are collected."""
    to_cast = project_of(config).has_own_tools and any(map(_has_a_part_to_cast, scenarios))
    if not (whole_catalogue or to_cast):
        return scenarios
    return _rehearsed_runner(config).on_each_tool(scenarios, whole_catalogue=whole_catalogue)


def _has_a_part_to_cast(scenario: Scenario) -> bool:
    return any(fault.tool and not scenario.tools[fault.tool].own for fault in scenario.faults)


def baseline_of(config: pytest.Config) -> Baseline | None:
    path = project_of(config).baseline
    return read_baseline(Path(path)) if path else None


def _result_of(item: ScenarioItem, runner: Runner) -> Result:
    """Scenarios that follow one another are played side by side, unless a fixture of the user's prepares for each."""
    if item.ahead is None and runner.jobs > 1:
        following = item.session.items[item.session.items.index(item) :]
        together = list(takewhile(_needs_no_preparing, following))
        pool = ThreadPoolExecutor(runner.jobs)
        item.config.add_cleanup(partial(pool.shutdown, wait=False, cancel_futures=True))
        for each in together:
            assert isinstance(each, ScenarioItem)
            each.ahead = pool.submit(runner.run, each.scenario)
    ahead, item.ahead = item.ahead, None
    return ahead.result() if ahead else runner.run(item.scenario)


def _needs_no_preparing(item: pytest.Item) -> bool:
    if not isinstance(item, ScenarioItem) or item.ahead or {mark.name for mark in item.iter_markers()} != {"chaos"}:
        return False
    fixtures = chain.from_iterable(item._fixtureinfo.name2fixturedefs.values())
    return all(is_library_module(fixture.func.__module__) for fixture in fixtures)


def _run(item: ScenarioItem) -> None:
    try:
        runner = _rehearsed_runner(item.config)
        result = item.stash[RESULT] = _result_of(item, runner)
        baseline = baseline_of(item.config)
    except UsageError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    if result.verdict == "skipped":
        changes = compare(Report(results=[result]), baseline).changes if baseline else []
        if any(change.kind == "unproven" for change in changes):
            pytest.fail(f"the baseline has a verdict for this scenario, but now {result.reason}", pytrace=False)
        pytest.skip(result.reason)
    if result.verdict != "pass" and baseline and baseline.knows(result):
        pytest.xfail("a known failure, in the baseline")
    if result.verdict != "pass":
        pytest.fail(failure_block(result), pytrace=False)
