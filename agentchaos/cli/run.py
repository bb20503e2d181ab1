"""`agentchaos run`"""

import re
import signal
import sys
from pathlib import Path

import click

from agentchaos.cli.rehearse import show_rehearsal
from agentchaos.errors import UsageError
from agentchaos.hosts.extensions import load_plugins
from agentchaos.report.baseline import compare, read_baseline, write_baseline
from agentchaos.report.files import write_reports
from agentchaos.report.progress import ProgressDisplay
from agentchaos.report.terminal import print_summary
from agentchaos.results import Report
from agentchaos.runner.runner import Runner, load_scenarios
from agentchaos.scenario.loading import find_files, split_label
from agentchaos.settings import read_project

_DEFAULT_BASELINE = "agentchaos-baseline.json"


@click.command("run")
@click.argument("names", metavar="[SCENARIO]...", nargs=-1)
@click.option("--target", metavar="MODULE:FUNCTION", help="The agent. By default, the bundled guarded loop.")
@click.option("--command", metavar="CMD", help="A program to test, in any language.")
@click.option(
    "--report-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="reports/latest",
    show_default=True,
)
@click.option("--seed", type=int, help="The same seed gives the same history.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Scenarios at once.")
@click.option("--shard", metavar="K/N", default="1/1", help="Run the Kth of N parts.")
@click.option("--baseline", metavar="FILE", help="Known failures, which do not fail the build.")
@click.option("--update-baseline", is_flag=True, help="Record this run as the baseline.")
@click.option("--show-output", is_flag=True, default=None, help="Let what the agent prints through.")
@click.option("--pdb", is_flag=True, help="Open the debugger where the agent raises an exception.")
def command(
    names: tuple[str, ...], report_dir: Path, shard: str, update_baseline: bool, pdb: bool, **options: object
) -> None:
    """Run scenarios against an agent.

    A SCENARIO is a catalogue id (loop/same-call), a mode (loop), a file or a folder. The default is the
    whole catalogue.
    """
    project = read_project().but(**options)
    load_plugins(project.plugins)
    if pdb and project.command:
        raise UsageError("--pdb needs a Python target; debug a command by running it beside `agentchaos serve`")
    part = _shard(shard)
    path = Path(project.baseline or _DEFAULT_BASELINE)
    # An update adds to the file, so a damaged one must be refused before the run and not after it.
    known = read_baseline(path) if (path.exists() if update_baseline else project.baseline) else None
    report, results = Report(), {}
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A CI job that is stopped keeps its results too.
    with Runner(
        project, most_scenarios=_most_scenarios(names), debugging="exceptions" if pdb else "breakpoints"
    ) as runner:
        scenarios = load_scenarios(names, project)
        runner.versions()
        try:
            runner.rehearse(show_rehearsal)
            scenarios = runner.on_each_tool(scenarios, whole_catalogue=not names)[part]
            with ProgressDisplay(len(scenarios), runner.target) as progress:
                for index, result in runner.run_all(scenarios, progress.start):
                    results[index] = result
                    progress.add(result)
            report.versions[runner.target] = runner.versions()
        except KeyboardInterrupt:
            report.interrupted = True
    report.results = [results[index] for index in sorted(results)]

    if update_baseline and not report.interrupted:
        write_baseline(report, path)
        known = read_baseline(path)
    comparison = compare(report, known) if known else None
    print_summary(report, comparison)
    write_reports(report, report_dir, comparison)
    click.echo(f"Report: {report_dir / 'report.html'}")
    sys.exit(comparison.exit_code if comparison else report.exit_code)


def _most_scenarios(names: tuple[str, ...]) -> int:
    """Workers start before any scenario is loaded, or any tool is known."""
    return len(find_files(split_label(name)[0] for name in names))


def _shard(text: str) -> slice:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"--shard should be K/N with K from 1 to N, such as 1/2, not {text!r}")
    return slice(int(found[1]) - 1, None, int(found[2]))
