"""Progress while scenarios run, and the summary when they are done."""

import os
import sys
from collections import Counter
from typing import TYPE_CHECKING, Self

import click

from agentchaos.report.assessment import Assessment, assess
from agentchaos.report.baseline import Comparison
from agentchaos.report.findings import Finding, broken_checks, findings
from agentchaos.report.losses import loss
from agentchaos.report.text import failure_block
from agentchaos.report.wording import VERDICT_MARKS, VERDICT_WORDS, count, listing, one_line
from agentchaos.results import Report, Result

if TYPE_CHECKING:
    import rich.progress

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "skipped": "cyan"}


class ProgressDisplay:
    """A live bar on a terminal, and one line for each result anywhere else."""

    def __init__(self, total: int, target: str) -> None:
        self._total, self._target = total, target
        self._counts: Counter[str] = Counter()
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        click.echo(f"Running {count(self._total, 'scenario')} against {one_line(self._target)}")
        if sys.stdout.isatty():
            self._bar = _bar()
            self._bar.add_task("", total=self._total)
            self._bar.start()
        return self

    def add(self, result: Result) -> None:
        if self._bar is None:
            click.echo(_result_line(result))
            return
        self._counts[VERDICT_WORDS[result.verdict]] += 1
        so_far = ", ".join(f"{number} {word}" for word, number in self._counts.items())
        self._bar.update(self._bar.task_ids[0], advance=1, description=so_far, refresh=True)

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()


def _bar() -> "rich.progress.Progress":
    from rich import progress

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TextColumn("{task.description}")
    # No refresh thread and no redirected streams: the runner forks, and a child would inherit them.
    return progress.Progress(*columns, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False)


def _result_line(result: Result) -> str:
    why = listing(broken_checks(result)) or one_line(result.reason, 160)
    return f"{result.verdict:12} {one_line(result.scenario)}" + (f" ({why})" if why else "")


def print_summary(report: Report, comparison: Comparison | None = None) -> None:
    """With a baseline, only the failures that it does not know get a block."""
    assessments = assess(report)
    for assessment in assessments:
        if len(assessments) > 1:
            _echo(f"\n== {one_line(assessment.name)} ==", bold=True)
        results = assessment.total.results
        news = [result for result in results if not (comparison and comparison.baseline.knows(result))]
        for number, finding in enumerate(findings(news), 1):
            _print_finding(number, finding)
        _print_unjudged(assessment)
        _print_modes(assessment)
    if comparison:
        click.echo()
        for change in comparison.changes:
            target = f"{one_line(change.result.target)} " if len(assessments) > 1 else ""
            click.echo(f"  {change.kind:12} {target}{change}")
        _echo(comparison.summary, "fail" if comparison.exit_code else "pass", bold=True)


def _print_finding(number: int, finding: Finding) -> None:
    check = finding.violation.check
    _echo(f"\n{number}. {one_line(finding.headline)} [{finding.harm}]", "fail", bold=True)
    click.echo(failure_block(finding.example, only=check))
    if cost := loss(finding.example, check):
        click.echo(f"  Cost      {cost}")
    if others := [result.scenario for result in finding.results[1:]]:
        click.echo(f"  Also in   {listing(others, 12)}")


def _print_unjudged(assessment: Assessment) -> None:
    for verdict in ("inconclusive", "skipped"):
        if groups := assessment.total.by_reason(verdict):
            _echo(f"\n{verdict.capitalize()}", verdict, bold=True)
        for reason, results in groups.items():
            click.echo(f"  {listing([result.scenario for result in results])}: {one_line(reason, 1000)}")


def _print_modes(assessment: Assessment) -> None:
    click.echo()
    modes = [(one_line(mode, 40), tally) for mode, tally in assessment.modes.items() if tally.results]
    width = max((len(mode) for mode, _ in modes), default=0)
    for mode, tally in modes:
        _echo(f"  {VERDICT_MARKS[tally.verdict]} {mode:{width}}  {tally}", tally.verdict)
    _echo(f"\n{assessment.answer}. {assessment.why}", assessment.verdict, bold=True)
    for line in assessment.scope:
        click.echo(line)
    if assessment.findings:
        click.echo(f"A hardened agent to copy from: {assessment.example} (docs/frameworks.md)")


def _echo(text: str, verdict: str = "", *, bold: bool = False) -> None:
    click.secho(text, fg=_COLOURS.get(verdict), bold=bold, color=False if os.environ.get("NO_COLOR") else None)
