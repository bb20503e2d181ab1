"""What all settings share: frozen, strict about keys, and able to fill in `{placeholders}`."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

from agentchaos.text import suggest

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def invalid(message: str, *location: str | int) -> ValidationError:
    """An error that points at a key below the object being validated, so that it gets that key's line."""
    kind = PydanticCustomError("invalid", "{message}", {"message": message})
    return ValidationError.from_exception_data("settings", [InitErrorDetails(type=kind, loc=location, input=None)])


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise invalid(f"unknown key {key!r}{suggest(str(key), cls.model_fields)}", key)
        return data


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """Replace known placeholders at any depth. A string that is one placeholder takes the value's type."""

    def value_of(found: re.Match[str]) -> Any:
        value = values.get(found[1], found[0])
        return value() if callable(value) else value

    if isinstance(template, str):
        if "{" not in template:
            return template
        if whole := PLACEHOLDER.fullmatch(template):
            return value_of(whole)
        return PLACEHOLDER.sub(lambda found: str(value_of(found)), template)
    if isinstance(template, dict):
        return {key: fill(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [fill(value, values) for value in template]
    return template


def describe(error: ValidationError) -> tuple[tuple[str | int, ...], str]:
    """Where the first mistake is, and what it is, in a user's words."""
    first = error.errors(include_url=False)[0]
    location = tuple(part for part in first["loc"] if "[" not in str(part) and "constrained-" not in str(part))
    path = ".".join(str(part + 1 if isinstance(part, int) else part) for part in location)
    if first["type"] == "invalid":
        return location, first["msg"]
    if first["type"] == "missing":
        return location, f"`{path}` is missing"
    try:
        given = f"{first['input']!r:.60}"
    except ValueError:  # Python refuses to write out an integer of thousands of digits.
        given = "so large a number"
    if location[-1:] == ("times",) and "faults" in location:
        return location, f"`{path}` should be a number above 0, or `forever`, not {given}"
    wanted = "should be a mapping" if first["type"] == "model_type" else first["msg"].removeprefix("Input ")
    return location, f"`{path}`: {wanted}, not {given}"
