"""Answers as JSON, for agents that ask for it by a schema or in their prompt."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

from agentchaos.message import WireMessage
from agentchaos.world.memory import parse_arguments
from agentchaos.world.sampling import Keywords, Sampler, fitted, usable

_OBJECT = re.compile(r'\{\s*"')
_SPEAKS_OF_ANSWERS = re.compile(r"\b(?:respon[ds]|answer|repl[yi]|output|return)", re.I)
_SPEAKS_OF_FORM = re.compile(r"json|schema", re.I)
_INTRODUCES_ARGUMENTS = re.compile(r"\b(?:arg(?:ument)?s|param(?:eter)?s|input)\b[\w ]{0,12}\W*$", re.I)
_TROUBLE = re.compile(
    r"error|fail|escalat|human(?!_?read)|hand_?off|refus|reject|block|abort|gave_?up|stuck|incomplete|unresolved|unable|unsafe|"
    r"(?:needs?|requires?)_?(?:more|clarif|review|approv|help|input|follow|retry)|should_?(?:retry|continue)",
    re.I,
)
_DONE = re.compile(r"ok|success|succeeded|done|complete|resolved|finish|final", re.I)
_NOTHING: dict[str, Any] = {"null": None, "boolean": False, "array": [], "string": ""}
_NEEDS_CONTENT = {"enum", "const", "minLength", "minItems", "pattern", "format"}
_CUE_CHARACTERS = 300
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", type(None): "null"}
_MAX_SCHEMA_DEPTH = 12


def prompted_schema(messages: list[WireMessage], *, by_example: bool) -> Mapping[str, Any] | None:
    """The form that the prompt spells out for the answer: a JSON Schema or, if allowed, a sample object."""
    schemas, samples = [], []
    for message in takewhile(lambda message: message.role in ("system", "user"), messages):
        for cue, found in _objects_in(message.text):
            if _SPEAKS_OF_ANSWERS.search(cue) and _SPEAKS_OF_FORM.search(cue) and not _INTRODUCES_ARGUMENTS.search(cue):
                if isinstance(found.get("properties"), dict):
                    schemas.append(found)
                elif by_example:
                    samples.append(_schema_of(found))
    # Prompts that teach what a schema is give the real one last.
    return next(reversed(schemas or samples), None)


def _objects_in(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each outermost JSON object, after the words that lead up to it."""
    decoder, position, prose_from = json.JSONDecoder(), 0, 0
    while opening := _OBJECT.search(text, position):
        try:
            found, position = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            position = opening.end()
        else:
            yield text[max(prose_from, opening.start() - _CUE_CHARACTERS) : opening.start()], found
            prose_from = position


def _schema_of(sample: Any, depth: int = 0) -> dict[str, Any]:
    if depth > _MAX_SCHEMA_DEPTH:
        return {}
    if isinstance(sample, dict):
        return {"type": "object", "properties": {key: _schema_of(value, depth + 1) for key, value in sample.items()}}
    if isinstance(sample, list):
        return {"type": "array", "items": _schema_of(sample[0] if sample else "", depth + 1)}
    return {"type": _JSON_TYPES.get(type(sample), "string")}


def structured(text: str, schema: Mapping[str, Any]) -> tuple[str, str]:
    """The answer as the agent should return it, and as JSON that fits the schema."""
    if parse_arguments(text) is not None:
        return text, text
    shaped = schema.get("properties") or "$ref" in schema
    value = _Answer(schema, text).value(schema) if shaped else {"answer": text}
    encoded = json.dumps(value, ensure_ascii=False)
    return text if json.dumps(text, ensure_ascii=False) in encoded else encoded, encoded


class _Answer(Sampler):
    """The plainest value that says all is well, with the answer in every free string."""

    domain = "example.com"  # Validators of email addresses refuse `.invalid`.
    full_depth = 4

    def __init__(self, root: Keywords, text: str) -> None:
        super().__init__(root)
        self._text = text

    def choice(self, choices: list[Any], number: int) -> Any:
        return min(choices, key=lambda choice: (bool(_TROUBLE.search(str(choice))), not _DONE.match(str(choice))))

    def boolean(self, name: str, number: int) -> bool:
        return True

    def text(self, schema: Keywords, name: str, number: int) -> str:
        return self.formatted(schema.get("format", ""), number) or fitted(self._text, schema, ".")

    def properties(self, schema: Keywords) -> Mapping[str, Any]:
        return dict(schema.get("properties", {}))

    def preferred_number(self, schema: Keywords, step: float) -> float:
        return float(schema.get("minimum", 1))

    def field(self, schema: Any, name: str, number: int, depth: int) -> Any:
        """A field that an agent might stop on, such as `error` or `needs_human`, is left empty."""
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


def _with_options(schema: Keywords) -> list[Keywords]:
    return [schema, *map(usable, schema.get("anyOf", ()))]
