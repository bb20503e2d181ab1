"""What containment adds to a scenario: the same host, in a process with it and in one without, taking turns.

Usage: python benchmarks/containment.py [ROUNDS]. Exits with 1 if it adds more than 15 ms.
"""

import multiprocessing
import operator
import os
import resource
import statistics
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

from agentchaos.hosts.cleanup import keep_temporary_files_in, scratch_folder
from agentchaos.hosts.containment.enclosure import Enclosure, enclose
from agentchaos.hosts.python.fork_host import ForkHost
from agentchaos.profile import Profile
from agentchaos.runner.runner import load_scenarios
from agentchaos.settings import Project

MOST_MILLISECONDS = 15
WARM_UPS = 3


def clocks() -> tuple[float, float]:
    """Wall time, and the CPU time of this process and its children."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return time.perf_counter(), sum(usage.ru_utime + usage.ru_stime for usage in usages)


def serve(line: Connection, scratch: Path, contained: bool) -> None:
    keep_temporary_files_in(scratch)
    project, began = Project(), time.perf_counter()
    enclosure = enclose(project, scratch) if contained else Enclosure()
    line.send((enclosure.level, time.perf_counter() - began))
    host = ForkHost(project, {}, enclosure)
    definition = load_scenarios(["loop/healthy-simple"])[0].as_data()
    while line.recv():
        began = clocks()
        assert '"verdict":"pass"' in host.run(definition, 0, False, Profile())
        line.send([(end - start) * 1000 for start, end in zip(began, clocks(), strict=True)])
    os._exit(0)


def main(rounds: int) -> int:
    with scratch_folder(in_memory=True) as scratch:
        lines, workers = [], []
        for contained in (False, True):
            ours, theirs = multiprocessing.Pipe()
            workers.append(
                multiprocessing.get_context("fork").Process(target=serve, args=(theirs, Path(scratch), contained))
            )
            workers[-1].start()
            lines.append(ours)
            level, set_up = ours.recv()
        times: tuple[list[list[float]], ...] = [], []
        for _ in range(WARM_UPS + rounds):
            for line, taken in zip(lines, times, strict=True):
                line.send(True)
                taken.append(line.recv())
        for line, worker in zip(lines, workers, strict=True):
            line.send(False)
            worker.join()
    print(f"{level}\nonce for each worker: {set_up * 1000:.0f} ms")
    added = []
    for index, clock in enumerate(("wall", "CPU")):
        bare, within = ([each[index] for each in taken[WARM_UPS:]] for taken in times)
        added.append(statistics.median(map(operator.sub, within, bare)))
        usual = statistics.median(bare)
        print(f"{clock}, median of {rounds} pairs: {added[-1]:+.1f} ms on {usual:.1f} ms, {1 + added[-1] / usual:.2f}x")
    return int(max(added) > MOST_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
