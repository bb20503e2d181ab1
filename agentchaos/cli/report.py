"""`agentchaos report`"""

from pathlib import Path

import click

from agentchaos.cli.shared import baseline_option, publish, report_dir_option
from agentchaos.report.baseline import read_baseline
from agentchaos.report.files import merge, read_report, without_histories
from agentchaos.settings import read_project


@click.command("report")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@report_dir_option
@baseline_option
@click.option("--no-histories", is_flag=True, help="Leave out timelines and charts, for a small report.")
def command(paths: tuple[Path, ...], report_dir: Path, baseline: str | None, no_histories: bool) -> None:
    """Merge saved reports (shards, or several targets) and draw them again.

    A PATH is a report.json or its folder. The exit code is that of the merged report.
    """
    baseline = baseline or read_project().baseline
    known = read_baseline(Path(baseline)) if baseline else None
    reports = map(read_report, paths)
    report = merge(map(without_histories, reports) if no_histories else reports)
    publish(report, report_dir, known)
