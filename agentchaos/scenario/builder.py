"""A scenario that a test builds as it goes. Each change gives a new one, since a scenario is frozen."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, Self, TypedDict, Unpack

from agentchaos.history import Purpose
from agentchaos.job import Budget, Role
from agentchaos.scenario.plan import PlannedCall, RoleScript, Step, ToolSpec
from agentchaos.scenario.spec import Limits, Milestone, Need, Scenario


class StepSettings(TypedDict, total=False):
    call: str | None
    args: dict[str, Any]
    returns: Any
    parallel: Sequence[PlannedCall | Mapping[str, Any]]
    say: str | None
    times: int
    otherwise: Step | Mapping[str, Any] | None
    on_failure: Sequence[PlannedCall | Mapping[str, Any]]


class FixtureSettings(TypedDict, total=False):
    """The keys of a scenario file that `chaos.configure` takes."""

    format: Literal[1]
    id: str
    mode: str
    title: str
    instructions: str
    task: str
    tools: Mapping[str, ToolSpec | Mapping[str, Any] | None]
    roles: Sequence[RoleScript | Mapping[str, Any]]
    purposes: Mapping[str, Purpose]
    answer: str | Mapping[str, Any] | None
    guards: Sequence[str]
    fires: Sequence[str]
    never_fires: Sequence[str]
    healthy: bool
    needs: Sequence[Need]
    must_reach: Sequence[Milestone]
    remember: Sequence[str]
    summaries: Literal["faithful", "lossy"]
    attention: float
    context_window: int
    limits: Limits | Mapping[str, float]
    budget: Budget | Mapping[str, float | None]
    session_seconds: float | None
    approves: Sequence[Mapping[str, Any]]
    team: Sequence[Role | Mapping[str, Any]]


class HasScenario(Protocol):
    scenario: Scenario


def revise(holder: HasScenario, **changes: object) -> None:
    """Not validated as a whole: until the test ends, the plan may be unfinished, and may name any tool."""
    settings: dict[str, Any] = {name: getattr(holder.scenario, name) for name in holder.scenario.model_fields_set}
    settings.update(changes)
    holder.scenario = Scenario.model_construct(**settings)


class Script:
    """`chaos.model`: the fake model's plan, written as a chain of calls."""

    def __init__(self, holder: HasScenario, prompt: str = "") -> None:
        self._holder, self._prompt = holder, prompt

    def reply(self, prompt: str, reply: str | Mapping[str, Any], /) -> Self:
        """A role whose prompt holds these words, such as a guardrail, always gets this text or these fields."""
        script = RoleScript.model_validate({"prompt": prompt, "reply": reply})
        revise(self._holder, roles=[script, *self._holder.scenario.roles])
        return self

    def role(self, prompt: str, /) -> "Script":
        """The plan of the sub-agent whose prompt holds these words."""
        return Script(self._holder, prompt)

    def call(self, tool: str, /, **arguments: Any) -> Self:
        """The model calls a tool."""
        return self._add(Step.model_construct(call=tool, args=arguments))

    def parallel(self, *calls: tuple[str, Mapping[str, Any]]) -> Self:
        """The model makes several calls in one reply, each a name and its arguments."""
        return self._add(Step(parallel=[PlannedCall(call=tool, args=dict(arguments)) for tool, arguments in calls]))

    def say(self, text: str) -> Self:
        """The model gives a final answer. Steps after it are for the user's next message."""
        return self._add(Step.model_construct(say=text))

    def step(self, **settings: Unpack[StepSettings]) -> Self:
        """Any step that a scenario file can hold."""
        return self._add(Step.model_validate(settings))

    def _add(self, step: Step) -> Self:
        scenario = self._holder.scenario
        if not self._prompt:
            revise(self._holder, model=[*scenario.model, step])
            return self
        scripts = {script.prompt: script for script in scenario.roles}
        earlier = scripts[self._prompt].model if self._prompt in scripts else []
        scripts[self._prompt] = RoleScript.model_construct(prompt=self._prompt, model=[*earlier, step])
        revise(self._holder, roles=[*scripts.values()])
        return self
