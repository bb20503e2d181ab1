"""Measures exploration. Run from the repository's root: python -m benchmarks.explore --help"""

import os
import resource
import statistics
import sys
import time
from pathlib import Path

import click

from agentchaos.explore.explorer import explore
from agentchaos.explore.summary import conclusion, describe
from agentchaos.runner.runner import Runner, load_scenarios
from agentchaos.settings import Project
from tests.explore.hunting import hunt
from tests.explore.planted import BUGS


@click.group()
def main():
    pass


@main.command()
@click.option("--seeds", default="0,1,2,3,4", show_default=True)
@click.argument("names", nargs=-1)
def planted(seeds, names):
    """Whether a default run finds each planted bug, and shrinks it to a known minimum."""
    missed = 0
    for name in names or BUGS:
        hunts = [hunt(name, seed=int(seed)) for seed in seeds.split(",")]
        missed += sum(not found for found, _ in hunts)
        runs = " ".join(f"{exploration.runs if found else 'missed':>6}" for found, exploration in hunts)
        print(f"{name:34} {len(BUGS[name].minima[0])} fault(s), found after runs: {runs}", flush=True)
        for finding in (finding for found, exploration in hunts if not found for finding in exploration.findings):
            print(f"    instead: {finding.scenario.title}")
    sys.exit(bool(missed))


@main.command()
@click.option("--target", default="examples.langchain_agent:checkpointed", show_default=True)
def restart(target):
    """A kill and resume, in warm forks and in cold processes."""
    (scenario,) = load_scenarios(["crash/between-steps"])
    seconds = {}
    for fork, repeats in ((True, 15), (False, 3)):
        with Runner(Project(target=target, fork=fork, jobs=1)) as runner:
            results = [runner.run(scenario) for _ in range(repeats + 1)][1:]
        assert all(result.verdict == "pass" for result in results), results[0]
        seconds[fork] = statistics.median(result.wall_seconds for result in results)
    print(f"warm {seconds[True] * 1000:.0f} ms, cold {seconds[False] * 1000:.0f} ms")
    print(f"warm is {seconds[False] / seconds[True]:.1f} times faster")


@main.command()
@click.option("--target", default="agentchaos.bundled:guarded", show_default=True)
@click.option("--runs", default=400, show_default=True)
def cores(target, runs):
    """Runs a second with the whole process tree held to one core, then to two (Linux)."""
    available, rates = sorted(os.sched_getaffinity(0)), []
    for jobs in (1, 2):
        os.sched_setaffinity(0, available[:jobs])
        rates.append(_rate(Project(target=target, jobs=jobs), runs))
        print(f"{jobs} core(s): {rates[-1]:.1f} runs a second")
    print(f"two cores are {rates[1] / rates[0]:.2f} times as fast")


def _rate(project, runs):
    """From the first result on, so that importing the target is left out."""
    moments = []
    exploration = explore(project, max_runs=runs, on_progress=lambda _: moments.append(time.perf_counter()))
    return (exploration.runs - 1) / (moments[-1] - moments[0])


@main.command()
@click.option("--target", default="agentchaos.bundled:guarded", show_default=True)
@click.option("--runs", default=10_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def soak(target, runs, seed):
    """A long exploration, with the resident memory of this process and its workers along the way (Linux)."""
    project, samples = Project(target=target), []

    def sample(exploration):
        if exploration.runs >= (len(samples) + 1) * runs // 10:
            samples.append(_resident_megabytes())
            print(f"run {exploration.runs:6,}: {samples[-1]:.0f} MB", flush=True)

    def show(finding):
        print(describe(finding, project), flush=True)

    exploration = explore(project, seed=seed, max_runs=runs, on_progress=sample, on_finding=show)
    print(conclusion(exploration))
    print(f"memory at the end is {samples[-1] / samples[1]:.2f} times that after a fifth of the runs")
    sys.exit(exploration.exit_code)


def _resident_megabytes():
    workers = [pid for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split()]
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in ("self", *workers))
    return pages * resource.getpagesize() / 1e6


if __name__ == "__main__":
    main()
