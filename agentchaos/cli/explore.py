"""`agentchaos explore`"""

import signal
import sys
import tempfile
from pathlib import Path

import click
from hypothesis.configuration import set_hypothesis_home_dir

from agentchaos.cli.shared import (
    command_option,
    project_with,
    target_option,
)
from agentchaos.explore.explorer import DEFAULT_RUNS, Exploration, explore
from agentchaos.explore.summary import conclusion, coverage_lines, describe
from agentchaos.exploring import one_scenario
from agentchaos.report.wording import count, one_line

_RUNS_A_LINE = 250
_UNBOUNDED = 10**9


@click.command("explore")
@click.argument("name", metavar="[SCENARIO]", required=False)
@target_option
@command_option
@click.option("--seed", type=int, default=0, help="The same seed tries the same scenarios.")
@click.option("--max-runs", type=click.IntRange(1), help=f"Runs in all, shrinking included. [default: {DEFAULT_RUNS}]")
@click.option("--max-seconds", type=click.FloatRange(0, min_open=True), help="Stop after this much real time.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Runs at once. By default, one a core.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="findings",
    show_default=True,
    help="Where findings are saved.",
)
def command(
    name: str | None, seed: int, max_runs: int | None, max_seconds: float | None, out: Path, **options: object
) -> None:
    """Search for failures, and save each as a short scenario file.

    Faults go into the task of SCENARIO (a catalogue id or a file), or else into tasks of several shapes.
    Exit codes: 0 nothing found, 1 a finding, 2 bad input, 3 nothing was really tried.
    """
    project = project_with(**options)
    scenario = one_scenario(name) if name else None
    max_runs = max_runs or (_UNBOUNDED if max_seconds else DEFAULT_RUNS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A CI job that is stopped keeps its findings too.
    click.echo(f"Exploring {one_line(project.target_name)}")
    progress = _Progress(max_runs)
    with tempfile.TemporaryDirectory() as cache:
        set_hypothesis_home_dir(cache)  # Or it leaves a folder in the user's project.
        exploration = explore(
            project,
            scenario,
            seed=seed,
            max_runs=max_runs,
            max_seconds=max_seconds,
            out=out,
            on_progress=progress.show,
            on_finding=lambda finding: progress.say(f"Found {one_line(str(finding.path))}"),
        )
    progress.say("")
    for finding in exploration.findings:
        click.echo(f"{describe(finding, project)}\n")
    for line in coverage_lines(exploration):
        click.echo(line)
    if exploration.containment:
        click.echo(f"Containment: {one_line(str(exploration.containment), 600)}.")
    click.secho(f"\n{conclusion(exploration)}", bold=True)
    sys.exit(exploration.exit_code)


class _Progress:
    """One line that is redrawn on a terminal, and a line now and then anywhere else."""

    def __init__(self, max_runs: int) -> None:
        self._of = "" if max_runs == _UNBOUNDED else f" of {max_runs:,}"
        self._wipe = "\r\x1b[K" if sys.stdout.isatty() else ""
        self._shown = 0

    def show(self, exploration: Exploration) -> None:
        if self._wipe or exploration.runs >= self._shown + _RUNS_A_LINE:
            self._shown = exploration.runs
            line = f"Run {exploration.runs:,}{self._of}, {count(len(exploration.findings), 'finding')}"
            click.echo(self._wipe + line, nl=not self._wipe)

    def say(self, line: str) -> None:
        click.echo(self._wipe + line)
