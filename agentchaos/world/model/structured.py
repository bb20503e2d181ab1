"""Answers as JSON, for agents that ask for it by a schema or in their prompt."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from typing import Any

from agentchaos.message import WireMessage
from agentchaos.world.memory import parse_arguments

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
_MAX_VALUES = 5000
_LONGEST_PADDING = 10_000
_KEYWORD_TYPES: dict[str, Any] = {
    **dict.fromkeys(("enum", "anyOf", "oneOf", "allOf"), list),
    **dict.fromkeys(("minItems", "maxItems", "minLength", "maxLength"), int),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), int | float),
    "properties": dict,
    "format": str,
}
_FORMATS = {
    "date": "2025-01-15",
    "date-time": "2025-01-15T12:00:00Z",
    "time": "12:00:00",
    "uuid": "0f8fad5b-d9cb-469f-a165-70867728950e",
    "email": "user@example.com",
    "uri": "https://example.com/",
}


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
    value = _Answer(schema, text).value(schema, 0) if shaped else {"answer": text}
    encoded = json.dumps(value, ensure_ascii=False)
    return text if json.dumps(text, ensure_ascii=False) in encoded else encoded, encoded


class _Answer:
    def __init__(self, root: Mapping[str, Any], text: str) -> None:
        self._root, self._text, self._left = root, text, _MAX_VALUES

    def field(self, name: str, schema: Any, depth: int) -> Any:
        """A field that an agent might stop on, such as `error` or `needs_human`, says that all is well."""
        schema = _resolved(schema, self._root)
        if isinstance(schema, Mapping) and _TROUBLE.search(name):
            options = (schema, *_usable(schema).get("anyOf", ()))
            kinds = " ".join(str(option.get("type")) for option in options if isinstance(option, Mapping))
            for kind, nothing in _NOTHING.items():
                if kind in kinds and (nothing is None or not schema.keys() & _NEEDS_CONTENT):
                    return nothing
        return self.value(schema, depth)

    def value(self, schema: Any, depth: int) -> Any:
        """The plainest value that fits a JSON Schema, with the answer in every free string."""
        self._left -= 1
        if not isinstance(schema, Mapping) or depth > _MAX_SCHEMA_DEPTH or self._left < 0:
            return None
        schema = _usable(schema)
        if "$ref" in schema:
            return self.value(_resolved(schema, self._root), depth + 1)
        if "const" in schema or schema.get("enum"):
            choices = [schema["const"]] if "const" in schema else schema["enum"]
            return min(choices, key=lambda choice: (bool(_TROUBLE.search(str(choice))), not _DONE.match(str(choice))))
        if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            return self.value(options[-1 if depth > 4 else 0], depth + 1)
        kind = schema.get("type", "object" if "properties" in schema else "string")
        match kind[0] if isinstance(kind, list) and kind else kind:
            case "object":
                return {k: self.field(k, v, depth + 1) for k, v in schema.get("properties", {}).items()}
            case "array":
                # Asked to pick among tools or topics, it leaves none out.
                if choices := _choices(schema.get("items"), self._root):
                    return choices[: schema.get("maxItems")]
                count = min(100, max(schema.get("minItems", 0), int(depth <= 4)))
                return [self.value(schema.get("items", {}), depth + 1) for _ in range(count)]
            case "integer" | "number":
                low = schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1)
                high = schema.get("maximum", schema.get("exclusiveMaximum"))
                return low if high is None or low < high else (schema.get("exclusiveMinimum", high - 1) + high) / 2
            case "boolean":
                return True
            case "null":
                return None
        if schema.get("format") in _FORMATS:
            return _FORMATS[schema["format"]]
        shortest = min(max(0, schema.get("minLength", 0)), _LONGEST_PADDING)
        return self._text[: schema.get("maxLength")].ljust(shortest, ".")


def _usable(schema: Mapping[str, Any]) -> dict[str, Any]:
    """A model takes no notice of a keyword that makes no sense."""
    return {
        key: value
        for key, value in schema.items()
        if isinstance(value, _KEYWORD_TYPES.get(key, object)) and not (isinstance(value, int) and abs(value) > 1e300)
    }


def _resolved(schema: Any, root: Mapping[str, Any]) -> Any:
    if not isinstance(schema, Mapping) or "$ref" not in schema:
        return schema
    target: Any = root
    for part in str(schema["$ref"]).split("/")[1:]:
        target = target.get(part, {}) if isinstance(target, Mapping) else {}
    return target


def _choices(schema: Any, root: Mapping[str, Any]) -> list[Any]:
    """Every value of an enumeration, however it is spelt."""
    schema = _resolved(schema, root)
    if not isinstance(schema, Mapping):
        return []
    options = [_usable(each) for each in (schema, *_usable(schema).get("anyOf", ())) if isinstance(each, Mapping)]
    return [value for option in options for value in option.get("enum", [option["const"]] if "const" in option else ())]
