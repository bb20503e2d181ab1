"""Scenarios made from another, to find out what its run left open."""

import math
from typing import Any

from agentchaos.faults import Bulk
from agentchaos.scenario.plan import PlannedCall, Step
from agentchaos.scenario.spec import Scenario
from agentchaos.validation import fill

_WIDEST_STEP = 12
_MOST_STEPS = 50
_MOST_OF_A_STEP = 0.2
_PLAN = ("instructions", "task", "turns", "tools", "model", "context_window", "approves", "team", "session_seconds")
_SETTINGS = ("limits", "purposes", "roles", "answer")


def without_faults(scenario: Scenario) -> Scenario:
    """The same plan for one agent, with nothing in its way. Scenarios that share a plan give equal ones."""
    data = scenario.as_data()
    fleet = {"fleet": {"values": scenario.fleet.values[:1]}} if scenario.fleet.values else {}
    return Scenario.model_validate({key: data[key] for key in (*_PLAN, *_SETTINGS) if key in data} | fleet)


def padding_of(scenario: Scenario) -> Bulk | None:
    """The fault that makes every result of a tool large."""
    return next((fault for fault in scenario.faults if isinstance(fault, Bulk) and fault.step is None), None)


def padded_by(scenario: Scenario, padding: Bulk, share: float) -> Scenario:
    faults = zip(scenario.faults, scenario.as_data()["faults"], strict=True)
    return scenario.changed(faults=[data | {"share": share} if fault is padding else data for fault, data in faults])


def in_smaller_results(scenario: Scenario, padding: Bulk, tokens: float) -> Scenario | None:
    """As much text in all, in results of this size. None if that would take too many steps."""
    padded = [
        (index, step, call)
        for index, step in enumerate(scenario.model)
        for call in step.calls
        if padding.tool in (None, call.call) and call.call in scenario.tools and not scenario.tools[call.call].write
    ]
    if not padded:
        return None
    window, planned = scenario.context_window, sum(step.times for _, step, _ in padded)
    # Where the step at stake must come just past the model's attention, more text would let a late compaction pass.
    fewest = planned if scenario.attention == 1 else 1
    more = max(fewest, math.ceil(planned * padding.share * window / tokens) - planned)
    share_of_a_step = planned * padding.share / sum({index: step.times for index, step, _ in padded}.values())
    width = max(1, min(_WIDEST_STEP, int(window * min(share_of_a_step, _MOST_OF_A_STEP) / tokens)))
    index, _, last = padded[-1]
    if more > width * _MOST_STEPS:
        return None
    calls = [_another(last, planned + number + 1) for number in range(more)]
    steps = [{"parallel": calls[start : start + width]} for start in range(0, more, width)]
    data, before = scenario.as_data(), sum(step.times for step in scenario.model[: index + 1])
    for fault, written in zip(scenario.faults, data["faults"], strict=True):
        if fault is padding:
            written["share"] = tokens / window
        elif fault.step and fault.step > before:
            written["step"] += len(steps)
    return scenario.changed(
        model=[*data["model"][: index + 1], *steps, *data["model"][index + 1 :]],
        faults=data["faults"],
        # An agent may take the calls of a step one at a time.
        limits=data.get("limits", {}) | {"model_calls": scenario.limits.model_calls + more},
    )


def _another(call: PlannedCall | Step, number: int) -> dict[str, Any]:
    """A call like this one, about something else."""
    written = call.model_dump(mode="json", include={"call", "args", "returns"}, exclude_unset=True)
    counted: dict[str, Any] = fill(written, {"n": number})
    for name, value in call.args.items() if counted.get("args") == call.args else ():
        if isinstance(value, str) or type(value) is int:
            counted["args"][name] = f"{value}{number}" if isinstance(value, str) else value + number
            break
    return counted
