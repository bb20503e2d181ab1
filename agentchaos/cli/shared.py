"""What several commands share: options, reading the settings, and how a run ends."""

import sys
from pathlib import Path
from typing import NoReturn

import click

from agentchaos.hosts.extensions import load_plugins
from agentchaos.report.baseline import Baseline, compare
from agentchaos.report.files import write_reports
from agentchaos.report.terminal import print_summary
from agentchaos.report.wording import one_line
from agentchaos.results import Report
from agentchaos.settings import Project, read_project

target_option = click.option(
    "--target", metavar="MODULE:FUNCTION", help="The agent. By default, the one in the settings, or the guarded loop."
)
command_option = click.option("--command", metavar="CMD", help="A program to test, in any language.")
baseline_option = click.option("--baseline", metavar="FILE", help="Known failures, which do not fail the build.")
show_output_option = click.option(
    "--show-output", is_flag=True, default=None, help="Let what the agent prints through."
)
report_dir_option = click.option(
    "--report-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="reports/latest",
    show_default=True,
    help="Where the report goes.",
)


def project_with(**options: object) -> Project:
    """The settings under a command's options, with their plugins loaded."""
    project = read_project().but(**options)
    load_plugins(project.plugins)
    return project


def show_rehearsal(doing: str) -> None:
    click.echo(f"Rehearsal: {one_line(doing, 160)}", err=True)


def publish(report: Report, folder: Path, baseline: Baseline | None = None) -> NoReturn:
    """Print first, so that a folder which cannot be written does not lose the verdicts."""
    comparison = compare(report, baseline) if baseline else None
    print_summary(report, comparison)
    write_reports(report, folder, comparison)
    click.echo(f"Report: {one_line(str(folder / 'report.html'))}")
    sys.exit(comparison.exit_code if comparison else report.exit_code)
