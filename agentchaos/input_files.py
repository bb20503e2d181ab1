"""What the readers of users' files share: decoding, measuring, and naming the line at fault."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentchaos.errors import UsageError

Location = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_LONGEST_CAUSE = 1000
_BETWEEN_VALUES = re.compile(r"[\s,:]*")


def mistake(path: Path, line: int, cause: str) -> UsageError:
    """A cause may quote a value of any length, so a long one loses its middle."""
    if len(cause) > _LONGEST_CAUSE:
        cause = f"{cause[: _LONGEST_CAUSE // 4]} … {cause[-_LONGEST_CAUSE // 2 :]}"
    return UsageError(f"{path}:{line}: {cause}")


def read_text(path: Path, noun: str, max_bytes: int | None = None) -> str:
    """UTF-8, or UTF-16 as Windows saves it."""
    try:
        with path.open("rb") as stream:
            content = stream.read(max_bytes and max_bytes + 1)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read the {noun} {path}: {getattr(error, 'strerror', error)}") from None
    if max_bytes and len(content) > max_bytes:
        raise mistake(path, 1, f"the {noun} is over the limit of {max_bytes:,} bytes")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise mistake(path, line, f"not UTF-8 text ({error.reason}), so not a {noun}") from None


def json_mistake(
    path: Path, noun: str, error: ValueError | RecursionError, max_depth: int, line: int = 1
) -> UsageError:
    """What `json` raised, in a user's words. `line` is where the document starts."""
    if isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        return mistake(path, error.lineno, f"the {noun} is cut short or is not JSON: {cause}")
    if isinstance(error, RecursionError):
        return mistake(path, line, f"nested past the limit of {max_depth} levels")
    return mistake(path, line, "a number is too long to read")


def json_line(text: str, location: Location, start: int = 0) -> int:
    """Follow `location` through the valid JSON at `start`, as far as it leads. `json` keeps no positions."""
    at = _skip(text, start)
    for step in location:
        found = _child(text, at, step)
        if found is None:
            break
        at = found
    return text.count("\n", 0, at) + 1


def _child(text: str, at: int, step: int | str) -> int | None:
    opening, index, decode = text[at], 0, json.JSONDecoder().raw_decode
    if opening not in "[{":
        return None
    at = _skip(text, at + 1)
    while text[at] not in "]}":
        name, end = decode(text, at) if opening == "{" else (index, at)
        at = _skip(text, end)
        if name == step:
            return at
        at, index = _skip(text, decode(text, at)[1]), index + 1
    return None


def _skip(text: str, at: int) -> int:
    found = _BETWEEN_VALUES.match(text, at)
    return found.end() if found else at


def levels(value: Any) -> Iterator[list[Any]]:
    """What each level of nested lists and dicts holds, outermost first. No depth can overflow the stack."""
    level = [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        level = [item for each in level for item in (each.values() if isinstance(each, dict) else each)]
        yield level


def depth(value: Any) -> int:
    return sum(1 for _ in levels(value))
