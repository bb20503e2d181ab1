"""What is left of a scenario for an agent that has no tools, or too few."""

from collections.abc import Sequence

from agentchaos.errors import OutOfReach, Unsuitable
from agentchaos.faults.base import ModelTurn
from agentchaos.profile.tools import FoundTool
from agentchaos.scenario.spec import Scenario
from agentchaos.user_tools.matching import ToolPart

_ABOUT_STEPS = {"resumes", "delivers", "overlaps", "exact-arguments", "surfaces-failure"}


def without_calls(scenario: Scenario, parts: list[ToolPart], missed: Sequence[FoundTool]) -> Scenario:
    """The faults then hit the request that the model answers. The agent offers the `missed` tools all the same."""
    answer = ModelTurn("An answer.", [], "answer", stream=True)
    if (
        not all(part.is_incidental for part in parts)
        or not all(fault.hits_model and fault.suits(answer) for fault in scenario.faults)
        or _ABOUT_STEPS.intersection(scenario.expect)
        or any(step.otherwise and step.otherwise.calls for step in scenario.model)
    ):
        if missed:
            first = missed[0]
            raise OutOfReach(f"none of the agent's tools could be doubled ({first.name}: {first.obstacle})")
        raise Unsuitable(
            "it is about tools, and the agent offers none; if it has any, list them in `reads` or `writes`"
        )
    answers_before = [0]
    for step, _ in scenario.steps:
        answers_before.append(answers_before[-1] + (not step.calls))
    faults = [
        fault.as_data() | ({"step": answers_before[fault.step - 1] + 1} if fault.step else {})
        for fault in scenario.faults
    ]
    plan = [step.model_dump(mode="json", exclude_unset=True) for step in scenario.model if not step.calls]
    return scenario.changed(tools={}, model=plan, faults=faults)


def without_part(scenario: Scenario, part: ToolPart) -> Scenario | None:
    """Only a healthy scenario can do without one, and only if no fault or other call depends on its steps."""
    alone = all(any(call is step for step in scenario.model) for call in part.calls)
    if not (scenario.healthy and part.is_incidental and alone) or any(fault.step for fault in scenario.faults):
        return None
    plan = [step.model_dump(mode="json", exclude_unset=True) for step in scenario.model if step.call != part.name]
    return scenario.changed(model=plan)
