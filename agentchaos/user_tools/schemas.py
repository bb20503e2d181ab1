"""What a tool takes from the model and gives back, as JSON Schema."""

import inspect
import re
import typing
import warnings
from contextlib import suppress
from functools import cache
from types import FunctionType, SimpleNamespace
from typing import Any

from jsonschema import Draft202012Validator
from pydantic import TypeAdapter, create_model

Schema = dict[str, Any]
# Parameters that a framework fills in, and the model never sees.
_INJECTED = re.compile(r"\b(?:\w*Context(?:Wrapper)?|\w*Runtime|RunnableConfig|Injected\w+|\w*CallbackManager\w*)\b")
# Where LangChain, OpenAI Agents, Pydantic AI and CrewAI keep what they tell the model.
_KEPT_AS = ("tool_call_schema", "params_json_schema", "function_schema", "args_schema")


def parameters_schema(tool: object, function: FunctionType) -> Schema:
    for kept in filter(None, (getattr(tool, key, None) for key in _KEPT_AS)):
        schema = kept.model_json_schema() if isinstance(kept, type) else getattr(kept, "json_schema", kept)  # type: ignore[attr-defined]
        if isinstance(schema, dict):
            return schema
    fields: dict[str, Any] = {
        name: (_hint(function, name), ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in injected_parameters(function)
    }
    with warnings.catch_warnings(action="ignore"):  # About names such as `json`, and defaults that are not data.
        return dict(create_model("Arguments", **fields).model_json_schema())


@cache
def injected_parameters(function: FunctionType) -> set[str]:
    """Those that cannot be the model's to give by name."""
    return {
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        or name in ("self", "cls")
        or name.startswith("_")
        or _INJECTED.search(str(parameter.annotation))
        or not adapter_for(_hint(function, name))
    }


def return_type(function: FunctionType) -> Any:
    return _hint(function, "return")


def adapter_for(hint: Any) -> TypeAdapter[Any] | None:
    """None for a type that is not data."""
    with suppress(Exception):
        adapter: TypeAdapter[Any] = TypeAdapter(hint)
        adapter.json_schema()
        return adapter
    return None


def complaint(value: Any, schema: Schema, root: Schema) -> str:
    """Why the value does not fit a part of the `root` schema, if it does not."""
    validator = Draft202012Validator(root, format_checker=Draft202012Validator.FORMAT_CHECKER).evolve(schema=schema)
    return next((error.message for error in validator.iter_errors(value)), "")


def _hint(function: FunctionType, name: str) -> Any:
    """One at a time, since another may name what is imported only for type checkers."""
    alone = SimpleNamespace(__annotations__={name: function.__annotations__.get(name, Any)})
    try:
        return typing.get_type_hints(alone, function.__globals__, include_extras=True)[name]
    except (NameError, TypeError, AttributeError):
        return Any
