"""A report on disk, and several reports as one."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from agentchaos.errors import UsageError
from agentchaos.history import Approval, History, ToolStarted
from agentchaos.input_files import Location, depth, json_line, mistake, read_text
from agentchaos.report.baseline import Comparison
from agentchaos.report.findings import severity
from agentchaos.report.storage import MAX_DEPTH, Flaw, read_versioned, wild_figures, write_atomically
from agentchaos.results import Report, Result, result_to_json

_FIGURES = ("simulated_seconds", "wall_seconds", "steps", "input_tokens", "output_tokens", "usd", "context_window")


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
    return read_versioned(_file(path), Report, _flaws, noun="report", key="results", unless_given={"started": ""})


def report_mistake(path: Path, location: Location, cause: str) -> UsageError:
    """For what shows only when a report is used."""
    return mistake(_file(path), json_line(read_text(_file(path), "report"), location), cause)


def _file(path: Path) -> Path:
    return path / "report.json" if os.path.isdir(path) else path


def _flaws(report: Report) -> Iterator[Flaw]:
    """What could not be drawn or saved again. A reference that leads nowhere can."""
    too_deep = f"nested past the limit of {MAX_DEPTH} levels"
    for index, result in enumerate(report.results):
        yield from wild_figures(result, ("results", index), *_FIGURES)
        if depth(result.definition) > MAX_DEPTH:
            yield ("results", index, "definition"), too_deep
        for seq, event in enumerate(result.history):
            location = ("results", index, "history", "events", seq)
            yield from wild_figures(event, location, "at", "tokens")
            if isinstance(event, ToolStarted | Approval) and depth(event.arguments) > MAX_DEPTH:
                yield (*location, "arguments"), too_deep


def merge(reports: Iterable[Report]) -> Report:
    """Join shards or targets. Of two runs with one target, scenario and seed, the worse is kept."""
    merged = Report(started="")
    worst: dict[tuple[str, str, int], Result] = {}
    for report in reports:
        merged.interrupted |= report.interrupted
        merged.started = min(filter(None, (merged.started, report.started)), default="")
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
