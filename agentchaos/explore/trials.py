"""Runs, within a budget, and what each showed."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

from agentchaos.checks.judge import explored_checks
from agentchaos.checks.views import finished
from agentchaos.explore.kinds import Data
from agentchaos.history import FaultFired
from agentchaos.results import Result, Violation
from agentchaos.runner.runner import Runner
from agentchaos.scenario.spec import Scenario


class Spent(Exception):
    """The runs or the time are used up."""


@dataclass
class Trial:
    data: Data
    scenario: Scenario
    result: Result

    @cached_property
    def broken(self) -> dict[str, Violation]:
        """The first violation of each rule, less those that would only say the same again."""
        found: dict[str, Violation] = {}
        for violation in self.result.violations:
            found.setdefault(violation.check, violation)
        if "surfaces-failure" in found:
            found.pop("delivers", None)
        for symptom in ("carries-on", "finishes"):
            if len(found) > 1:
                found.pop(symptom, None)
        return found

    @cached_property
    def fired(self) -> list[int]:
        """The index of the fault behind each firing, in order."""
        return [event.index for event in self.result.history.of(FaultFired)]

    @cached_property
    def finished(self) -> bool:
        return finished(self.result.history)

    @property
    def unjudged(self) -> bool:
        """Whatever the doubt, such a run must not count as survived."""
        return self.result.verdict == "inconclusive"


@dataclass
class Probe:
    """A run that is wanted, and who wants to hear of it."""

    data: Data
    learn: Callable[[Trial], None] = lambda trial: None


class Trials:
    def __init__(self, runner: Runner, max_runs: int, max_seconds: float | None) -> None:
        self.runs = 0
        self._runner, self._unclaimed = runner, max_runs
        self._max_runs, self._max_seconds, self._began = max_runs, max_seconds or float("inf"), time.monotonic()
        self._pool = ThreadPoolExecutor(runner.jobs)
        self._broken: dict[int, tuple[str, ...]] = {}

    @property
    def spent(self) -> float:
        """The share of the runs or of the time, whichever is greater."""
        return max(self.runs / self._max_runs, (time.monotonic() - self._began) / self._max_seconds)

    def has_held(self, data: Data, check: str) -> bool:
        """Whether it has been run, and did not break that rule."""
        return check not in self._broken.get(_digest(data), (check,))

    def in_own_names(self, data: Data) -> Data:
        return self._runner.in_own_names(data)

    def batch_size(self, wanted: int) -> int:
        """Half of what is left is held back, for shrinking what the batch finds."""
        return max(1, min(max(wanted, 4 * self._runner.jobs), self._unclaimed // 2))

    def run(self, data: Data, expect: list[str] | None = None, *, unplanned: bool = True) -> Trial:
        self._claim(1)
        trial = self._play(data, expect, unplanned)
        self.runs += 1
        return trial

    def run_all(self, batch: list[Data]) -> Iterator[Trial]:
        """In order, so that what is found does not depend on which core was first."""
        self._claim(len(batch))
        for trial in self._pool.map(self._play, batch):
            self.runs += 1
            yield trial

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _claim(self, runs: int) -> None:
        if runs > self._unclaimed:
            raise Spent
        self._unclaimed -= runs

    def _play(self, data: Data, expect: list[str] | None = None, unplanned: bool = True) -> Trial:
        if time.monotonic() - self._began > self._max_seconds:
            raise Spent
        scenario = Scenario.model_validate(data)
        scenario = scenario.model_copy(update={"expect": expect or explored_checks(scenario)})
        trial = Trial(data, scenario, self._runner.run(scenario, unplanned=unplanned))
        if unplanned:
            self._broken[_digest(data)] = tuple(trial.broken)
        return trial


def _digest(data: Data) -> int:
    return hash(json.dumps(data, sort_keys=True))
