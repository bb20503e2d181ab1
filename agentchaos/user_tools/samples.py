"""Believable values for a JSON Schema, the same for the same number."""

import datetime
import math
import re
from functools import cache
from importlib import import_module
from typing import Any

from faker import Faker

from agentchaos.user_tools.schemas import Schema

_regex_parser = import_module("re._parser")
_MAX_DEPTH = 6
_FORMATS = {
    "date": "{day}",
    "date-time": "{day}T12:00:00Z",
    "time": "12:{day.day:02}:00",
    "duration": "P{number}D",
    "uuid": "0f8fad5b-d9cb-469f-a165-{number:012}",
    "email": "user{number}@example.invalid",
    "uri": "https://example.invalid/{number}",
    "ipv4": "127.0.0.{day.day}",
}
_FORMAT_BY_NAME = {"date": "date", "day": "date", "at": "date-time", "email": "email", "url": "uri", "uuid": "uuid"}
_FAKER_BY_NAME = {
    **{name: name for name in ("name", "city", "country", "address", "company")},
    "location": "city",
    "phone": "phone_number",
    "currency": "currency_code",
}
_IDS = ("id", "ref", "reference", "number", "code", "sku", "key")


@cache
def _faker() -> Faker:
    return Faker("en_US")


def sample(schema: Schema, root: Schema, number: int = 0, name: str = "", depth: int = 0) -> Any:
    if not isinstance(schema, dict):
        schema = {}
    if "$ref" in schema:
        target = root
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        return sample(target, root, number, name, depth)
    if choices := [schema["const"]] if "const" in schema else schema.get("enum") or schema.get("examples"):
        return choices[number % len(choices)]
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        ranked = sorted(options, key=lambda option: (option.get("type") == "null") != (depth > _MAX_DEPTH))
        return sample(ranked[0], root, number, name, depth)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            return _object(schema, root, number, depth)
        case "array":
            count = min(max(schema.get("minItems", 0), depth <= _MAX_DEPTH), schema.get("maxItems", math.inf))
            items = schema.get("prefixItems") or [schema.get("items", {})] * count
            return [sample(item, root, number + i, name.removesuffix("s"), depth + 1) for i, item in enumerate(items)]
        case "integer" | "number" as kind:
            return _number(schema, number, whole=kind == "integer")
        case "boolean":
            return number % 2 == (name.endswith(("error", "failed")))
        case "null":
            return None
    return _text(schema, number, name)


def is_free_text(schema: Schema, name: str) -> bool:
    """Whether any words will do, as far as its name tells."""
    return not ({"format", "examples"} & schema.keys() or _last_word(name) in _FORMAT_BY_NAME | _FAKER_BY_NAME)


def next_to(value: Any, distance: int) -> Any:
    """A value of the same form: `ORD-0012` gives `ORD-0013`."""
    if isinstance(value, str):
        if digits := re.search(r"\d+(?=\D*$)", value):
            return f"{value[: digits.start()]}{int(digits[0]) + distance:0{len(digits[0])}}{value[digits.end() :]}"
        return f"{distance}{value}" if "@" in value else f"{value}{' ' * (' ' in value)}{distance}"
    if isinstance(value, dict) and value:
        first = next(iter(value))
        return value | {first: next_to(value[first], distance)}
    if isinstance(value, list) and value:
        return [next_to(value[0], distance), *value[1:]]
    return value + distance if type(value) in (int, float) else value


def _object(schema: Schema, root: Schema, number: int, depth: int) -> dict[str, Any]:
    if "properties" not in schema:
        values = schema.get("additionalProperties", {})
        return {"item": sample(values, root, number, "", depth + 1)}
    wanted = [name for name in schema["properties"] if name in schema.get("required", ())]
    return {name: sample(schema["properties"][name], root, number, name, depth + 1) for name in wanted}


def _number(schema: Schema, number: int, *, whole: bool) -> float:
    low: Any = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf))
    high: Any = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
    step = schema.get("multipleOf", 1 if whole or high - low > 2 else (high - low) / 16 or 1)
    first = math.ceil(low / step) + ("exclusiveMinimum" in schema) if low > -math.inf else -math.inf
    last = math.floor(high / step) - ("exclusiveMaximum" in schema) if high < math.inf else math.inf
    start = max(first, min(1, last))
    value: float = (start + number % max(1, last - start + 1)) * step
    return int(value) if value == int(value) else value


def _text(schema: Schema, number: int, name: str) -> str:
    word, faker = _last_word(name), _faker()
    if "pattern" in schema:
        shortest = _matching(schema["pattern"], schema.get("minLength", 0))
        return str(next_to(shortest, number)) if number else shortest
    if form := _FORMATS.get(re.sub(r"\d$", "", schema.get("format", "")) or _FORMAT_BY_NAME.get(word, "")):
        return form.format(day=datetime.date(2025, 1, 15) + datetime.timedelta(number), number=number + 1)
    faker.seed_instance(f"{name}/{number}")
    if word in _IDS:
        text = str(10_001 + number)
    elif word in ("status", "state"):
        text = "ok"
    else:
        text = getattr(faker, _FAKER_BY_NAME.get(word, "color_name" if name else "street_name"))()
    return text.ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]


def _matching(pattern: str, length: int) -> str:
    """Hypothesis can do this, but takes seconds to start."""
    parts = _regex_parser.parse(pattern)
    return next((text for repeats in range(1, length + 2) if len(text := _spell(parts, repeats)) >= length), "")


def _spell(parts: Any, repeats: int) -> str:
    text = ""
    for kind, value in parts:
        match str(kind):
            case "LITERAL":
                text += chr(value)
            case "RANGE":
                text += chr(value[0])
            case "IN":
                text += "x" if str(value[0][0]) == "NEGATE" else _spell(value[:1], repeats)
            case "CATEGORY":
                text += {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " "}.get(str(value), "x")
            case "ANY" | "NOT_LITERAL":
                text += "x"
            case "MAX_REPEAT" | "MIN_REPEAT":
                text += _spell(value[2], repeats) * max(value[0], min(repeats, value[1]))
            case "SUBPATTERN":
                text += _spell(value[-1], repeats)
            case "BRANCH":
                text += _spell(value[1][0], repeats)
    return text


def _last_word(name: str) -> str:
    return re.split(r"_|(?<=[a-z])(?=[A-Z])", name)[-1].lower()
