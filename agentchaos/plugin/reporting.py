"""`--chaos-report`. Results ride on each test's report as JSON, so they reach xdist's controller one by one."""

import copy
import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from agentchaos.checks.judge import unplayed
from agentchaos.errors import UsageError
from agentchaos.plugin.items import RUNNER, ScenarioItem, baseline_of
from agentchaos.plugin.session import CHAOS, RESULT
from agentchaos.redaction import publishable
from agentchaos.report.baseline import compare
from agentchaos.report.files import write_reports
from agentchaos.results import Report, Result, Verdict, result_from_json
from agentchaos.secret_values import secrets_among, secrets_around


class Reporting:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._folder = config.invocation_params.dir / Path(config.option.chaos_report)
        self._secrets = secrets_around(config.rootpath)
        self._results: dict[str, str] = {}
        self._versions: dict[str, dict[str, str]] = {}
        self._closing_line = ""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
        report = yield
        if call.when != "teardown" and (result := self._result(item, report, call)):
            report.chaos_result = publishable(result, self._secrets | secrets_among(os.environ))
            if result.history.events and (runner := item.config.stash.get(RUNNER, None)):
                self._versions[runner.target] = self._versions.get(runner.target) or runner.versions()
            report.chaos_versions = self._versions
        return report

    def _result(self, item: pytest.Item, report: pytest.TestReport, call: Any) -> Result | None:
        is_scenario = isinstance(item, ScenarioItem)
        if not (is_scenario or "chaos" in getattr(item, "fixturenames", ())):
            return None
        skipped_test = report.skipped and not hasattr(report, "wasxfail") and not is_scenario
        result = None if skipped_test else item.stash.get(RESULT, None)
        if result is not None:
            del item.stash[RESULT]
        if result and result.verdict == "pass" and call.excinfo:
            result = None if is_scenario else item.stash[CHAOS].verdict(call.excinfo.exconly()[:2000])
        # Sent at set-up, this stands unless the test gets to its end.
        result = copy.copy(result) if result else _unplayed(item, report)
        result.wall_seconds = result.wall_seconds or round(report.duration, 4)
        return result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "chaos_result"):
            self._results[report.nodeid] = report.chaos_result
            self._versions |= getattr(report, "chaos_versions", {})

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if hasattr(self._config, "workerinput") or self._config.option.collectonly:
            return
        results = [result_from_json(text) for _, text in sorted(self._results.items())]
        stopped = exitstatus == pytest.ExitCode.INTERRUPTED or bool(session.shouldfail or session.shouldstop)
        try:
            report, baseline = (
                Report(results=results, versions=self._versions, interrupted=stopped),
                baseline_of(self._config),
            )
            write_reports(report, self._folder, compare(report, baseline) if baseline else None)
            self._closing_line = f"agentchaos report: {self._folder / 'report.html'}"
        except UsageError as error:
            self._closing_line, session.exitstatus = f"agentchaos: {error}", pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.write_line(self._closing_line)


def _unplayed(item: pytest.Item, report: pytest.TestReport) -> Result:
    verdict: Verdict = "skipped" if report.skipped else "inconclusive"
    reason = "the test was skipped" if report.skipped else "the test broke, or its worker died"
    if not isinstance(item, ScenarioItem):
        return Result(scenario=item.nodeid, mode="test", verdict=verdict, reason=reason, target="pytest")
    result, runner = unplayed(item.scenario, reason, verdict), item.config.stash.get(RUNNER, None)
    result.target = runner.target if runner else ""
    return result
