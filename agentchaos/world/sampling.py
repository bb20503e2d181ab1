"""Building a value that fits a JSON Schema. A subclass says which value, where the schema leaves a choice."""

import datetime
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

Keywords = Mapping[str, Any]

_MAX_VALUES = 5000
_LONGEST_PADDING = 10_000
_LARGEST_NUMBER = 1e150
_KEYWORD_TYPES: dict[str, Any] = {
    **dict.fromkeys(("enum", "examples", "anyOf", "oneOf", "allOf", "prefixItems", "required"), list),
    **dict.fromkeys(("minItems", "maxItems", "minLength", "maxLength"), int),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), int | float),
    **dict.fromkeys(("format", "pattern"), str),
    "properties": dict,
}
_FORMATS = {
    "date": "{day}",
    "date-time": "{day}T12:00:00Z",
    "time": "12:{day.day:02}:00",
    "duration": "P{number}D",
    "uuid": "0f8fad5b-d9cb-469f-a165-{number:012}",
    "uuid4": "0f8fad5b-d9cb-469f-a165-{number:012}",
    "email": "user{number}@{domain}",
    "uri": "https://{domain}/{number}",
    "ipv4": "127.0.0.{day.day}",
}


class Sampler(ABC):
    """For one value. The schema may be anything that an agent sent, so the walk trusts nothing in it.

    Throughout, `name` is the property being filled, and a different `number` asks for a different value.
    """

    domain: ClassVar[str]
    """Of addresses and URLs."""
    full_depth: ClassVar[int]
    """Past it, values are as small as they may be, so that a recursive schema comes to an end."""

    def __init__(self, root: Keywords) -> None:
        self._root, self._left = root, _MAX_VALUES

    @abstractmethod
    def choice(self, choices: list[Any], number: int) -> Any: ...

    @abstractmethod
    def boolean(self, name: str, number: int) -> bool: ...

    @abstractmethod
    def text(self, schema: Keywords, name: str, number: int) -> str: ...

    @abstractmethod
    def properties(self, schema: Keywords) -> Mapping[str, Any]:
        """Those to fill in, with their schemas."""

    @abstractmethod
    def preferred_number(self, schema: Keywords, step: float) -> float:
        """The nearest that the schema allows is used."""

    def value(self, schema: Any, name: str = "", number: int = 0, depth: int = 0) -> Any:
        self._left -= 1
        if depth > 3 * self.full_depth or self._left < 0:
            return None
        schema = usable(schema)
        if "$ref" in schema:
            return self.value(self.resolved(schema), name, number, depth + 1)
        if choices := self.choices(schema):
            return self.choice(choices, number)
        if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            deep = depth > self.full_depth
            ordered = reversed(options) if deep else options
            option = min(ordered, key=lambda option: (usable(option).get("type") == "null") != deep)
            return self.value(option, name, number, depth + 1)
        kind = schema.get("type", "object" if "properties" in schema else "string")
        match kind[0] if isinstance(kind, list) and kind else kind:
            case "object":
                return {key: self.field(part, key, number, depth + 1) for key, part in self.properties(schema).items()}
            case "array":
                return self.array(schema, name, number, depth)
            case "integer" | "number" as kind:
                return self._number(schema, number, whole=kind == "integer")
            case "boolean":
                return self.boolean(name, number)
            case "null":
                return None
        return self.text(schema, name, number)

    def choices(self, schema: Keywords) -> list[Any]:
        return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))

    def field(self, schema: Any, name: str, number: int, depth: int) -> Any:
        return self.value(schema, name, number, depth)

    def array(self, schema: Keywords, name: str, number: int, depth: int) -> list[Any]:
        count = min(max(schema.get("minItems", 0), depth <= self.full_depth), schema.get("maxItems", math.inf))
        items = schema.get("prefixItems") or [schema.get("items")] * max(0, min(count, self._left))
        return [self.value(item, name.removesuffix("s"), number + i, depth + 1) for i, item in enumerate(items)]

    def formatted(self, form: str, number: int) -> str:
        """Empty for a format that is not known."""
        day = datetime.date(2025, 1, 15) + datetime.timedelta(number)
        return _FORMATS.get(form, "").format(day=day, number=number + 1, domain=self.domain)

    def resolved(self, schema: Any) -> dict[str, Any]:
        if "$ref" in usable(schema):
            path, schema = str(schema["$ref"]).split("/")[1:], self._root
            for part in path:
                schema = schema.get(part) if isinstance(schema, Mapping) else None
        return usable(schema)

    def _number(self, schema: Keywords, number: int, *, whole: bool) -> float:
        low: Any = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf))
        high: Any = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
        step = schema.get("multipleOf", 1 if whole or high - low > 2 else (high - low) / 16)
        if step < 1 / _LARGEST_NUMBER:
            value: float = low if low > -math.inf else min(1, high)
        else:
            first = math.ceil(low / step) + ("exclusiveMinimum" in schema) if low > -math.inf else -math.inf
            last = math.floor(high / step) - ("exclusiveMaximum" in schema) if high < math.inf else math.inf
            start = max(first, min(round(self.preferred_number(schema, step) / step), last))
            value = (start + number % max(1, last - start + 1)) * step
        return int(value) if value == int(value) else value


def usable(schema: Any) -> dict[str, Any]:
    """Without the keywords that make no sense, of which a model would take no notice."""
    return {
        key: value
        for key, value in (schema.items() if isinstance(schema, Mapping) else ())
        if isinstance(value, _KEYWORD_TYPES.get(key, object))
        and (not isinstance(value, int | float) or abs(value) <= _LARGEST_NUMBER)
    }


def fitted(text: str, schema: Keywords, padding: str) -> str:
    """Cut or padded to a length that the schema allows."""
    return text.ljust(min(max(0, schema.get("minLength", 0)), _LONGEST_PADDING), padding)[: schema.get("maxLength")]
