"""Believable values for a JSON Schema, the same for the same number."""

import re
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from faker import Faker

from agentchaos.user_tools.schemas import Schema
from agentchaos.world.sampling import Keywords, Sampler, fitted

_regex_parser = import_module("re._parser")
_FORMAT_BY_NAME = {"date": "date", "day": "date", "at": "date-time", "email": "email", "url": "uri", "uuid": "uuid"}
_FAKER_BY_NAME = {
    **{name: name for name in ("name", "city", "country", "address", "company")},
    "location": "city",
    "phone": "phone_number",
    "currency": "currency_code",
}
_BAD_NEWS = ("error", "failed")
_STATES = ("status", "state")
_IDS = ("id", "ref", "reference", "number", "code", "sku", "key")


@cache
def _faker() -> Faker:
    return Faker("en_US")


def sample(schema: Schema, root: Schema, number: int = 0, name: str = "") -> Any:
    return _Believable(root).value(schema, name, number)


def is_free_text(schema: Schema, name: str) -> bool:
    """Whether any words will do, as far as its name tells."""
    return not ({"format", "examples"} & schema.keys() or _last_word(name) in _FORMAT_BY_NAME | _FAKER_BY_NAME)


def holds_any_words(schema: Schema, name: str) -> bool:
    """Free text that is no id or status either, which code might act on."""
    return is_free_text(schema, name) and _last_word(name) not in (*_IDS, *_STATES)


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


class _Believable(Sampler):
    domain = "example.invalid"  # A tool's real body may be given it.
    full_depth = 12

    def choices(self, schema: Keywords) -> list[Any]:
        return super().choices(schema) or list(schema.get("examples", ()))

    def choice(self, choices: list[Any], number: int) -> Any:
        return choices[number % len(choices)]

    def boolean(self, name: str, number: int) -> bool:
        return number % 2 == name.endswith(_BAD_NEWS)

    def properties(self, schema: Keywords) -> Mapping[str, Any]:
        if "properties" not in schema:
            return {"item": schema.get("additionalProperties")}
        # An object with none of its optional fields says nothing, and passes for a blank.
        optional = [name for name in schema["properties"] if not name.endswith(_BAD_NEWS)]
        texts = [name for name in optional if "'string'" in str(schema["properties"][name])]
        wanted = schema.get("required") or (texts or optional)[:1]
        return {name: part for name, part in schema["properties"].items() if name in wanted}

    def preferred_number(self, schema: Keywords, step: float) -> float:
        return step

    def text(self, schema: Keywords, name: str, number: int) -> str:
        word, faker = _last_word(name), _faker()
        if "pattern" in schema:
            shortest = _matching(schema["pattern"], schema.get("minLength", 0))
            return str(next_to(shortest, number)) if number else shortest
        if text := self.formatted(schema.get("format") or _FORMAT_BY_NAME.get(word, ""), number):
            return text
        faker.seed_instance(f"{name}/{number}")
        if word in _IDS:
            text = str(10_001 + number)
        elif word in _STATES:
            text = "ok"
        else:
            text = getattr(faker, _FAKER_BY_NAME.get(word, "color_name" if name else "street_name"))()
        return fitted(text, schema, "x")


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
