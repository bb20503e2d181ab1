"""`chaos.model`: the fake model's plan, written as a chain of calls."""

from collections.abc import Mapping
from typing import Any, Self

from agentchaos.scenario.plan import PlannedCall, Step
from agentchaos.scenario.spec import Scenario


class Script:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario

    def call(self, tool: str, /, **arguments: Any) -> Self:
        """The model calls a tool."""
        return self._add(Step.model_construct(call=tool, args=arguments))

    def parallel(self, *calls: tuple[str, Mapping[str, Any]]) -> Self:
        """The model makes several calls in one reply, each a name and its arguments."""
        return self._add(Step(parallel=[PlannedCall(call=tool, args=dict(arguments)) for tool, arguments in calls]))

    def say(self, text: str) -> Self:
        """The model gives a final answer. Steps after it are for the user's next message."""
        return self._add(Step.model_construct(say=text))

    def step(self, **settings: Any) -> Self:
        """Any step that a scenario file can hold."""
        return self._add(Step(**settings))

    def _add(self, step: Step) -> Self:
        self._scenario.steps.extend((step, n + 1) for n in range(step.times))
        self._scenario.model.append(step)
        return self
