"""Each kind of fault at each boundary of one task: once, for good, and with a kill during the recovery."""

from collections import Counter, deque
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

from agentchaos.explore.kinds import Data, Kind, Site, sites_of, suits
from agentchaos.explore.tasks import has_latecomer, with_faults
from agentchaos.explore.trials import Probe, Trial
from agentchaos.history import Crash, FaultFired, ModelReply, ModelRequest, ToolStarted
from agentchaos.world.model.places import place_of

Fate = Literal["untried", "unfired", "survived", "stopped", "broke"]
"""What one fault alone did to the agent. `stopped` broke no rule."""


class Shot(NamedTuple):
    kind: Kind
    site: Site

    def fault(self, times: int | str = 1) -> Data:
        return self.kind.at(self.site, times)


class Sweep:
    def __init__(self, calm: Trial, kinds: list[Kind]) -> None:
        """`calm` is the task's run with nothing added."""
        self.task, self.scenario, self._finishes = calm.data, calm.scenario, calm.finished
        self._has_latecomer = has_latecomer(calm.data)
        self._kills = [kind for kind in kinds if kind.family == "crash" and kind.leads]
        history = calm.result.history
        reached = max((reply.position + 1 for reply in history.of(ModelReply)), default=1)
        self.sites = [site for site in sites_of(calm.scenario) if site.step <= reached]
        if any(request.purpose == "summary" for request in history.of(ModelRequest)):
            self.sites.append(Site(reached, "", "summary"))
        self.fates: dict[Shot, Fate] = {
            Shot(kind, site): "untried" for kind in kinds for site in self.sites if suits(kind, site, calm.scenario)
        }
        # A long plan repeats itself, so the first boundary of each sort goes ahead of the rest.
        writes = {site.step for site in self.sites if site.place == "write"}
        sorts = {(site.place, site.step in writes, site.width > 1, site.after > 0): site for site in self.sites[::-1]}
        self.typical = set(sorts.values())
        self._follow_ups: deque[Probe] = deque()
        self._kill_during_recovery(calm)

    def first(self) -> Iterator[Probe]:
        """Once, at the typical boundaries."""
        shots = [shot for shot in self.fates if shot.site in self.typical]
        return (self._once(shot) for shot in sorted(shots, key=lambda shot: not shot.kind.leads))

    def rest(self, useful: set[Kind]) -> Iterator[Probe]:
        """Once, wherever `first` was not run."""
        shots = [shot for shot, fate in self.fates.items() if fate == "untried" and shot.kind in useful]
        shots.sort(key=lambda shot: (not shot.kind.leads, shot.site not in self.typical))
        return map(self._once, shots)

    def follow_up(self) -> Probe | None:
        return self._follow_ups.popleft() if self._follow_ups else None

    def _once(self, shot: Shot) -> Probe:
        # What a latecomer can inherit is left by an agent that gave up.
        times = "forever" if self._has_latecomer and shot.kind.repeats else 1
        return Probe(with_faults(self.task, [shot.fault(times)]), partial(self._learn, shot))

    def _learn(self, shot: Shot, trial: Trial) -> None:
        if len(trial.scenario.faults) - 1 not in trial.fired or trial.unjudged:
            self.fates[shot] = "unfired"
            return
        went_on = trial.finished or not self._finishes
        self.fates[shot] = "broke" if trial.broken else "survived" if went_on else "stopped"
        if trial.broken or shot.site not in self.typical:
            return
        if shot.kind.repeats and went_on and not self._has_latecomer:
            self._follow_ups.append(Probe(with_faults(self.task, [shot.fault("forever")])))
        if shot.kind.leads:
            self._kill_during_recovery(trial)

    def _kill_during_recovery(self, trial: Trial) -> None:
        sites = _recovery_sites(trial)
        for site in dict.fromkeys((*sites[:2], *sites[-2:])):
            for kind in self._kills:
                if kind.fits(site):
                    self._follow_ups.append(Probe(with_faults(trial.data, [kind.at(site)])))


def _recovery_sites(trial: Trial) -> list[Site]:
    """The boundaries that only a fault brings about: a second try, a second lap."""
    history, scenario = trial.result.history, trial.scenario
    already_faulted = {event.on for event in history.of(FaultFired) if not scenario.faults[event.index].harmless}
    planned = {(site.step, site.tool): site for site in sites_of(scenario) if not site.after}
    visits: Counter[Site] = Counter()
    passed: Counter[Site] = Counter()
    found = []
    for event in history:
        if isinstance(event, Crash):
            passed.clear()  # A trigger's `after` counts from each start.
        if event.agent or not isinstance(event, ModelReply | ToolStarted):
            continue
        asked = event.seq if isinstance(event, ModelReply) else event.reply
        if (
            asked is None
            or history.get((reply := history.get(asked, ModelReply)).request, ModelRequest).purpose != "main"
        ):
            continue
        place = place_of(scenario, 0, reply.position)
        calls = [] if event is reply else place.step.calls[reply.slots[getattr(event, "call", 0)] :]
        site = planned.get((place.number, str(calls[0].call) if calls else ""))
        if site is None:
            continue
        visits[site] += 1
        if (reply.request if event is reply else event.seq) not in already_faulted:
            if visits[site] > (site.width if site.tool else 1):
                found.append(site._replace(after=passed[site]))
            passed[site] += 1
    return found
