"""`agentchaos report`"""

import sys
from pathlib import Path

import click

from agentchaos.report.baseline import compare, read_baseline
from agentchaos.report.files import merge, read_report, without_histories, write_reports
from agentchaos.report.terminal import print_summary
from agentchaos.report.wording import one_line
from agentchaos.settings import read_project


@click.command("report")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--report-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="reports/latest",
    show_default=True,
    help="Where the merged report goes.",
)
@click.option(
    "--baseline",
    metavar="FILE",
    help="Known failures, which do not fail the build.",
)
@click.option("--no-histories", is_flag=True, help="Leave out timelines and charts, for a small report.")
def command(paths: tuple[Path, ...], report_dir: Path, baseline: str | None, no_histories: bool) -> None:
    """Merge saved reports (shards, or several targets) and draw them again.

    A PATH is a report.json or its folder. The exit code is that of the merged report.
    """
    baseline = baseline or read_project().baseline
    known = read_baseline(Path(baseline)) if baseline else None
    reports = map(read_report, paths)
    report = merge(map(without_histories, reports) if no_histories else reports)
    comparison = compare(report, known) if known else None
    write_reports(report, report_dir, comparison)
    print_summary(report, comparison)
    click.echo(f"Report: {one_line(str(report_dir / 'report.html'))}")
    sys.exit(comparison.exit_code if comparison else report.exit_code)
