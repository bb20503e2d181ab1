"""Running a saved result again, and finding where its history first differs."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal

from agentchaos.history import History
from agentchaos.results import Result
from agentchaos.runner.runner import Runner
from agentchaos.scenario.spec import Scenario

_RERUNS = 8
"""After a difference. An agent that tosses one coin passes for a changed one about once in 128 times."""


@dataclass(frozen=True)
class Replay:
    outcome: Literal["same", "changed", "not deterministic"]
    before: Result
    after: Result
    seq: int | None
    """The first event that differs."""


def first_difference(before: History, after: History) -> int | None:
    return next((seq for seq, (old, new) in enumerate(zip_longest(before, after)) if old != new), None)


def replay(runner: Runner, scenario: Scenario, saved: Result | None = None) -> Replay:
    """A changed agent differs from its past. One that is not deterministic differs from itself."""
    fresh = runner.run(scenario, saved.seed if saved else None)
    saved = saved or fresh
    if saved.release != fresh.release:
        return Replay("same" if saved.verdict == fresh.verdict else "changed", saved, fresh, None)
    seq = first_difference(saved.history, fresh.history)
    for _ in range(1 if seq is None and saved is not fresh else _RERUNS - 1):
        again = runner.run(scenario, fresh.seed)
        if (drift := first_difference(fresh.history, again.history)) is not None:
            return Replay("not deterministic", fresh, again, drift)
    return Replay("same" if seq is None else "changed", saved, fresh, seq)
