"""Every fault that the agent survives, followed by every other, at the same boundary or a later one.

There are thousands of such pairs, so each run packs as many as it can. A pair is struck off only when
the run shows that both of its faults fired, and nothing hid their outcome.
"""

import random
from collections import Counter, deque
from functools import partial
from itertools import combinations

from agentchaos.checks.recovery import can_recover
from agentchaos.explore.sweep import Shot, Sweep
from agentchaos.explore.tasks import with_faults
from agentchaos.explore.trials import Probe, Trial

_MOST_FAULTS = 7
_Pair = tuple[int, int]


class Pairs:
    def __init__(self, sweep: Sweep, seed: int) -> None:
        self._task = sweep.task
        clean = [s for s, fate in sweep.fates.items() if fate in ("survived", "stopped") and s.site in sweep.typical]
        random.Random(seed).shuffle(clean)
        self._shots: list[Shot] = clean
        self._sites = [sweep.sites.index(shot.site) for shot in clean]
        self._ends_run = [sweep.fates[shot] == "stopped" for shot in clean]
        pairs = [
            (a, b)
            for a, first in enumerate(clean)
            for b, second in enumerate(clean)
            if not self._ends_run[a] and first.site <= second.site
        ]
        random.Random(seed).shuffle(pairs)
        self._queue = deque(sorted(pairs, key=self._rank))
        self._open = set(pairs)
        self._alone: deque[_Pair] = deque()
        self.total, self.covered = len(pairs), 0

    def next(self) -> Probe | None:
        if self._alone:
            return self._probe(list(self._alone.popleft()), None)
        while self._queue:
            if (pair := self._queue.popleft()) in self._open:
                return self._probe(self._packed(pair), pair)
        return None

    def _rank(self, pair: _Pair) -> tuple[int, bool]:
        first, second = (self._shots[index] for index in pair)
        return 2 - first.kind.leads - second.kind.leads, first.site != second.site

    def _packed(self, seed: _Pair) -> list[int]:
        chosen = list(seed)
        while len(chosen) < _MOST_FAULTS:
            options = (self._with(chosen, new) for new in self._newcomers(chosen))
            run = next((run for run in options if self._plays_out(run, seed)), None)
            if run is None:
                break
            chosen = run
        return chosen

    def _newcomers(self, chosen: list[int]) -> list[int]:
        """Those that would add most pairs first. A run has room for few at one boundary, so those count more."""
        load = Counter(self._sites[index] for index in chosen)
        gains: Counter[int] = Counter()
        for new, site in enumerate(self._sites):
            for old in chosen if load[site] < 2 else ():
                if ((old, new) if self._sites[old] <= site else (new, old)) in self._open:
                    gains[new] += 4 if self._sites[old] == site else 1
        return [new for new, _ in gains.most_common()]

    def _with(self, chosen: list[int], new: int) -> list[int]:
        return sorted([*chosen, new], key=self._sites.__getitem__)

    def _plays_out(self, run: list[int], seed: _Pair) -> bool:
        return not any(self._ends_run[index] for index in run[:-1]) and seed in self._pairs_in(run)

    def _pairs_in(self, run: list[int]) -> list[_Pair]:
        """A crash wipes what the faults before it left in memory, so no pair reaches across one."""
        pairs: list[_Pair] = []
        start = 0
        for position, second in enumerate(run):
            pairs += ((first, second) for first in run[start:position])
            if self._shots[second].kind.family == "crash":
                start = position
        return pairs

    def _probe(self, run: list[int], seed: _Pair | None) -> Probe:
        claimed = set(self._pairs_in(run)) if seed is None else self._open.intersection(self._pairs_in(run))
        self._open -= claimed
        data = with_faults(self._task, [self._shots[index].fault() for index in run])
        return Probe(data, partial(self._learn, run, seed, claimed))

    def _learn(self, run: list[int], seed: _Pair | None, claimed: set[_Pair], trial: Trial) -> None:
        fired = sorted(set(trial.fired))
        last_site = self._shots[run[fired[-1]]].site if fired else None
        shown, suspects = set(), {seed}
        for i, j in combinations(fired, 2):
            # Among many faults a stop is excused, which for these two alone it might not be.
            owed = can_recover(trial.scenario, (trial.scenario.faults[i], trial.scenario.faults[j]))
            went_on = trial.finished or self._shots[run[j]].site != last_site
            if not trial.unjudged and (len(run) == 2 or (not trial.broken and (went_on or not owed))):
                shown.add((run[i], run[j]))
            elif not trial.broken and j == fired[-1]:
                suspects.add((run[i], run[j]))
        self.covered += len(claimed & shown)
        for pair in sorted(claimed - shown) if len(run) > 2 else ():
            if pair in suspects:
                self._alone.append(pair)
            else:
                self._open.add(pair)
                self._queue.append(pair)
