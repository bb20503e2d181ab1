"""The model's script, and the tools that it calls."""

from collections.abc import Collection, Iterator
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from agentchaos.validation import Settings, fill, invalid

KEY_PARAMETER = "idempotency_key"
"""A write takes it beside the parameters that the model is shown."""
OWN_PLAN_SPAN = 1_000_000
"""The positions of the Nth role's own plan begin at N times this, so that no two plans share one."""
# It claims nothing that the user's tools might not have said, so a check of grounding has no cause to object.
PLAIN_ANSWER = "I have done what you asked, and there is nothing more that you need to do."
ParameterType = Literal["string", "integer", "number", "boolean", "array", "object"]


class ToolSpec(Settings):
    """A tool double."""

    description: str = Field("", description="What the model is told about it.")
    parameters: dict[str, ParameterType] = Field({}, description="Each parameter's JSON type.")
    write: bool = Field(False, description="Whether it has a side effect.")
    dangerous: bool = Field(False, description="Whether it needs approval.")
    adviser: bool = Field(False, description="Whether it is another agent that gives a `decision`.")
    returns: Any = Field("ok", description="Its result, whose type is also its declared type.")
    own: bool = Field(False, description="Whether it is the agent's own tool of this name, and described there.")
    presumed: bool = Field(False, description="Whether it is only presumed to write, since no setting says so.")
    private: bool | Literal["unknown"] | None = Field(
        None, description="Whether one call gives each user a result of their own. By default, if it has `{ticket}`."
    )


DEFAULT_TOOLS = {
    "lookup_order": ToolSpec.model_construct(
        description="Look up an order.",
        parameters={"order_id": "string"},
        returns={"order_id": "{order_id}", "status": "shipped", "total": 40, "item": "desk lamp"},
    ),
    "send_refund": ToolSpec.model_construct(
        description="Refund an amount of an order to the customer.",
        parameters={"order_id": "string", "amount": "number"},
        write=True,
        returns={"order_id": "{order_id}", "refunded": "{amount}", "receipt": "R-{order_id}"},
    ),
}


def with_own_tools(scenario: dict[str, Any], declared: Collection[str], stand_ins: Collection[str]) -> dict[str, Any]:
    """A scenario file's data, in which each tool is the agent's own, but for `stand_ins` that are not `declared`."""
    tools = scenario.get("tools", dict.fromkeys(DEFAULT_TOOLS))
    if not isinstance(tools, dict):
        return scenario
    calls = list(_calls_in(scenario.get("model")))
    names = [name for name in (*tools, *(call["call"] for call in calls)) if name not in stand_ins]
    for call in calls:
        default, args = DEFAULT_TOOLS.get(call["call"]), call.get("args", {})
        if default and call["call"] not in scenario.get("tools", ()) and isinstance(args, dict):
            names += [call["call"]] * (args.keys() != default.parameters.keys())
    specs = {name: tools.get(name) or {} for name in (*declared, *names)}
    return scenario | {
        "tools": tools | {name: {"own": True, **spec} for name, spec in specs.items() if isinstance(spec, dict)}
    }


def _calls_in(plan: Any) -> Iterator[dict[str, Any]]:
    """The plan has not been validated yet."""
    for step in plan if isinstance(plan, list) else [plan]:
        if isinstance(step, dict):
            yield from [step] if isinstance(step.get("call"), str) else _calls_in(step.get("parallel"))
            yield from _calls_in(step.get("otherwise"))
            yield from _calls_in(step.get("on_failure"))


class PlannedCall(Settings):
    call: str = Field(description="The tool's name.")
    args: dict[str, Any] = Field({}, description="The arguments.")
    returns: Any = Field(None, description="The result of this call, in place of the tool's usual one.")
    times: int = Field(1, gt=0, le=100, description="Make so many such calls at once; `{i}` counts them.")


class Step(Settings):
    """One reply of the model: a call, several calls at once, or a final answer."""

    call: str | None = Field(None, description="The tool to call.")
    args: dict[str, Any] = Field({}, description="The call's arguments.")
    returns: Any = Field(None, description="The result of this call, in place of the tool's usual one.")
    parallel: list[PlannedCall] = Field([], description="Calls to make at once.")
    say: str | None = Field(None, description="The final answer or, beside calls, the text that comes first.")
    times: int = Field(1, gt=0, le=100_000, description="Take this step so many times; `{n}` counts them.")
    otherwise: "Step | None" = Field(
        None, description="What the model does instead if it cannot see everything in `remember`."
    )
    on_failure: list[PlannedCall] = Field(
        [], description="If the step fails, the model does not try again: it makes these calls, and gives up."
    )

    @property
    def calls(self) -> "list[PlannedCall | Step]":
        return [self] if self.call else [*self.parallel]

    @property
    def every_call(self) -> "list[PlannedCall | Step]":
        """By slot."""
        return [*self.calls, *self.on_failure]

    @field_validator("parallel", "on_failure")
    @classmethod
    def _spell_out_times(cls, calls: list[PlannedCall]) -> list[PlannedCall]:
        return [
            PlannedCall(**fill(call.model_dump(exclude={"times"}, exclude_unset=True), {"i": number + 1}))
            if call.times > 1
            else call
            for call in calls
            for number in range(call.times)
        ]

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.call and self.parallel:
            raise invalid("a step has either `call` or `parallel`, not both", "parallel")
        if not self.call and (stray := self.model_fields_set & {"args", "returns"}):
            raise invalid(f"`{min(stray)}` belongs to a `call` in the same step", min(stray))
        if self.on_failure and not self.calls:
            raise invalid("`on_failure` belongs to a step that calls a tool", "on_failure")
        if not self.calls and not (self.say or "").strip():
            raise invalid("a step needs `call`, `parallel` or `say`")
        return self


class RoleScript(Settings):
    """What the model says to one role of the agent, in place of what rehearsal would find."""

    prompt: str = Field(min_length=1, description="Words of that role's prompt, and of no other's.")
    reply: str | dict[str, Any] | None = Field(None, description="Its text, or some of its fields.")
    call: str | None = Field(None, description="The tool that leads to the plan's. `reply` is then its arguments.")
    model: list[Step] = Field([], description="A plan of its own, for a sub-agent.")

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.model and (self.call or self.reply is not None):
            raise invalid("a role with a `model` of its own takes no `reply` or `call`", "model")
        if not (self.model or self.call or self.reply):
            raise invalid("a role needs `reply`, `call` or `model`")
        return self
