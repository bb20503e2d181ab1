"""Playing agents of the corpus, and comparing each verdict with what is expected."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

from tests.corpus.expectations import CORPUS


@dataclass(frozen=True)
class Played:
    agent: str
    scenario: str
    verdict: str
    why: str
    mistake: str | None
    needed_setting: bool

    def __str__(self):
        return f"{self.mistake}: {self.agent} on {self.scenario}: {self.verdict} {self.why}".rstrip()


def play(agents, *, full=False):
    """These agents share one process. Raises if it dies, so that no agent goes unjudged."""
    worker = subprocess.run(
        [sys.executable, "-m", "tests.corpus.worker"],
        input=json.dumps(
            {name: [each.scenarios(full), each.setting, each.entry, each.declares] for name, each in agents.items()}
        ),
        cwd=CORPUS.parents[1],
        env=os.environ | {"PYTHONHASHSEED": "0"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if worker.returncode:
        raise RuntimeError(f"the corpus's worker ended with status {worker.returncode}:\n{worker.stderr[-2000:]}")
    return [_compared(result, agents[result["agent"]]) for result in map(json.loads, worker.stdout.splitlines())]


def _compared(result, expectation):
    scenario, verdict, violations = result["scenario"], result["verdict"], result["violations"]
    why = result["reason"] + "; ".join(f"[{found['check']}] {found['message']}" for found in violations[:3])
    mistake = expectation.mistake(scenario, verdict, {found["check"] for found in violations})
    return Played(result["agent"], scenario, verdict, why, mistake, result["needed_setting"])
