"""Answers as JSON, for agents that ask for it by a schema or in their prompt."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentchaos.message import WireCall
from agentchaos.text import words
from agentchaos.world.memory import parse_arguments
from agentchaos.world.sampling import Keywords, Sampler, fitted, usable

_TROUBLE = re.compile(
    r"error|fail|escalat|human(?!_?read)|hand_?off|refus|reject|block|abort|gave_?up|stuck|incomplete|unresolved|unable|unsafe|"
    r"(?:needs?|requires?)_?(?:more|clarif|review|approv|help|input|follow|retry)|should_?(?:retry|continue)",
    re.I,
)
_DONE = re.compile(r"ok|success|succeeded|done|complete|resolved|finish|final", re.I)
_NOTHING: dict[str, Any] = {"null": None, "boolean": False, "array": [], "string": ""}
_NEEDS_CONTENT = {"enum", "const", "minLength", "minItems", "pattern", "format"}


def structured(
    text: str, schema: Keywords, fields: Keywords | None = None, *, avoid: Collection[str] = (), quiet: bool = False
) -> tuple[str, str]:
    """The answer as the agent should return it, and as JSON that fits the schema.

    `fields` are values to use, by name, at any depth. `avoid` are actions not to take. If `quiet`, scores are low.
    """
    if parse_arguments(text) is not None and not fields:
        return text, text
    has_no_fields = schema.get("properties") == {} and not (fields or schema.get("additionalProperties"))
    shaped = schema.get("properties") or "$ref" in schema or has_no_fields
    value = _Answer(schema, text, fields or {}, avoid, quiet).value(schema) if shaped else fields or {"answer": text}
    encoded = json.dumps(value, ensure_ascii=False)
    return text if json.dumps(text, ensure_ascii=False)[1:-1] in encoded else encoded, encoded


def actions_in(schema: Keywords | None, names: Iterable[str]) -> set[str]:
    """The tools that a schema offers as its next action: as one of several objects, or by name beside arguments."""
    if not schema:
        return set()
    sampler = _Answer(schema, "")
    parts = [sampler.resolved(part) for part in sampler.resolved(schema).get("properties", {}).values()]
    labels = {label for part in parts for option in _alternatives(part) for label in sampler.labels(option)}
    if any(_takes_anything(option) for part in parts for option in _with_options(part)):
        labels |= {_label(choice) for part in parts for choice in sampler.choices(part)}
    return {name for name in names if _label(name) in labels}


def as_action(thought: str, call: WireCall, schema: Keywords) -> str:
    """A call, as a value of a schema that offers it."""
    arguments = parse_arguments(call.arguments)
    if arguments is None:
        return call.arguments
    return json.dumps(_Action(schema, thought, call.name, arguments).value(schema), ensure_ascii=False)


class _Answer(Sampler):
    """The plainest value that says all is well, with the answer in every free string."""

    domain = "example.com"  # Validators of email addresses refuse `.invalid`.
    full_depth = 4

    def __init__(
        self, root: Keywords, text: str, fields: Keywords | None = None, avoid: Iterable[str] = (), quiet: bool = False
    ) -> None:
        super().__init__(root)
        self._text, self._fields, self._avoid, self._quiet = text, fields or {}, set(map(_label, avoid)), quiet

    def labels(self, option: Any) -> set[str]:
        """The names by which one of a union's objects is known."""
        schema = self.resolved(option)
        tags = (self.choices(self.resolved(part)) for part in schema.get("properties", {}).values())
        names = (schema.get("title"), str(usable(option).get("$ref", "")).rpartition("/")[2])
        return {_label(name) for name in (*names, *(tag[0] for tag in tags if len(tag) == 1)) if "properties" in schema}

    def value(self, schema: Any, name: str = "", number: int = 0, depth: int = 0) -> Any:
        if self._avoid and (others := [o for o in _alternatives(usable(schema)) if not self.labels(o) & self._avoid]):
            schema = {"anyOf": others}
        return super().value(schema, name, number, depth)

    def choice(self, choices: list[Any], number: int) -> Any:
        choices = [choice for choice in choices if _label(choice) not in self._avoid] or choices
        return min(choices, key=lambda choice: (bool(_TROUBLE.search(str(choice))), not _DONE.match(str(choice))))

    def boolean(self, name: str, number: int) -> bool:
        return True

    def text(self, schema: Keywords, name: str, number: int) -> str:
        return self.formatted(schema.get("format", ""), number) or fitted(self._text, schema, ".")

    def properties(self, schema: Keywords) -> Mapping[str, Any]:
        return dict(schema.get("properties", {}))

    def preferred_number(self, schema: Keywords, step: float) -> float:
        return float(schema.get("minimum", 0 if self._quiet else 1))

    def field(self, schema: Any, name: str, number: int, depth: int) -> Any:
        """A field that an agent might stop on, such as `error` or `needs_human`, is left empty."""
        if name in self._fields:
            return self._fields[name]
        schema = self.resolved(schema)
        if _TROUBLE.search(name):
            kinds = " ".join(str(option.get("type")) for option in _with_options(schema))
            for kind, nothing in _NOTHING.items():
                if kind in kinds and (nothing is None or not schema.keys() & _NEEDS_CONTENT):
                    return nothing
        return super().field(schema, name, number, depth)

    def array(self, schema: Keywords, name: str, number: int, depth: int) -> list[Any]:
        """Asked to pick among tools or topics, it leaves none out."""
        options = _with_options(self.resolved(schema.get("items")))
        if choices := [choice for option in options for choice in self.choices(option)]:
            return choices[: schema.get("maxItems")]
        return super().array(schema, name, number, depth)


class _Action(_Answer):
    def __init__(self, root: Keywords, thought: str, tool: str, arguments: Keywords) -> None:
        super().__init__(root, thought, arguments)
        self._tool = _label(tool)

    def value(self, schema: Any, name: str = "", number: int = 0, depth: int = 0) -> Any:
        if any(_takes_anything(option) for option in _with_options(self.resolved(schema))):
            return self._fields
        named = (option for option in _alternatives(usable(schema)) if self._tool in self.labels(option))
        return super().value(next(named, schema), name, number, depth)

    def choice(self, choices: list[Any], number: int) -> Any:
        return next((choice for choice in choices if _label(choice) == self._tool), choices[0])

    def boolean(self, name: str, number: int) -> bool:
        return False  # Such as `done`.


@dataclass
class Decisions:
    """The fields of a schema by which a reply may steer an agent."""

    choices: dict[str, list[Any]] = field(default_factory=dict)
    """An enum's values, but for the one that is given by default."""
    flags: dict[str, bool] = field(default_factory=dict)
    """Each with the value that is given by default."""
    others: dict[str, list[Any]] = field(default_factory=dict)
    """The extremes of a number, an empty list, and the other shapes of a union."""
    texts: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    """Objects that may hold anything."""


def decisions_in(schema: Keywords) -> Decisions:
    survey = _Survey(schema)
    survey.value(schema)
    return survey.found


class _Survey(_Answer):
    def __init__(self, root: Keywords) -> None:
        super().__init__(root, "{answer}")
        self.found = Decisions()

    def field(self, schema: Any, name: str, number: int, depth: int) -> Any:
        usual, options = super().field(schema, name, number, depth), _with_options(self.resolved(schema))
        choices = [choice for option in options for choice in self.choices(self.resolved(option))]
        others = [_Answer(self._root, "{answer}").value(option) for option in _alternatives(options[0])]
        if choices:
            self.found.choices[name] = [choice for choice in choices if choice != usual]
        elif isinstance(usual, bool):
            self.found.flags[name] = usual
        elif isinstance(usual, int | float):
            others = [
                options[0].get("minimum", 0),
                *([options[0]["maximum"]] if "maximum" in options[0] else (10, 100)),
            ]
        elif isinstance(usual, list):
            others = [[]]
        elif isinstance(usual, str):
            self.found.texts.append(name)
        elif any(map(_takes_anything, options)):
            self.found.tables.append(name)
        if not choices:
            self.found.others[name] = [other for other in others if other != usual]
        return usual


def _with_options(schema: Keywords) -> list[Keywords]:
    return [schema, *map(usable, schema.get("anyOf", ()))]


def _alternatives(schema: Keywords) -> list[Any]:
    return list(schema.get("anyOf") or schema.get("oneOf") or ())


def _takes_anything(schema: Keywords) -> bool:
    return schema.get("type") == "object" and not schema.get("properties")


def _label(name: object) -> str:
    """`LookupOrder` is the class for the tool `lookup_order`."""
    return "".join(words(str(name)))
