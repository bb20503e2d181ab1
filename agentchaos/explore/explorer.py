"""The order of an exploration: a survey of each shape of task, then everything else by turns."""

import math
import time
from collections.abc import Callable, Iterator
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
from agentchaos.explore.leads import Catalogue, Leads
from agentchaos.explore.pairs import Pairs
from agentchaos.explore.search import search
from agentchaos.explore.shapes import Shape, default_shapes, own_tool_shapes, shapes_from
from agentchaos.explore.sweep import Sweep
from agentchaos.explore.tasks import RULE
from agentchaos.explore.trials import Probe, Spent, Trial, Trials
from agentchaos.runner.runner import Runner, usable_cores
from agentchaos.scenario.spec import Scenario
from agentchaos.settings import Project
from agentchaos.text import shows

DEFAULT_RUNS = 2000
_BATCH, _SURVEY_BATCH = 32, 16
_SURVEY_SHARE, _EARLY_SHRINKING = 0.6, 0.1
"""Until the survey is over or has had the first share of the budget, shrinking gets only the second."""
_NOT_REACHED = "the budget ended first"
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
    with Runner(project.but(jobs=project.jobs or min(usable_cores(), 1 + max_runs // 50))) as runner:
        runner.versions()
        with closing(Trials(runner, max_runs, max_seconds)) as trials:
            findings = Counterexamples(trials, out, on_finding)
            exploration = Exploration(runner.target, findings=findings.found)
            leads = Leads(findings, trials, None if scenario else Catalogue(project, trials))
            _Explorer(exploration, trials, leads, on_progress).run(runner, scenario, seed)
    exploration.seconds, exploration.containment = time.monotonic() - began, runner.containment
    return exploration


class _Explorer:
    def __init__(
        self, exploration: Exploration, trials: Trials, leads: Leads, on_progress: Callable[[Exploration], None]
    ) -> None:
        self._exploration, self._trials, self._leads = exploration, trials, leads
        self._on_progress = on_progress
        self._kinds = all_kinds()
        self._sweeps: dict[str, Sweep] = {}
        self._pairs: Pairs | None = None
        self._unseen: tuple[str, ...] = ()

    def run(self, runner: Runner, scenario: Scenario | None, seed: int) -> None:
        exploration, coverage = self._exploration, self._exploration.coverage
        try:
            if main := self._survey(runner, scenario):
                self._combine(main, scenario, seed)
        except Spent:
            pass
        except KeyboardInterrupt:
            exploration.doubt = "it was interrupted"
        self._leads.keep_as_they_stand()
        exploration.runs = self._trials.runs
        for name, sweep in self._sweeps.items():
            coverage.add_table(name, sweep)
        if self._pairs:
            coverage.pairs, coverage.pairs_covered = self._pairs.total, self._pairs.covered
        if not coverage.runs_with_faults:
            exploration.doubt = exploration.doubt or "no fault fired"

    def _survey(self, runner: Runner, scenario: Scenario | None) -> Sweep | None:
        """Every shape gets its turn before much is spent on any one, or on shrinking. It gives the first's sweep."""
        (name, shape), *others = (shapes_from(scenario) if scenario else default_shapes()).items()
        calm = self._trials.run(shape.task)
        if scenario is None and not _relays_prompts(calm):
            self._unseen = ("instructions", "remember")
            calm = self._trials.run(self._fitted(shape.task))
        if not calm.result.steps or calm.unjudged:
            self._exploration.doubt = calm.result.reason or "the agent made no model request"
            return None
        tools = [] if scenario else [*own_tool_shapes(runner).items()]
        self._exploration.coverage.unswept = dict.fromkeys([name, *dict(others), *dict(tools)], _NOT_REACHED)
        self._take(calm)
        if scenario:
            self._try_as_written(scenario)
        main = self._sweeps[name] = Sweep(shape, calm, self._kinds)
        each_tool = _rotating([_from(self._opening(*named)) for named in tools])
        particular = _rotating([*(_from(self._opening(*named)) for named in others), each_tool])
        source = _rotating([_from(main.in_full()), particular, particular])
        while self._run_batch(source, _SURVEY_BATCH):
            self._leads.follow(_EARLY_SHRINKING if self._trials.spent < _SURVEY_SHARE else math.inf)
        self._leads.follow(math.inf)
        return main

    def _opening(self, name: str, shape: Shape) -> Iterator[Probe | None]:
        """A calm run, and then the faults that are particular to the shape."""
        runs: list[Trial] = []
        yield Probe(shape.task, partial(self._note_calm, name, shape, runs))
        while not runs:
            yield None
        if name in self._sweeps:
            yield from self._sweeps[name].particular()

    def _note_calm(self, name: str, shape: Shape, runs: list[Trial], calm: Trial) -> None:
        runs.append(calm)
        unswept = self._exploration.coverage.unswept
        if calm.broken:
            unswept[name] = "a rule is broken without one"
        elif calm.result.verdict == "skipped" or not calm.result.steps:
            unswept[name] = calm.result.reason or "the agent made no model request"
        elif not shape.first:
            unswept[name] = "it takes none, and every rule held"
        else:
            self._sweeps[name] = Sweep(shape, calm, self._kinds)

    def _combine(self, main: Sweep, scenario: Scenario | None, seed: int) -> None:
        fates = [(shot.kind, fate) for shot, fate in main.fates.items() if fate != "untried"]
        survived, stopped = ({kind for kind, fate in fates if fate == wanted} for wanted in ("survived", "stopped"))
        # A fault that cannot fire, or that breaks a rule by itself, would only hide the others.
        useless = {kind for kind, _ in fates} - survived - stopped
        self._pairs = pairs = Pairs(main, seed)
        sweeps = list(self._sweeps.values())
        drawn = search(
            [sweep.task for sweep in sweeps if not sweep.scenario.loop or sweep is main or scenario],
            self._kinds_but(useless | (stopped - survived)),
            [kind for kind in self._kinds if kind in stopped - survived],
            reshape=scenario is None,
            start=seed,
        )
        rest = _rotating([_from(sweep.rest(set(self._kinds_but(useless)))) for sweep in sweeps])
        # The first shape is the smallest, so what it shows needs the least shrinking.
        follow_up = _rotating([main.follow_up, _rotating([sweep.follow_up for sweep in sweeps])])
        source = _rotating([pairs.next, rest, follow_up, pairs.next, rest, _from(drawn)])
        while self._run_batch(source, _BATCH):
            self._leads.follow(math.inf)

    def _try_as_written(self, scenario: Scenario) -> None:
        """Its author may demand more than is demanded under random faults, and that must not go green."""
        run = partial(self._trials.run, scenario.as_data(), checks_for(scenario))
        if (demanded := run(unplanned=False).result.violations) and not run().broken:
            self._exploration.doubt = f"{scenario.id} breaks `{demanded[0].check}` as it stands; see `agentchaos run`"

    def _kinds_but(self, unwanted: set[Kind]) -> list[Kind]:
        return [kind for kind in self._kinds if kind not in unwanted]

    def _fitted(self, data: Data) -> Data:
        return {key: value for key, value in data.items() if key not in self._unseen}

    def _run_batch(self, source: Source, size: int) -> bool:
        """Whether there was anything to run."""
        batch = list(islice(iter(source, None), self._trials.batch_size(size)))
        for probe, trial in zip(batch, self._trials.run_all([self._fitted(p.data) for p in batch]), strict=True):
            probe.learn(trial)
            self._take(trial)
        return bool(batch)

    def _take(self, trial: Trial) -> None:
        exploration = self._exploration
        exploration.coverage.add(trial)
        if trial.unjudged:
            exploration.doubt = exploration.doubt or f"a run could not be judged: {trial.result.reason}"
        self._leads.add(trial)
        exploration.runs = self._trials.runs
        self._on_progress(exploration)


def _relays_prompts(calm: Trial) -> bool:
    """An agent with a prompt of its own cannot be asked to keep ours."""
    history = calm.result.history
    texts = [message.text for request in main_requests(history)[:1] for message in history.messages(request)]
    return all(any(shows(text, passage) for text in texts) for passage in (RULE, calm.scenario.task))


def _from(probes: Iterator[Probe | None]) -> Source:
    return partial(next, probes, None)


def _rotating(sources: list[Source]) -> Source:
    """One source that gives each of these its turn."""
    turns = cycle(sources)
    return lambda: next(filter(None, (source() for source in islice(turns, len(sources)))), None)
