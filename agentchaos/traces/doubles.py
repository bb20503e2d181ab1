"""Tool doubles that fit the calls and results of a trace."""

import keyword
import re
from collections.abc import Collection, Iterable
from typing import Any

from agentchaos.json_values import JSON_TYPES
from agentchaos.scenario.plan import KEY_PARAMETER
from agentchaos.traces.files import parsed, valid_text
from agentchaos.traces.steps import Use
from agentchaos.wire.neutral import OfferedTool


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """A distinct Python name for each."""
    taken: dict[str, str] = {}
    for name in dict.fromkeys(names):
        word = re.sub(r"\W", "_", name, flags=re.ASCII).lstrip("_")[:60]
        word = word if word[:1].isalpha() else f"n{word}"
        word += "_" * keyword.iskeyword(word)
        while word in taken:
            word += f"_{len(taken) + 1}"
        taken[word] = name
    return {name: word for word, name in taken.items()}


class Double:
    """A double has one signature and one type of result, where real calls may differ in both."""

    def __init__(self, name: str, uses: Collection[Use], declared: OfferedTool | None, *, write: bool) -> None:
        self.name, self.write = name, write
        self._description = declared.description.partition("\n\n")[0] if declared else ""
        # A double takes an idempotency key without showing it.
        self._names = identifiers(key for use in uses for key in use.arguments if key != KEY_PARAMETER)
        self._samples = {
            key: [use.arguments[key] for use in uses if use.arguments.get(key) is not None] for key in self._names
        }
        self._types = {key: _common_type(values) for key, values in self._samples.items()}
        properties = declared.parameters.get("properties") if declared else None
        for key, schema in properties.items() if isinstance(properties, dict) else ():
            if self._types.get(key) is int and '"number"' in valid_text(schema):  # 40 is a number too.
                self._types[key] = float
        results = [use.result for use in uses if use.result is not None]
        self._structured = len({type(parsed(result)) for result in results}) == 1
        self.usual = self.result(results[0]) if results else "ok"
        self.only_blank = not results

    def spec(self) -> dict[str, Any]:
        parameters = {name: JSON_TYPES[self._types[key]] for key, name in self._names.items()}
        described = {"description": self._description} if self._description else {}
        return {**described, "parameters": parameters, "write": self.write, "returns": self.usual}

    def result(self, text: str) -> Any:
        return parsed(text) if self._structured else text

    def call(self, use: Use) -> dict[str, Any]:
        arguments = {}
        for key, name in self._names.items():
            value, kind = use.arguments.get(key), self._types[key]
            arguments[name] = kind() if value is None else valid_text(value) if kind is str else value
        result = self.usual if use.result is None else self.result(use.result)
        own = {} if result == self.usual else {"returns": result}
        return {"call": self.name, **({"args": arguments} if arguments else {}), **own}


def _common_type(values: list[Any]) -> type:
    types = {type(value) for value in values}
    return float if types == {int, float} else types.pop() if len(types) == 1 else str
