"""Arguments for the user's tool that are alike where a scenario's are alike, and differ where they differ."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from agentchaos.errors import Unsuitable
from agentchaos.json_values import as_text
from agentchaos.profile.tools import FoundTool
from agentchaos.scenario.plan import KEY_PARAMETER
from agentchaos.user_tools.samples import holds_any_words, is_free_text, next_to, sample
from agentchaos.user_tools.schemas import Schema
from agentchaos.user_tools.spec import OwnTool

_TRIES = 40
_STATED = r"""["']?\s*[:=]\s*(?:["']([^"'\n]+)["']|([\w@.-]*\d[\w@-]*))"""


@cache
def base_arguments(tool: OwnTool) -> dict[str, Any]:
    """The example, or else generated ones. The last is one that `wrong-arguments` can spoil, if any is."""
    optional = [name for name in tool.properties if name != KEY_PARAMETER]
    arguments = tool.example_args
    if arguments is None:
        arguments = {
            name: sample(tool.properties[name], tool.parameters, 0, name) for name in tool.required or optional[:1]
        }
    return dict(sorted(arguments.items(), key=lambda pair: _refuses_nonsense(tool, *pair)))


def keep_to_offer(tool: OwnTool, offered: Schema) -> None:
    """A schema that was written by hand may say more than the signature does, such as which values are allowed."""
    own, told = tool.parameters, offered.get("properties", {})
    limits = {name: told[name] for name in tool.properties if isinstance(told.get(name), dict)}
    properties = {name: schema | limits.get(name, {}) for name, schema in tool.properties.items()}
    shared = {key: own.get(key, {}) | offered[key] for key in ("$defs", "definitions") if key in offered}
    narrowed = own | shared | {"properties": properties}
    # The `args` of the settings have the last word.
    if properties != tool.properties and not replace(tool, parameters=narrowed).refusal(tool.example_args or {}):
        tool.parameters = narrowed
        base_arguments.cache_clear()


def with_values_from(prompt: str, tool: FoundTool) -> dict[str, Any]:
    """The fields of a tool whose caller accepts only the values that the prompt states, such as the customer's id."""
    stated = {
        name: found[1] or found[2]
        for name, value in tool.args.items()
        if isinstance(value, str) and (found := re.search(rf"\b{re.escape(name)}{_STATED}", prompt))
    }
    if not (stated and tool.bodies):
        return {}
    fixed = {name: {"type": "string", "enum": [value]} for name, value in stated.items()}
    properties = tool.parameters.get("properties", {}) | fixed
    return {"args": tool.args | stated, "parameters": tool.parameters | {"properties": properties}}


def is_spoilable(tool: OwnTool) -> bool:
    return any(_refuses_nonsense(tool, *pair) for pair in base_arguments(tool).items())


def prose_arguments(tool: OwnTool) -> list[str]:
    """Best first. A body that runs may act on an id, as by putting it in a URL."""
    free = _free_text_arguments(tool)
    prose = [name for name in free if holds_any_words(tool.properties.get(name, {}), name)]
    return prose or ([] if tool.runs_body else free)


def _free_text_arguments(tool: OwnTool) -> list[str]:
    texts = [name for name, value in base_arguments(tool).items() if isinstance(value, str)]
    free = [name for name in texts if is_free_text(tool.properties.get(name, {}), name)]
    return [name for name in free if not tool.refusal({name: "any words"})]


def falsy_options(tool: OwnTool) -> dict[str, Any]:
    """A zero or a false for each optional parameter that takes one, and would have another value without it."""
    optional = {name: schema for name, schema in tool.properties.items() if name not in tool.required}
    return {
        name: value
        for name, schema in optional.items()
        for value in (0, False)
        if _refuses_nonsense(tool, name, value) and not tool.refusal({name: value}) and schema.get("default") != value
    }


def are_all_falsy(arguments: dict[str, Any]) -> bool:
    return bool(arguments) and all(value == 0 for value in arguments.values())


def _refuses_nonsense(tool: OwnTool, name: str, value: Any) -> bool:
    return bool(tool.refusal({name: {"value": None} if isinstance(value, str) else "a good deal"}))


class Arguments:
    """For one tool in one scenario. Calls that are `unrelated` differ in every argument that can differ."""

    def __init__(self, tool: OwnTool, *, unrelated: bool = False) -> None:
        self._tool, self._base, self._unrelated = tool, base_arguments(tool), unrelated
        self._given: dict[str, dict[str, Any]] = {}
        self._users: dict[str, set[int]] = {}

    def like(self, planned: dict[str, Any], identity: str, agent: int) -> dict[str, Any]:
        if identity not in self._given:
            valid = (option for option in self._options(planned) if not self._tool.refusal(option))
            chosen = None
            for option in valid:
                users = self._users.get(as_text(option), set())
                if not users or (chosen is None and agent not in users):  # Two agents may share, if they must.
                    chosen = option
                if not users:
                    break
            if chosen is None:
                raise Unsuitable(
                    f"it needs a tool whose arguments can differ in more ways than {self._tool.name}'s; "
                    "list one that takes free text or a number first in `reads` or `writes`"
                )
            self._given[identity] = chosen
        self._users.setdefault(as_text(self._given[identity]), set()).add(agent)
        return self._given[identity]

    def _options(self, planned: dict[str, Any]) -> Iterator[dict[str, Any]]:
        tool, base, count = self._tool, self._base, len(self._given)
        if self._unrelated:
            yield {name: self._other_value(name, count) for name in base} if count else base
        if tool.example_args is None and are_all_falsy(planned):
            yield base | falsy_options(tool)
        if tool.example_args is None:
            # The scenario's own words keep its meaning, such as a search that is only reworded.
            text = next((value for value in planned.values() if isinstance(value, str)), None)
            free = prose_arguments(tool) if text and " " in text else _free_text_arguments(tool)
            same = {name: value for name, value in planned.items() if name in base and not tool.refusal({name: value})}
            yield base | ({free[0]: text} if free and text and not same else {}) | same
        yield base
        for number in range(count, count + _TRIES):
            for name in base:
                for option in self._values(name, number):
                    yield base | {name: option}

    def _values(self, name: str, number: int) -> list[Any]:
        tool = self._tool
        values = [
            next_to(self._base[name], number),
            sample(tool.properties.get(name, {}), tool.parameters, number, name),
        ]
        return values[::-1] if tool.example_args is None else values

    def _other_value(self, name: str, count: int) -> Any:
        taken = [given[name] for given in self._given.values()]
        values = (value for number in range(count, count + _TRIES) for value in self._values(name, number))
        unused = (value for value in values if value not in taken and not self._tool.refusal({name: value}))
        return next(unused, self._base[name])
