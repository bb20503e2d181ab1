"""What a verdict on a Node agent costs beside the agent's own start-up, and whether skipping waits changes any.

Run from the checkout, after `npm --prefix examples/vercel_ai install`: python -m benchmarks.node_agent --help
"""

import argparse
import os
import subprocess
import time
from statistics import median

import agentchaos
from agentchaos.history import RunStarted

parser = argparse.ArgumentParser()
parser.add_argument("scenarios", nargs="*", help="by default, the catalogue")
parser.add_argument("--agent", default="stock.ts", help="a file in examples/vercel_ai")
parser.add_argument("--jobs", type=int, help="by default, one a core")
parser.add_argument("--real-time", action="store_true", help="play again in real time, which takes minutes")
OPTIONS = parser.parse_args()
AGENT = ["node", f"examples/vercel_ai/{OPTIONS.agent}"]
DECIDED = ("pass", "fail")


def cpu_seconds():
    return sum(os.times()[:4])


def start_up():
    """Wall and CPU seconds. With no job file, the agent imports all that it needs and then stops."""
    began, used = time.perf_counter(), cpu_seconds()
    assert b"job.ts" in subprocess.run(AGENT, capture_output=True).stderr
    return time.perf_counter() - began, cpu_seconds() - used


def catalogue(real_time):
    starts = [start_up() for _ in range(4)]
    began, used = time.perf_counter(), cpu_seconds()
    settings = {"command": " ".join(AGENT), "real_time": real_time, "jobs": OPTIONS.jobs}
    results = agentchaos.run(*OPTIONS.scenarios, **settings).results
    wall, cpu = time.perf_counter() - began, cpu_seconds() - used
    start_wall, start_cpu = map(median, zip(*starts, *(start_up() for _ in range(3)), strict=True))
    verdicts = {
        r.scenario: (r.verdict, sorted({v.check for v in r.violations})) for r in results if r.verdict in DECIDED
    }
    processes = sum(len(result.history.of(RunStarted)) for result in results)
    print(f"{'Real' if real_time else 'Simulated'} time: {len(verdicts)} verdicts of {len(results)} in {wall:.0f} s")
    print(f"  wall time for each: {wall / len(verdicts) / start_wall:.2f}x a start-up of {start_wall:.2f} s")
    print(f"  CPU time for each: {cpu / len(verdicts) / start_cpu:.2f}x a start-up of {start_cpu:.2f} s")
    print(f"  processes for each: {processes / len(verdicts):.2f}, without rehearsal, controls and replays")
    slowest = sorted(results, key=lambda result: -result.wall_seconds)[:6]
    print("  slowest:", ", ".join(f"{result.scenario} {result.wall_seconds:.0f} s" for result in slowest), flush=True)
    return verdicts


simulated = catalogue(real_time=False)
if OPTIONS.real_time:
    real = catalogue(real_time=True)
    both = simulated.keys() & real.keys()
    print(f"{len(both)} have a verdict both ways")
    print("  different:", {name: (simulated[name], real[name]) for name in both if simulated[name] != real[name]})
    print("  only in simulated time:", sorted(simulated.keys() - both))
    print("  only in real time:", sorted(real.keys() - both))
