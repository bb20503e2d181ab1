"""Plain data, as JSON holds it."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic_core import to_jsonable_python

PYTHON_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}
JSON_TYPES = {kind: name for name, kind in PYTHON_TYPES.items()} | {type(None): "null"}
"""What JSON Schema calls each type."""


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, default=partial(to_jsonable_python, fallback=str), skipkeys=True)


def strings_in(data: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each string of a JSON value with its dotted path, in which lists are not counted."""
    if isinstance(data, str):
        yield path, data
    elif isinstance(data, list):
        for item in data:
            yield from strings_in(item, path)
    elif isinstance(data, dict):
        for key, item in data.items():
            yield from strings_in(item, f"{path}.{key}" if path else key)
