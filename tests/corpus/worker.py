"""Hosts many agents in turn in one process, because importing an SDK costs more than playing a scenario.

It is given `{AGENT: [[SCENARIO or MODE, ...], SETTING, IS_ENTRY, DECLARES]}` as JSON, and prints a line of JSON for
each result.
"""

import gc
import json
import os
import sys
import tomllib
from functools import cache
from pathlib import Path

from agentchaos.hosts.cleanup import adopt_orphans, keep_temporary_files_in, scratch_folder
from agentchaos.hosts.python.fork_host import ForkHost
from agentchaos.rehearsal.learning import rehearse
from agentchaos.rehearsal.stage import Stage
from agentchaos.results import result_from_json
from agentchaos.runner.runner import load_scenarios
from agentchaos.settings import Project
from agentchaos.user_tools.discovery.heap import _frozen_functions


class HarmlessStage(Stage):
    """This process is not contained, but the corpus's tools reach nothing."""

    may_call_real_tools = True


@cache
def definitions(name):
    return {scenario.id: scenario.as_data() for scenario in load_scenarios([name])}


def meanings_from(reason, setting):
    """What a user would set after reading the reason: its last line as it is, or with the true meaning put in."""
    _, found, line = reason.partition(" set: meanings = ")
    printed = tomllib.loads(f"meanings = {line}")["meanings"] if found and setting else {}
    return printed if setting == "as printed" else dict.fromkeys(printed, setting)


def results(agent, names, setting, is_entry, declares):
    # A host imports anew, after a crash, only the modules that it was the first to import.
    for module in [module for module in sys.modules if module.startswith("tests.corpus.")]:
        del sys.modules[module]
        _frozen_functions.pop(module, None)
    project = Project(**{"entry" if is_entry else "target": f"tests.corpus.{agent.replace('/', '.')}"}, **declares)
    host = ForkHost(project, {})

    def play(scenario, profile):
        return result_from_json(host.run(scenario.as_data(), project.seed, False, profile))

    profile = rehearse(HarmlessStage(project, play, lambda doing: None))
    chosen = {id: definition for name in names for id, definition in definitions(name).items()}
    for definition in chosen.values():
        result = json.loads(host.run(definition, project.seed, False, profile))
        if meanings := meanings_from(result["reason"], setting):
            host.project = project.but(meanings=meanings)
            result = json.loads(host.run(definition, project.seed, False, profile))
            host.project = project
        told = {key: result[key] for key in ("scenario", "verdict", "reason", "violations")}
        yield told | {"needed_setting": bool(meanings)}


def main():
    orders = json.load(sys.stdin)
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Agents may print.
    gc.set_threshold(100_000)  # Importing makes no garbage worth the search.
    adopt_orphans()
    with scratch_folder(in_memory=True) as scratch:
        keep_temporary_files_in(Path(scratch))
        for agent, order in orders.items():
            for result in results(agent, *order):
                print(json.dumps({"agent": agent, **result}), file=answers, flush=True)


if __name__ == "__main__":
    main()
    os._exit(0)  # Without waiting for threads that an import started.
