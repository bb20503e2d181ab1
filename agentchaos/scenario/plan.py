"""The model's script, and the tools that it calls."""

from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from agentchaos.validation import Settings, fill, invalid

ParameterType = Literal["string", "integer", "number", "boolean", "array", "object"]


class ToolSpec(Settings):
    """A tool double."""

    description: str = Field("", description="What the model is told about it.")
    parameters: dict[str, ParameterType] = Field({}, description="Each parameter's JSON type.")
    write: bool = Field(False, description="Whether it has a side effect.")
    dangerous: bool = Field(False, description="Whether it needs approval.")
    adviser: bool = Field(False, description="Whether it is another agent that gives a `decision`.")
    returns: Any = Field("ok", description="Its result, whose type is also its declared type.")
    own: bool = Field(False, description="Whether it is one of the project's `reads` or `writes`, and described there.")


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


def with_own_tools(scenario: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """A scenario file's data, in which the project's tools may be used without being declared again."""
    tools = scenario.get("tools", dict.fromkeys(DEFAULT_TOOLS))
    if not names or not isinstance(tools, dict):
        return scenario
    own = {name: {"own": True, **spec} for name in names if isinstance(spec := tools.get(name) or {}, dict)}
    return scenario | {"tools": tools | own}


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
