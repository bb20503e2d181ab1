"""The form of answer that an agent spells out in its prompt, and not in the request's own fields."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from textwrap import dedent
from typing import Any

from agentchaos.json_values import JSON_TYPES
from agentchaos.message import WireMessage
from agentchaos.world.memory import parse_arguments

_OBJECT = re.compile(r'\{\s*"')
_SPEAKS_OF_ANSWERS = re.compile(r"\b(?:respon[ds]|answer|repl[yi]|output|return)", re.I)
_SPEAKS_OF_FORM = re.compile(r"json|schema", re.I)
_INTRODUCES_ARGUMENTS = re.compile(r"\b(?:arg(?:ument)?s|param(?:eter)?s|input)\b[\w ]{0,12}\W*$", re.I)
_CUE_CHARACTERS = 300
_MAX_SCHEMA_DEPTH = 12
_YAML_BLOCK = re.compile(r"```ya?ml *\n([^`]{1,4000})```", re.I)
_MEDIA_TYPE, _YAML = "contentMediaType", "application/yaml"
_OR = re.compile(r" *[|/] *| or ", re.I)


def prompted_schema(messages: list[WireMessage], *, by_example: bool) -> Mapping[str, Any] | None:
    """The form that the prompt spells out for the answer: a JSON Schema or, if allowed, a sample object."""
    schemas, samples = [], []
    for message in _prompt(messages):
        for cue, found in _objects_in(message.text):
            if _SPEAKS_OF_ANSWERS.search(cue) and _SPEAKS_OF_FORM.search(cue) and not _INTRODUCES_ARGUMENTS.search(cue):
                if isinstance(found.get("properties"), dict):
                    schemas.append(found)
                elif by_example:
                    samples.append(_schema_of(found))
    # Prompts that teach what a schema is give the real one last.
    return next(reversed(schemas or samples), None)


def prompted_yaml(messages: list[WireMessage]) -> Mapping[str, Any] | None:
    """The same for a sample in a fenced block of YAML, which the line before it asks for as the answer."""
    for message in _prompt(messages):
        for block in _YAML_BLOCK.finditer(message.text):
            cue = message.text[: block.start()].rstrip().rpartition("\n")[2]
            if _SPEAKS_OF_ANSWERS.search(cue) and isinstance(sample := _loaded(block[1]), dict):
                return _schema_of(sample) | {_MEDIA_TYPE: _YAML}
    return None


def written_as_asked(encoded: str, schema: Mapping[str, Any]) -> str:
    """An answer in JSON, in the notation of the sample that the schema was made from."""
    fields = parse_arguments(encoded) if schema.get(_MEDIA_TYPE) == _YAML else None
    if fields is None:
        return encoded
    lines = (f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in fields.items())
    return "\n".join(("```yaml", *lines, "```"))


def _prompt(messages: list[WireMessage]) -> Iterator[WireMessage]:
    return takewhile(lambda message: message.role in ("system", "user"), messages)


def _loaded(block: str) -> object:
    from ruamel.yaml import YAML  # Few agents need it.
    from ruamel.yaml.error import YAMLError

    with suppress(YAMLError, ValueError, RecursionError):
        return YAML(typ="safe", pure=True).load(dedent(block))
    return None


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
        fields = {str(key): _schema_of(value, depth + 1) for key, value in sample.items()}
        return {"type": "object", "properties": fields}
    if isinstance(sample, list):
        return {"type": "array", "items": _schema_of(sample[0] if sample else "", depth + 1)}
    labels = _OR.split(sample.strip("<>[] \n")) if isinstance(sample, str) else []
    if len(labels) > 1 and all(map(str.isidentifier, labels)):
        return {"type": "boolean"} if {*map(str.lower, labels)} == {"true", "false"} else {"enum": labels}
    return {"type": JSON_TYPES.get(type(sample), "string")}
