"""A fault's class says all that the rest needs to know of it."""

from typing import ClassVar

import pytest

from agentchaos import UsageError, faults
from agentchaos.explore.kinds import all_kinds
from agentchaos.faults import Fault, Variants
from agentchaos.scenario.schema import json_schema


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    built_in = {name: fault for name, fault in Fault.registry.items() if fault.__module__.startswith("agentchaos.")}
    monkeypatch.setattr(Fault, "registry", built_in)


def kinds_of(name):
    return [(kind.family, kind.place, kind.data, kind.leads) for kind in all_kinds() if kind.name == name]


def test_every_built_in_fault_is_exported():
    assert all(getattr(faults, fault.__name__) is fault for fault in Fault.registry.values())


def test_defining_a_fault_puts_it_in_the_schema_and_last_in_explore():
    before = all_kinds()

    class Garbled(Fault):
        def on_tool(self, run): ...

    assert all_kinds()[: len(before)] == before
    assert kinds_of("garbled") == [("garbled", place, {"fault": "garbled"}, True) for place in ("read", "write")]
    assert json_schema([])["properties"]["faults"]["items"]["anyOf"][-1]["properties"]["fault"]["const"] == "garbled"


def test_a_fault_chooses_its_places_options_and_family():
    class Notice(Fault):
        explored_as: ClassVar = [Variants(["read"], [{"text": "busy"}, {"text": "shut"}], family="bad-result")]
        text: str

        def on_tool(self, run): ...

    options = [{"fault": "notice", "text": text} for text in ("busy", "shut")]
    assert kinds_of("notice") == [("bad-result", "read", data, False) for data in options]
    assert Notice(text="busy").family == "bad-result"


def test_a_subclass_is_explored_as_a_fault_of_its_own():
    class Sluggish(faults.Timeout): ...

    assert {(family, leads) for family, _, _, leads in kinds_of("sluggish")} == {("sluggish", True)}
    assert Sluggish().family == "sluggish"


def test_a_family_depends_on_what_is_hit():
    assert (faults.Dead().family, faults.Dead(tool="pay").family) == ("provider-error", "tool-failure")


@pytest.mark.parametrize(
    ("variants", "cause"),
    [(Variants(["read"], [{"txet": ""}]), "unknown key 'txet'"), (Variants(["answer"]), "does not act on the model")],
)
def test_variants_that_cannot_be_played_are_refused(variants, cause):
    class Notice(Fault):
        explored_as = (variants,)

        def on_tool(self, run): ...

    with pytest.raises(UsageError, match=f"Notice.*{cause}"):
        all_kinds()


@pytest.mark.parametrize("places", [[], ["tool"], "read"])
def test_unknown_places_are_refused(places):
    with pytest.raises(ValueError, match="call, answer, summary, read, write"):
        Variants(places)
