"""A plain typed function, described for a model."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from agentchaos.guards.calls.base import IDEMPOTENCY_KEY, declared_result, signature_of


class ToolDefinition(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    spec: ToolDefinition
    arguments: type[BaseModel]
    returns: Any
    takes_key: bool
    writes: bool | None
    """None means that nobody has said, so the tool gets the care of a write."""
    dangerous: bool
    repeatable: bool
    filled_in: frozenset[str]
    """Parameters that have no plain default. Theirs, if any, is in a pydantic `Field` that a call would not apply."""

    @staticmethod
    def of(
        function: Callable[..., Any],
        *,
        writes: bool | None = None,
        dangerous: bool = False,
        takes_key: bool = False,
        repeatable: bool = False,
    ) -> "Tool":
        """`writes=False` declares a read, which may be retried and overlapped.

        `takes_key` is for a function that accepts `idempotency_key=` without showing it. `repeatable` is for a write
        that is meant twice when it is called twice in a row.
        """
        signature = signature_of(function)
        parameters = tuple(
            parameter
            for name, parameter in signature.parameters.items()
            if name != IDEMPOTENCY_KEY and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        )
        try:
            model, schema = _arguments(parameters)
        except TypeError:  # A default or an annotation cannot be hashed.
            model, schema = _arguments.__wrapped__(parameters)
        spec = ToolDefinition(function.__name__, inspect.getdoc(function) or "", schema)
        takes_key = takes_key or IDEMPOTENCY_KEY in signature.parameters
        # What needs approval changes something, even if nobody said so.
        writes = True if dangerous or repeatable else writes
        filled_in = frozenset(p.name for p in parameters if p.default is p.empty or isinstance(p.default, FieldInfo))
        return Tool(
            function,
            spec,
            model,
            declared_result(function, signature),
            takes_key,
            writes,
            dangerous,
            repeatable,
            filled_in,
        )


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    annotation: Any = Any if parameter.annotation is parameter.empty else parameter.annotation
    if isinstance(parameter.default, FieldInfo):
        return Annotated[annotation, parameter.default], Field(alias=parameter.name)
    if parameter.default is parameter.empty:
        return annotation, Field(alias=parameter.name)
    return annotation, Field(parameter.default, alias=parameter.name)


@lru_cache(maxsize=1024)
def _arguments(parameters: tuple[inspect.Parameter, ...]) -> tuple[type[BaseModel], dict[str, Any]]:
    # Aliases let a parameter have a name that pydantic keeps for itself, such as `json` or `model_id`.
    fields: dict[str, Any] = {f"field_{index}": _field(parameter) for index, parameter in enumerate(parameters)}
    model = create_model("Arguments", __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)
    return model, model.model_json_schema()
