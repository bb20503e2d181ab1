"""`agentchaos run`"""

import re
import shlex
import signal
from pathlib import Path

import click

from agentchaos.cli.shared import (
    baseline_option,
    command_option,
    project_with,
    publish,
    report_dir_option,
    show_output_option,
    show_rehearsal,
    target_option,
)
from agentchaos.errors import UsageError
from agentchaos.report.baseline import read_baseline, write_baseline
from agentchaos.report.files import read_report
from agentchaos.report.progress import ProgressDisplay
from agentchaos.results import Report
from agentchaos.runner.runner import Runner, load_scenarios
from agentchaos.scenario.loading import find_files, split_label

_RERUN_FOLDER = "failed"
_DEFAULT_BASELINE = "agentchaos-baseline.json"


@click.command("run")
@click.argument("names", metavar="[SCENARIO]...", nargs=-1)
@target_option
@command_option
@report_dir_option
@click.option("--seed", type=int, help="The same seed gives the same history.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Scenarios at once.")
@click.option("--shard", metavar="K/N", default="1/1", help="Run the Kth of N parts.")
@baseline_option
@click.option("--update-baseline", is_flag=True, help="Record this run as the baseline.")
@show_output_option
@click.option("--pdb", is_flag=True, help="Open the debugger where the agent raises an exception.")
@click.option("--failed", is_flag=True, help="Run only what failed or was inconclusive last time.")
@click.option("-x", "--exit-first", is_flag=True, help="Stop at the first failure that the baseline does not know.")
def command(
    names: tuple[str, ...],
    report_dir: Path,
    shard: str,
    update_baseline: bool,
    pdb: bool,
    failed: bool,
    exit_first: bool,
    **options: object,
) -> None:
    """Run scenarios against an agent.

    A SCENARIO is a catalogue id (loop/same-call), a mode (loop), a file or a folder. The default is the
    whole catalogue.
    """
    project = project_with(**options)
    if pdb and project.command:
        raise UsageError("--pdb needs a Python target; debug a command by running it beside `agentchaos serve`")
    part = _shard(shard)
    if failed:
        if names:
            raise UsageError("--failed chooses the scenarios itself, so give it none")
        names, report_dir = _left_to_mend(report_dir, project.target_name), report_dir / _RERUN_FOLDER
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
                    if exit_first and result.verdict == "fail" and not (known and known.knows(result)):
                        report.interrupted = len(results) < len(scenarios)
                        break
            report.versions[runner.target] = runner.versions()
        except KeyboardInterrupt:
            report.interrupted = True
    report.results = [results[index] for index in sorted(results)]

    if update_baseline and not report.interrupted:
        write_baseline(report, path)
        known = read_baseline(path)
    publish(report, report_dir, known)


def _left_to_mend(report_dir: Path, target: str) -> tuple[str, ...]:
    """A rerun has a folder of its own, so that the full report stays whole and none mixes two runs."""
    full, rerun = report_dir / "report.json", report_dir / _RERUN_FOLDER / "report.json"
    results = {result.scenario: result for result in read_report(full).results if result.target == target}
    if rerun.exists() and rerun.stat().st_mtime >= full.stat().st_mtime:
        last = read_report(rerun)
        if last.results and not last.interrupted and last.results[0].target == target:
            results = {result.scenario: result for result in last.results}
    left = [result for result in results.values() if result.verdict in ("fail", "inconclusive") and result.replay]
    if not left:
        raise UsageError(f"{report_dir} has nothing left to rerun for {target}; run without --failed to be sure")
    return tuple(shlex.split(result.replay)[2] for result in left)


def _most_scenarios(names: tuple[str, ...]) -> int:
    """Workers start before any scenario is loaded, or any tool is known."""
    return len(find_files(split_label(name)[0] for name in names))


def _shard(text: str) -> slice:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"--shard should be K/N with K from 1 to N, such as 1/2, not {text!r}")
    return slice(int(found[1]) - 1, None, int(found[2]))
