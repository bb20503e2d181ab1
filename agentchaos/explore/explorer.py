"""The order of an exploration: calm runs, single faults, then everything else by turns."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from agentchaos.checks.judge import checks_for
from agentchaos.checks.views import main_requests
from agentchaos.containment import Containment
from agentchaos.explore.coverage import Coverage
from agentchaos.explore.findings import Counterexample, Counterexamples
from agentchaos.explore.kinds import Data, Kind, all_kinds
from agentchaos.explore.pairs import Pairs
from agentchaos.explore.search import search
from agentchaos.explore.sweep import Sweep
from agentchaos.explore.tasks import RULE, default_tasks, tasks_from
from agentchaos.explore.trials import Probe, Spent, Trial, Trials
from agentchaos.runner.runner import Runner
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project
from agentchaos.text import shows

DEFAULT_RUNS = 2000
_WHOLE_SWEEP = 256
"""Paid for at once, so that shrinking the first findings cannot use up the runs of the last faults."""
Source = Callable[[], Probe | None]
"""None means nothing for now: a run in flight may yet give it more."""


@dataclass
class Exploration:
    target: str
    runs: int = 0
    seconds: float = 0.0
    findings: list[Counterexample] = field(default_factory=list)
    coverage: Coverage = field(default_factory=Coverage)
    doubt: str = ""
    """Why finding nothing would prove nothing."""
    containment: Containment | None = None

    @property
    def exit_code(self) -> int:
        return 1 if self.findings else 3 if self.doubt else 0


def explore(
    project: Project,
    scenario: Scenario | None = None,
    *,
    seed: int = 0,
    max_runs: int = DEFAULT_RUNS,
    max_seconds: float | None = None,
    out: Path | None = None,
    on_progress: Callable[[Exploration], None] = lambda exploration: None,
    on_finding: Callable[[Counterexample], None] = lambda finding: None,
) -> Exploration:
    """`seed` steers the search only. Runs use the project's seed, as they will when a finding is run again."""
    began = time.monotonic()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with Runner(project.but(jobs=project.jobs or min(cores, 1 + max_runs // 50))) as runner:
        runner.versions()
        with closing(Trials(runner, max_runs, max_seconds)) as trials:
            findings = Counterexamples(trials, out, on_finding)
            exploration = Exploration(runner.target, findings=findings.found)
            _Explorer(exploration, trials, findings, on_progress).run(scenario, seed)
    exploration.seconds, exploration.containment = time.monotonic() - began, runner.containment
    return exploration


class _Explorer:
    def __init__(
        self,
        exploration: Exploration,
        trials: Trials,
        findings: Counterexamples,
        on_progress: Callable[[Exploration], None],
    ) -> None:
        self._exploration, self._trials, self._findings = exploration, trials, findings
        self._on_progress = on_progress
        self._kinds = all_kinds()
        self._sweeps: dict[str, Sweep] = {}
        self._pairs: Pairs | None = None
        self._unseen: tuple[str, ...] = ()

    def run(self, scenario: Scenario | None, seed: int) -> None:
        exploration, coverage = self._exploration, self._exploration.coverage
        try:
            self._stages(scenario, seed)
        except Spent:
            pass
        except KeyboardInterrupt:
            exploration.doubt = "it was interrupted"
        exploration.runs = self._trials.runs
        for name, sweep in self._sweeps.items():
            coverage.add_table(name, sweep)
        if self._pairs:
            coverage.pairs, coverage.pairs_covered = self._pairs.total, self._pairs.covered
        if not coverage.runs_with_faults:
            exploration.doubt = exploration.doubt or "no fault fired"

    def _stages(self, scenario: Scenario | None, seed: int) -> None:
        (name, task), *others = (tasks_from(scenario) if scenario else default_tasks()).items()
        calm = self._trials.run(task)
        if not calm.result.steps or calm.unjudged:
            self._exploration.doubt = calm.result.reason or "the agent made no model request"
            return
        if scenario is None and not _relays_prompts(calm):
            self._unseen = ("instructions", "remember")
            calm = self._trials.run(self._fitted(task))
        self._take(calm)
        if scenario:
            self._try_as_written(scenario)
        main = self._sweeps[name] = Sweep(calm, self._kinds)
        self._drain(main.first(), _WHOLE_SWEEP)
        self._drain(Probe(data, partial(self._add_sweep, label)) for label, data in others)

        fates = [(shot.kind, fate) for shot, fate in main.fates.items() if fate != "untried"]
        survived, stopped = ({kind for kind, fate in fates if fate == wanted} for wanted in ("survived", "stopped"))
        # A fault that cannot fire, or that breaks a rule by itself, would only hide the others.
        useless = {kind for kind, _ in fates} - survived - stopped
        self._pairs = pairs = Pairs(main, seed)
        drawn = search(
            [sweep.task for sweep in self._sweeps.values() if not sweep.scenario.loop or sweep is main or scenario],
            self._kinds_but(useless | (stopped - survived)),
            [kind for kind in self._kinds if kind in stopped - survived],
            reshape=scenario is None,
            start=seed,
        )
        sweeps = list(self._sweeps.values())
        rest = _rotating([partial(next, sweep.rest(set(self._kinds_but(useless))), None) for sweep in sweeps])
        follow_up = _rotating([sweep.follow_up for sweep in sweeps])
        source = _rotating([pairs.next, rest, follow_up, pairs.next, rest, partial(next, drawn, None)])
        while self._drain(iter(source, None)):
            pass

    def _try_as_written(self, scenario: Scenario) -> None:
        """Its author may demand more than is demanded under random faults, and that must not go green."""
        run = partial(self._trials.run, scenario.as_data(), checks_for(scenario))
        if (demanded := run(unplanned=False).result.violations) and not run().broken:
            self._exploration.doubt = f"{scenario.id} breaks `{demanded[0].check}` as it stands; see `agentchaos run`"

    def _kinds_but(self, unwanted: set[Kind]) -> list[Kind]:
        return [kind for kind in self._kinds if kind not in unwanted]

    def _fitted(self, data: Data) -> Data:
        return {key: value for key, value in data.items() if key not in self._unseen}

    def _add_sweep(self, name: str, calm: Trial) -> None:
        if calm.result.steps and not calm.broken:
            self._sweeps[name] = Sweep(calm, self._kinds)

    def _drain(self, probes: Iterable[Probe], batch_size: int = 32) -> bool:
        """Whether there was anything to run."""
        probes, ran = iter(probes), False
        while batch := list(islice(probes, self._trials.batch_size(batch_size))):
            ran, spent = True, False
            for probe, trial in zip(batch, self._trials.run_all([self._fitted(p.data) for p in batch]), strict=True):
                probe.learn(trial)
                try:
                    self._take(trial)
                except Spent:  # The rest of the batch has been paid for, and may hold findings too.
                    spent = True
            if spent:
                raise Spent
        return ran

    def _take(self, trial: Trial) -> None:
        exploration = self._exploration
        exploration.coverage.add(trial)
        if trial.unjudged:
            exploration.doubt = exploration.doubt or f"a run could not be judged: {trial.result.reason}"
        self._findings.consider(trial)
        exploration.runs = self._trials.runs
        self._on_progress(exploration)


def _relays_prompts(calm: Trial) -> bool:
    """An agent with a prompt of its own cannot be asked to keep ours."""
    history = calm.result.history
    texts = [message.text for request in main_requests(history)[:1] for message in history.messages(request)]
    return all(any(shows(text, passage) for text in texts) for passage in (RULE, calm.scenario.task))


def _rotating(sources: list[Source]) -> Source:
    """One source that gives each of these its turn."""
    turns = cycle(sources)
    return lambda: next(filter(None, (source() for source in islice(turns, len(sources)))), None)
