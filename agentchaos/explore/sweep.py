"""Each kind of fault at each boundary of one task: once, for good, and with a kill during the recovery."""

from collections import Counter, deque
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from typing import Literal, NamedTuple

from agentchaos.explore.kinds import Data, Kind, Site, sites_of, suits
from agentchaos.explore.shapes import Shape
from agentchaos.explore.tasks import with_faults
from agentchaos.explore.trials import Probe, Trial
from agentchaos.history import Crash, FaultFired, ModelReply, ModelRequest, ToolStarted
from agentchaos.world.model.places import place_of

Fate = Literal["untried", "unfired", "survived", "stopped", "broke"]
"""What one fault alone did to the agent. `stopped` broke no rule."""
_FEW = 2
_INTEREST = ("summary", "read", "write", "answer", "call")


class Shot(NamedTuple):
    kind: Kind
    site: Site

    def fault(self, times: int | str = 1) -> Data:
        return self.kind.at(self.site, times)


class Sweep:
    def __init__(self, shape: Shape, calm: Trial, kinds: list[Kind]) -> None:
        """`calm` is the task's run with nothing added."""
        self.task, self.scenario, self._finishes = calm.data, calm.scenario, calm.finished
        self._shape = shape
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
        sorts = {(s.place, s.tool, s.step in writes, s.width > 1, s.after > 0): s for s in self.sites[::-1]}
        self.typical = set(sorts.values())
        self._own_names, self._hit = _own_names(calm), dict[Shot, str]()
        self._follow_ups: deque[Probe] = deque()
        self._kill_during_recovery(calm)

    def label(self, shot: Shot) -> str:
        """Its boundary, by the name of the tool that played the part."""
        tool = self._hit.get(shot) or self._own_names.get(shot.site.tool, shot.site.tool)
        return shot.site._replace(tool=tool).label

    def particular(self) -> Iterator[Probe]:
        """The shape's own faults by turns, each at a few boundaries: at a summary or in a tool, if it can."""
        rows = []
        for name in self._shape.first:
            shots = [shot for shot in self.fates if shot.kind.name == name and shot.site in self.typical]
            plainest = {(shot.site, shot.kind.data.get("when")): shot for shot in reversed(shots)}.values()
            ordered = [shot for shot in shots if shot in plainest]
            rows.append(sorted(ordered, key=lambda shot: _INTEREST.index(shot.site.place))[:_FEW])
        return (self._once(shot) for turn in zip_longest(*rows) for shot in turn if shot)

    def in_full(self) -> Iterator[Probe]:
        """Once, at the typical boundaries."""
        shots = [shot for shot in self.fates if shot.site in self.typical]
        return (self._once(shot) for shot in sorted(shots, key=lambda shot: not shot.kind.leads))

    def rest(self, useful: set[Kind]) -> Iterator[Probe]:
        """Once, wherever it has not been tried."""
        shots = [shot for shot, fate in self.fates.items() if fate == "untried" and shot.kind in useful]
        shots.sort(key=lambda shot: (not shot.kind.leads, shot.site not in self.typical))
        return map(self._once, shots)

    def follow_up(self) -> Probe | None:
        return self._follow_ups.popleft() if self._follow_ups else None

    def _once(self, shot: Shot) -> Probe:
        times = "forever" if self._shape.lasting and shot.kind.repeats else 1
        return Probe(with_faults(self.task, [shot.fault(times)]), partial(self._learn, shot))

    def _learn(self, shot: Shot, trial: Trial) -> None:
        if len(trial.scenario.faults) - 1 not in trial.fired or trial.unjudged:
            self.fates[shot] = "unfired"
            return
        if shot.site.tool and trial.result.tools:
            self._hit[shot] = trial.result.tools[-1]
        went_on = trial.finished or not self._finishes
        self.fates[shot] = "broke" if trial.broken else "survived" if went_on else "stopped"
        if trial.broken or shot.site not in self.typical:
            return
        if shot.kind.repeats and went_on and not self._shape.lasting:
            self._follow_ups.append(Probe(with_faults(self.task, [shot.fault("forever")])))
        if shot.kind.leads:
            self._kill_during_recovery(trial)

    def _kill_during_recovery(self, trial: Trial) -> None:
        sites = _recovery_sites(trial)
        for site in dict.fromkeys((*sites[:2], *sites[-2:])):
            for kind in self._kills:
                if kind.fits(site):
                    self._follow_ups.append(Probe(with_faults(trial.data, [kind.at(site)])))


def _own_names(calm: Trial) -> dict[str, str]:
    names: dict[str, str] = {}
    for reply in calm.result.history.of(ModelReply):
        planned = place_of(calm.scenario, 0, reply.position).step.every_call
        names |= {str(planned[slot].call): call.name for slot, call in zip(reply.slots, reply.calls, strict=True)}
    return names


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
