"""A report on disk, and several reports as one."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from agentchaos.history import History
from agentchaos.report.baseline import Comparison
from agentchaos.report.findings import severity
from agentchaos.report.storage import read_versioned, write_atomically
from agentchaos.results import Report, Result, result_to_json


def write_reports(report: Report, folder: Path, baseline: Comparison | None = None) -> None:
    """Write report.json first, since the other three can be redrawn from it."""
    from agentchaos.report.html import to_html
    from agentchaos.report.junit import to_junit
    from agentchaos.report.markdown import to_markdown

    write_atomically(folder / "report.json", _to_json(report))
    write_atomically(folder / "junit.xml", to_junit(report, baseline))
    write_atomically(folder / "report.md", to_markdown(report, baseline))
    write_atomically(folder / "report.html", to_html(report, baseline))


def read_report(path: Path) -> Report:
    """Read a report.json, given the file or its folder."""
    file = path / "report.json" if path.is_dir() else path
    return read_versioned(file, Report, noun="report", key="results")


def merge(reports: Iterable[Report]) -> Report:
    """Join shards or targets. Of two runs with one target, scenario and seed, the worse is kept."""
    merged = Report()
    worst: dict[tuple[str, str, int], Result] = {}
    for report in reports:
        merged.interrupted |= report.interrupted
        for target, versions in report.versions.items():
            merged.versions.setdefault(target, {}).update(versions)
        for result in report.results:
            key = (result.target, result.scenario, result.seed)
            worst[key] = max(worst.get(key, result), result, key=severity)
    merged.results = list(worst.values())
    return merged


def without_histories(report: Report) -> Report:
    results = [replace(result, history=History(), definition={}) for result in report.results]
    return replace(report, results=results)


def _to_json(report: Report) -> str:
    """One result a line, so that diffs and error messages point at one."""
    head = json.dumps({name: value for name, value in vars(report).items() if name != "results"})
    results = ",\n".join(map(result_to_json, report.results))
    return f'{head.removesuffix("}")}, "results": [\n{results}\n]}}\n'
