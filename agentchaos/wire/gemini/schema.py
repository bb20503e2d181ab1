"""Gemini's OpenAPI-like schemas as JSON Schema."""

import re

from agentchaos.wire.reading import Json, objects, optional, required

_COUNTS = {"minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties"}
_COUNT = re.compile(r"[0-9]{1,19}")
_SNAKE_JOINT = re.compile(r"_([a-z])")


def to_json_schema(schema: object) -> Json:
    result: Json = {}
    for spelling, value in required(schema, dict, "schema").items():
        key = _SNAKE_JOINT.sub(lambda joint: joint[1].upper(), spelling) if "_" in spelling else spelling
        if value is None or key == "propertyOrdering":
            continue
        if key in ("properties", "defs"):
            members = {name: to_json_schema(member) for name, member in required(value, dict, key).items()}
            result["$defs" if key == "defs" else key] = members
        elif key in ("items", "additionalProperties") and type(value) is dict:
            result[key] = to_json_schema(value)
        elif key == "anyOf":
            result[key] = [to_json_schema(option) for option in objects(value, key)]
        elif key == "ref":
            result["$ref"] = required(value, str, key).replace("#/defs/", "#/$defs/")
        elif key in _COUNTS and type(value) is str and _COUNT.fullmatch(value):
            result[key] = int(value)  # Protocol buffers write 64-bit integers as strings.
        elif key == "type" and type(value) is str:
            if value.upper() != "TYPE_UNSPECIFIED":
                result[key] = value.lower()
        else:
            result[key] = value
    if result.get("type") == "integer" and "enum" in result:
        result["enum"] = [_as_integer(option) for option in optional(result["enum"], list, "enum")]
    return {"anyOf": [result, {"type": "null"}]} if result.pop("nullable", False) else result


def _as_integer(option: object) -> object:
    """The dialect lists every enum's options as strings."""
    return int(option) if type(option) is str and _COUNT.fullmatch(option.removeprefix("-")) else option
