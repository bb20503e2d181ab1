"""What a failing run has in it. One failure explains another that breaks the same rule and has all of that."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator

from agentchaos.explore.kinds import options_of
from agentchaos.explore.trials import Trial
from agentchaos.scenario.spec import Scenario

Cause = Counter[tuple[object, ...]]
_WIDE = 4


def cause_of(trial: Trial, *, exact: bool = False) -> Cause:
    """The faults that fired, exactly or by family, and what is special about the task."""
    return _cause(trial.scenario, trial.fired, exact)


def planned_cause(scenario: Scenario) -> Cause:
    """The least that a run of it has, if its faults fire."""
    return _cause(scenario, (index for index, fault in enumerate(scenario.faults) if not fault.optional), exact=False)


def _cause(scenario: Scenario, fired: Iterable[int], exact: bool) -> Cause:
    cause = Cause()
    for index, firings in Counter(fired).items():
        fault = scenario.faults[index]
        options = options_of(fault.as_data())
        after_effect = options.pop("when", None) == "after-effect"
        what = json.dumps(options, sort_keys=True) if exact else (fault.family, options.get("where"))
        cause[what, fault.request if fault.hits_model else "tool"] += min(firings, 2)
        # What befalls any tool explains the same in a write, but not the other way round.
        cause[what, "write"] += bool(fault.tool and scenario.tools[fault.tool].write)
        cause[what, "after-effect"] += after_effect
    cause.update((trait,) for trait in _traits(scenario))
    return cause


def _traits(scenario: Scenario) -> Iterator[str]:
    calls = [call for step, _ in scenario.steps for call in step.calls if call.call in scenario.tools]
    tools = [scenario.tools[str(call.call)] for call in calls]
    width = max(len(step.parallel) for step in scenario.model)
    traits = {
        "writes": sum(tool.write for tool in tools) > 1,
        "approval": any(tool.dangerous for tool in tools),
        "no-arguments": not all(call.args for call in calls),
        "parallel": width > 0,
        "wide": width >= _WIDE,
        "turns": bool(scenario.turns),
        "stops": "stops" in scenario.needs,
        "fleet": scenario.fleet.agents > 1,
    }
    return (trait for trait, present in traits.items() if present)
