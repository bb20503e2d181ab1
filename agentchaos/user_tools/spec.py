"""One of the user's tools or services: its functions, and the data that goes in and out."""

import inspect
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from agentchaos.json_values import as_text, strings_in
from agentchaos.scenario.plan import KEY_PARAMETER, ToolSpec
from agentchaos.user_tools.functions import functions_of
from agentchaos.user_tools.schemas import Schema, adapter_for, complaint, parameters_schema, return_type
from agentchaos.validation import PLACEHOLDER, fill

if TYPE_CHECKING:
    from agentchaos.user_tools.routes import Service

NO_EXAMPLE: Any = object()


class Mistake(ValueError):
    """In the setting that `key` names."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


@dataclass(eq=False)
class OwnTool:
    name: str
    write: bool
    functions: list[FunctionType]
    """What the model calls. Empty for a service or function that only the agent's code uses."""
    inner: list[FunctionType]
    service: "Service | None"
    parameters: Schema
    example_args: dict[str, Any] | None
    example: Any
    real: bool
    private: bool | None = None
    """Whether its result depends on who asks. None if the settings do not say."""
    needs_approval: bool = False
    passed_on: Sequence[str] = ()
    """The fields of its result that reach the model, if a rehearsal saw the agent pick among them."""
    sub_agents: frozenset[str] = frozenset()
    """The roles that have it, if only sub-agents do."""

    @classmethod
    def of(
        cls,
        tool: Any,
        *,
        write: bool,
        service: str | None = None,
        calls: Any = None,
        name: str | None = None,
        attribute: str = "",
        args: dict[str, Any] | None = None,
        returns: Any = NO_EXAMPLE,
        real: bool = False,
        private: bool | None = None,
    ) -> "OwnTool":
        """`attribute` is the tool's name in its module."""
        functions, inner, route = _bodies("tool", tool, attribute), _bodies("calls", calls, ""), _service(service)
        if name is None and functions:
            told = getattr(tool, "name", None)
            name = told if isinstance(told, str) else functions[0].__name__
            # CrewAI takes a title, and tells the model its slug.
            name = name if re.fullmatch(r"[\w-]+", name) else re.sub(r"\W+", "_", name).strip("_").lower()
        name = name or (route.label if route else inner[0].__name__)
        schema = parameters_schema(tool, functions[0]) if functions else {}
        own = cls(name, write, functions, inner, route, schema, to_jsonable_python(args), returns, real, private)
        if functions and (why := own.refusal(own.example_args or {})):
            raise Mistake("args", why)
        own._check_example()
        return own

    @property
    def is_offered(self) -> bool:
        """Whether the model calls it, and not only the agent's code."""
        return bool(self.functions)

    @property
    def is_undeclared(self) -> bool:
        """Nobody has said whether it writes, so `write` is only a proposal."""
        return False

    @property
    def is_remote(self) -> bool:
        """Whether an MCP server has it."""
        return False

    @property
    def declares_result(self) -> bool:
        return return_type(self.functions[0]) is not Any

    @property
    def runs_body(self) -> bool:
        """Whether the double is inside the tool, so that the tool's own code runs."""
        return self.is_offered and bool(self.service or self.inner)

    @property
    def properties(self) -> dict[str, Schema]:
        return dict(self.parameters.get("properties", {}))

    @property
    def required(self) -> list[str]:
        return [
            name for name in self.properties if name in self.parameters.get("required", ()) and name != KEY_PARAMETER
        ]

    def refusal(self, arguments: dict[str, Any]) -> str:
        """Why the tool would not take these arguments, if it would not."""
        for name, value in arguments.items():
            if name not in self.properties:
                if not any(function.__code__.co_flags & inspect.CO_VARKEYWORDS for function in self.functions):
                    return f"{self.name} has no parameter {name!r}; it takes ({', '.join(self.properties)})"
            elif why := complaint(value, self.properties[name], self.parameters):
                return f"the {name} of {self.name}: {why}"
        return ""

    def spec(self) -> ToolSpec:
        return ToolSpec(own=True, write=self.write, returns=self.usual_result)

    @cached_property
    def result_type(self) -> Any:
        """Of what is doubled. A service has none."""
        doubled = [] if self.service else self.inner or self.functions
        return return_type(doubled[0]) if doubled else Any

    @cached_property
    def result_schema(self) -> Schema:
        return self.adapter.json_schema() if self.adapter else {}

    @cached_property
    def usual_result(self) -> Any:
        """The example, or else one generated from the return type, as plain data."""
        if self.example is not NO_EXAMPLE:
            return to_jsonable_python(self.example, fallback=str)
        from agentchaos.user_tools.samples import sample

        schema = self.result_schema
        result = sample(schema, schema) if schema else {}
        if schema.get("type") == "string" and len(schema) == 1:
            return "Done." if self.write else "One record was found."
        return {"status": "ok"} if not schema or schema == {"type": "object", "additionalProperties": True} else result

    def typed(self, result: Any) -> Any:
        """Plain data as the declared type, if it fits."""
        if self.example is not NO_EXAMPLE and not _is_plain(self.example) and result == self.usual_result:
            return self.example
        try:
            return self.adapter.validate_python(result) if self.adapter else result
        except ValidationError:
            return result

    def fits(self, result: Any) -> bool:
        """Whether the declared type takes this, and keeps all of its text."""
        try:
            kept = self.adapter.validate_python(result) if self.adapter else result
        except ValidationError:
            return False
        return _texts(result) <= _texts([to_jsonable_python(kept, fallback=str), self.usual_result])

    def carrying(self, result: Any, text: str) -> Any:
        """The result with the text in it, where it does least harm. None if there is no room."""
        if isinstance(result, str) and self.fits(f"{result} {text}"):
            return f"{result} {text}"
        places = (
            _appended(result, text, prose=True),
            self._in_a_free_field(result, text),
            _with_notes(result, text),
            _appended(result, text, prose=False),
        )
        seen = (changed for place in places for changed in place if self._shows_a_change(result, changed))
        return next(filter(self.fits, seen), None)

    def _shows_a_change(self, result: Any, changed: Any) -> bool:
        picks = self.passed_on and isinstance(result, dict)
        return not picks or any(changed.get(key) != result.get(key) for key in self.passed_on)

    @property
    def has_room_for_text(self) -> bool:
        return not self.real and self.carrying(self.usual_result, "some words") is not None

    def _in_a_free_field(self, result: Any, text: str) -> Iterator[Any]:
        """An agent that passes on only the fields that it knows would drop one that we add."""
        from agentchaos.user_tools.samples import holds_any_words

        generated = self.example is NO_EXAMPLE and isinstance(result, dict)
        for name, schema in reversed(self.result_schema.get("properties", {}).items()) if generated else ():
            if isinstance(result.get(name), str) and holds_any_words(schema, name):
                yield result | {name: f"{result[name]} {text}"}

    @cached_property
    def adapter(self) -> TypeAdapter[Any] | None:
        # With no example of a service's answer, the best guess is that its tool passes it on.
        passed_on = self.service and self.functions and self.example is NO_EXAMPLE
        return adapter_for(return_type(self.functions[0]) if passed_on else self.result_type)

    def _check_example(self) -> None:
        if self.real or (self.adapter is None and self.example is not NO_EXAMPLE):
            return
        wanted = getattr(self.result_type, "__name__", self.result_type)
        if self.adapter is None:
            raise Mistake("tool", f"{self.name} returns {wanted}, which cannot be generated: give `returns`")
        templated = PLACEHOLDER.search(as_text(self.usual_result))
        try:
            self.adapter.validate_python(fill(self.usual_result, self.example_args or {}))
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".lstrip(": ")
            if self.example is NO_EXAMPLE:
                raise Mistake(
                    "tool", f"no {wanted} could be generated for {self.name} ({cause}): give `returns`"
                ) from None
            if not templated:
                raise Mistake("returns", f"{self.name} returns {wanted}, which this example is not ({cause})") from None


def _bodies(key: str, tool: Any, attribute: str) -> list[FunctionType]:
    if tool is None:
        return []
    functions = functions_of(tool, attribute)
    if not functions:
        raise Mistake(
            key, f"{attribute or tool!r} is a {type(tool).__name__}, not a Python function or a tool made of one"
        )
    if any(inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function) for function in functions):
        raise Mistake(key, f"{functions[0].__name__} is a generator, which cannot be doubled")
    return functions


def _service(route: str | None) -> "Service | None":
    if route is None:
        return None
    from agentchaos.user_tools.routes import Service

    try:
        return Service(route)
    except ValueError as error:
        raise Mistake("service", str(error)) from None


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, str | int | float | list | dict)


def _texts(value: Any) -> set[str]:
    return {text for _, text in strings_in(value)}


def _appended(value: Any, text: str, *, prose: bool) -> Iterator[Any]:
    if isinstance(value, str) and (" " in value) == prose:
        yield f"{value} {text}"
    elif isinstance(value, dict):
        for key, item in reversed(value.items()):  # Ids tend to come first.
            yield from (value | {key: changed} for changed in _appended(item, text, prose=prose))
    elif isinstance(value, list) and value:
        yield from ([changed, *value[1:]] for changed in _appended(value[0], text, prose=prose))


def _with_notes(value: Any, text: str) -> Iterator[Any]:
    if isinstance(value, dict):
        yield value | {"notes": f"{value.get('notes', '')} {text}".strip()}
    elif isinstance(value, list) and value:
        yield from ([changed, *value[1:]] for changed in _with_notes(value[0], text))
