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


def as_toml(value: Any) -> str:
    """For a line of settings that a message proposes. TOML has no null, so such a field is left out."""
    if isinstance(value, dict):
        pairs = (f"{as_toml(key)} = {as_toml(item)}" for key, item in value.items() if item is not None)
        return f"{{ {', '.join(pairs)} }}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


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


def tidied(value: Any) -> Any:
    """In text of several lines, as in code, case and spaces always matter."""
    if isinstance(value, dict):
        return {key: tidied(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(tidied, value))
    return value.strip().casefold() if isinstance(value, str) and "\n" not in value else value


def carries(got: Any, sent: Any) -> bool:
    """Whether a tool got what the model sent, give or take defaults and a framework's coercions."""
    if isinstance(sent, dict):
        return isinstance(got, dict) and all(key in got and carries(got[key], sent[key]) for key in sent)
    if isinstance(sent, list):
        return isinstance(got, list) and len(got) == len(sent) and all(map(carries, got, sent))
    return bool(got == sent or str(got) == str(sent))
