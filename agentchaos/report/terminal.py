"""The summary of a run, for a terminal or a log."""

import os

import click

from agentchaos.report.assessment import Assessment, assess
from agentchaos.report.baseline import Comparison
from agentchaos.report.findings import Finding, findings
from agentchaos.report.losses import loss
from agentchaos.report.text import failure_block, traceback_lines
from agentchaos.report.wording import VERDICT_MARKS, listing, one_line
from agentchaos.results import SIX_MODES, Report

_COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow", "skipped": "cyan"}


def print_summary(report: Report, comparison: Comparison | None = None) -> None:
    """With a baseline, only the failures that it does not know get a block, unless one is being replayed alone."""
    assessments = assess(report)
    for assessment in assessments:
        if len(assessments) > 1:
            _echo(f"\n== {one_line(assessment.name)} ==", bold=True)
        results = assessment.total.results
        news = [result for result in results if not (comparison and comparison.baseline.knows(result))]
        found = findings(results if len(report.results) == 1 else news)
        _print_unjudged(assessment)
        for number, finding in enumerate(found, 1):
            _print_finding(number, finding, assessment.lines_for(finding))
        _print_modes(assessment)
        for number, finding in enumerate(found[:3] if len(found) > 1 else [], 1):
            click.echo(f"{'Fix first:' if number == 1 else '':11}{number}. {one_line(finding.headline)}")
    if comparison:
        click.echo()
        for change in comparison.changes:
            target = f"{one_line(change.result.target)} " if len(assessments) > 1 else ""
            click.echo(f"  {change.kind:12} {target}{change}")
        _echo(comparison.summary, "fail" if comparison.exit_code else "pass", bold=True)


def _print_finding(number: int, finding: Finding, code: list[str]) -> None:
    check = finding.violation.check
    _echo(f"\n{number}. {one_line(finding.headline)} [{finding.harm}]", "fail", bold=True)
    click.echo(failure_block(finding.example, only=check, code=code))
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
            if verdict == "inconclusive":
                for line in (*traceback_lines(results[0]), *filter(None, [one_line(results[0].replay, 2000)])):
                    click.echo(f"    {line}")


def _print_modes(assessment: Assessment) -> None:
    click.echo()
    modes = [(one_line(mode, 40), tally) for mode, tally in assessment.modes.items() if tally.results]
    clean = [mode for mode, tally in modes if mode not in SIX_MODES and set(tally.counts) == {"pass"}]
    modes = [(mode, tally) for mode, tally in modes if mode not in clean or len(clean) == 1]
    width = max((len(mode) for mode, _ in modes), default=0)
    for mode, tally in modes:
        _echo(f"  {VERDICT_MARKS[tally.verdict]} {mode:{width}}  {tally}", tally.verdict)
    if len(clean) > 1:
        _echo(f"  {VERDICT_MARKS['pass']} all passed in {listing(clean, 30)}", "pass")
    _echo(f"\n{assessment.answer}. {assessment.why}", assessment.verdict, bold=True)
    for line in assessment.scope:
        click.echo(line)


def _echo(text: str, verdict: str = "", *, bold: bool = False) -> None:
    click.secho(text, fg=_COLOURS.get(verdict), bold=bold, color=False if os.environ.get("NO_COLOR") else None)
