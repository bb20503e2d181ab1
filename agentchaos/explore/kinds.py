"""The faults that are tried, and the boundaries of a task at which each makes sense."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, product
from typing import Any, NamedTuple

from pydantic import ValidationError

from agentchaos.errors import UsageError
from agentchaos.faults.base import Fault
from agentchaos.faults.variants import AT_MODEL, AT_TOOLS, Place, Requirement, Variants
from agentchaos.scenario.spec import Scenario
from agentchaos.validation import describe

Data = dict[str, Any]
"""A scenario or a fault, as its file would have it."""

_TRIGGER = frozenset(Fault.model_fields)


class Site(NamedTuple):
    """A boundary. Sites sort in the order that a run meets them."""

    step: int
    tool: str
    place: Place
    width: int = 1
    """How many calls of the step it stands for."""
    after: int = 0
    """How many like it a run passes first."""

    @property
    def trigger(self) -> Data:
        if self.place == "summary":
            return {"request": "summary"}
        return {key: value for key, value in (("tool", self.tool), ("step", self.step), ("after", self.after)) if value}

    @property
    def label(self) -> str:
        return "summary" if self.place == "summary" else f"{self.step} {self.tool or 'model'}"


@dataclass(frozen=True)
class Kind:
    """A fault with its options, but no trigger."""

    family: str
    place: Place
    options: str
    """As JSON, which can be hashed."""
    leads: bool
    """Whether it is the simplest of its family."""
    requires: Requirement = None

    @property
    def data(self) -> Data:
        found: Data = json.loads(self.options)
        return found

    @cached_property
    def name(self) -> str:
        return str(self.data["fault"])

    @property
    def fault(self) -> type[Fault]:
        return Fault.registry[self.name]

    @property
    def repeats(self) -> bool:
        """Whether it can last for good, and does not already."""
        return not (self.fault.interrupts or self.fault.harmless or self.fault.permanent)

    def fits(self, site: Site) -> bool:
        return site.place == self.place and (site.width > 1 or self.requires != "parallel-calls")

    def at(self, site: Site, times: int | str = 1) -> Data:
        as_usual = self.fault.permanent or times == self.fault.default_times
        return {"fault": self.name, **site.trigger, **self.data, **({} if as_usual else {"times": times})}


def all_kinds() -> list[Kind]:
    """In the order of their ranks, except that relatives take each place together."""
    tried = [(fault, variants) for fault in Fault.registry.values() for variants in _variants_of(fault)]
    tried.sort(key=lambda pair: pair[1].rank)
    kinds: list[Kind] = []
    led = set()
    for (family, places), relatives in groupby(tried, lambda pair: (pair[1].family or pair[0].name, pair[1].places)):
        for place, (fault, variants) in product(places, relatives):
            around_effect = place == "write" and "when" in fault.model_fields
            moments: list[Data] = [{"when": "after-effect"}, {}] if around_effect else [{}]
            for options, moment in product(variants.options, moments):
                group = (family, place, bool(moment))
                data = json.dumps({"fault": fault.name, **options, **moment})
                kinds.append(Kind(family, place, data, group not in led, variants.requires))
                led.add(group)
    return kinds


def _variants_of(fault: type[Fault]) -> Iterator[Variants]:
    if fault.explored_as is None:
        yield from (Variants(places) for places in (AT_MODEL, AT_TOOLS) if not _misfit(fault, places[0], {}))
        return
    for variants in fault.explored_as:
        for place, options in product(variants.places, variants.options):
            if why := _misfit(fault, place, options):
                raise UsageError(f"`explored_as` of {fault.__module__}.{fault.__name__}, at {place!r}: {why}")
        yield variants


def _misfit(fault: type[Fault], place: Place, options: Mapping[str, Any]) -> str:
    """Why the fault cannot be played there with those options, if it cannot."""
    try:
        made = fault.model_validate({**options, "tool": "any"} if place in AT_TOOLS else options)
    except ValidationError as error:
        return describe(error)[1]
    return "" if made.hits_model == (place in AT_MODEL) else f"{fault.name} does not act on the model"


def options_of(fault: Data) -> Data:
    return {key: value for key, value in fault.items() if key not in _TRIGGER}


def sites_of(scenario: Scenario) -> list[Site]:
    sites = []
    for number, (step, _) in enumerate(scenario.steps, 1):
        sites.append(Site(number, "", "call" if step.calls else "answer", max(1, len(step.calls))))
        names = [str(call.call) for call in step.calls if call.call in scenario.tools]
        for index, name in enumerate(names):
            place: Place = "write" if scenario.tools[name].write else "read"
            sites.append(Site(number, name, place, names.count(name), names[:index].count(name)))
    return sites


def suits(kind: Kind, site: Site, scenario: Scenario) -> bool:
    """A blank is bogus only from a tool that has something to say."""
    if kind.requires == "result" and site.tool and scenario.tools[site.tool].returns in (None, ""):
        return False
    if kind.requires == "no-arguments" and all(call.args for call in scenario.steps[site.step - 1][0].calls):
        return False
    return kind.fits(site) and (kind.requires != "loop" or _can_get_stuck(scenario))


def _can_get_stuck(scenario: Scenario) -> bool:
    """A model has one loop at most, and where placeholders change with each lap, it is doing new work."""
    script = repr((scenario.model, scenario.tools))
    return not (scenario.loop or scenario.fleet.agents > 1 or "{n}" in script or "{sentence}" in script)
