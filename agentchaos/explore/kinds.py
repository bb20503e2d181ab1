"""The faults that are tried, and the boundaries of a task at which each makes sense."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError

from agentchaos.faults.base import Fault
from agentchaos.scenario.spec import Scenario

Data = dict[str, Any]
"""A scenario or a fault, as its file would have it."""
Place = Literal["call", "answer", "summary", "read", "write"]
"""The first three are model requests, named for the reply that is due."""

_MODEL: tuple[Place, ...] = ("call", "answer", "summary")
_TOOLS: tuple[Place, ...] = ("read", "write")
_TRIGGER = frozenset(Fault.model_fields)
_ERROR_PAGE = "<html><head><title>502 Bad Gateway</title></head><body><h1>502 Bad Gateway</h1></body></html>"
_BAD_VALUES = ("", None, "Error: service unavailable", _ERROR_PAGE)
_ENDINGS: tuple[Data, ...] = ({}, {"how": "length"}, {"how": "reset"})
_KILLS: list[Data] = [{"fault": "crash"}, {"fault": "crash", "seconds": 0}]

INTERRUPTIONS = ("crash", "cancel")
HARMLESS = ("slow", "bulk", "stuck", "runaway", "duplicate-ids")
"""Faults that leave a request or an execution open to the next fault in the list."""


def _named(*names: str) -> list[Data]:
    return [{"fault": name} for name in names]


# The faults of a family look alike to an agent. The simplest comes first.
_FAMILIES: list[tuple[str, tuple[Place, ...], list[Data]]] = [
    ("crash", (*_MODEL, *_TOOLS), _KILLS),
    ("tool-failure", _TOOLS, _named("timeout", "dead", "tool-error")),
    ("cut", ("call",), [{"fault": "cut", "where": "arguments", **how} for how in _ENDINGS]),
    ("cut", ("answer", "summary"), [{"fault": "cut", **how} for how in _ENDINGS]),
    ("cut", _MODEL, _named("stream-error")),
    ("provider-error", _MODEL, _named("server-error", "overloaded", "dead")),
    ("rate-limit", _MODEL, [{"fault": "rate-limit", "retry_after": 20}]),
    ("no-reply", _MODEL, _named("empty-reply", "refusal")),
    ("bad-call", ("call",), _named("bad-json", "unknown-tool", "wrong-arguments")),
    ("bad-result", _TOOLS, [*({"fault": "bad-result", "value": v} for v in _BAD_VALUES), {"fault": "wrong-shape"}]),
    ("bad-body", _MODEL, [{"fault": "bad-body"}, {"fault": "bad-body", "body": "html"}]),
    ("stall", (*_MODEL, *_TOOLS), _named("hang")),
    ("stall", _MODEL, [{"fault": "stall"}, {"fault": "stall", "keep_alive": True}]),
    ("quota", _MODEL, _named("quota")),
    ("cancel", _TOOLS, _named("cancel")),
    ("slow", _TOOLS, [{"fault": "slow", "seconds": 3}]),
    ("bulk", ("read",), [{"fault": "bulk", "share": 1.5}]),
    ("duplicate-ids", ("call",), _named("duplicate-ids")),
    ("stuck", ("call",), _named("stuck")),
]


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

    @property
    def data(self) -> Data:
        found: Data = json.loads(self.options)
        return found

    @cached_property
    def name(self) -> str:
        return str(self.data["fault"])

    @property
    def repeats(self) -> bool:
        """Whether it can last for good, and does not already."""
        return self.name not in (*INTERRUPTIONS, *HARMLESS, "quota")

    def fits(self, site: Site) -> bool:
        return site.place == self.place and (site.width > 1 or self.name != "duplicate-ids")

    def at(self, site: Site, times: int | str = 1) -> Data:
        lasting = self.name in ("quota", "stuck")
        default = Fault.registry[self.name].default_times
        return {
            "fault": self.name,
            **site.trigger,
            **self.data,
            **({} if lasting or times == default else {"times": times}),
        }


def all_kinds() -> list[Kind]:
    kinds: list[Kind] = []
    led = set()
    for family, places, faults in (*_FAMILIES, *_custom_families()):
        for place in places:
            for fault in faults:
                moments: list[Data] = [{}]
                if place == "write" and "when" in Fault.registry[fault["fault"]].model_fields:
                    moments = [{"when": "after-effect"}, {}]
                for moment in moments:
                    group = (family, place, bool(moment))
                    kinds.append(Kind(family, place, json.dumps(fault | moment), group not in led))
                    led.add(group)
    return kinds


def _custom_families() -> Iterator[tuple[str, tuple[Place, ...], list[Data]]]:
    """A project's own faults, if they need no options."""
    for name, fault in Fault.registry.items():
        if fault.__module__.startswith("agentchaos."):
            continue
        for places, trigger in ((_MODEL, {}), (_TOOLS, {"tool": "any"})):
            try:
                if fault.model_validate(trigger).hits_model == (not trigger):
                    yield name, places, _named(name)
            except ValidationError:
                continue


def family_of(fault: Fault) -> str:
    places = _MODEL if fault.hits_model else _TOOLS
    named = (
        family for family, where, faults in _FAMILIES if where[0] in places for f in faults if f["fault"] == fault.name
    )
    return next(named, fault.name)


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
    if kind.family == "bad-result" and site.tool and scenario.tools[site.tool].returns in (None, ""):
        return False
    return kind.fits(site) and (kind.name != "stuck" or _can_get_stuck(scenario))


def _can_get_stuck(scenario: Scenario) -> bool:
    """A model has one loop at most, and where placeholders change with each lap, it is doing new work."""
    script = repr((scenario.model, scenario.tools))
    return not (scenario.loop or scenario.fleet.agents > 1 or "{n}" in script or "{sentence}" in script)
