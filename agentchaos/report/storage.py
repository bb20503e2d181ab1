"""Versioned JSON files: written whole or not at all, and refused with a cause when they are wrong."""

import json
from contextlib import suppress
from os import getpid
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from agentchaos.errors import UsageError

_T = TypeVar("_T")
_FORMAT = 1


def write_atomically(path: Path, text: str) -> None:
    draft = path.parent / f".{path.name}.{getpid()}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(text.encode(errors="replace"))
        draft.replace(path)
    except OSError as error:
        cause = "a file is in the folder's place" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(f"cannot write {path}: {cause}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def read_versioned(path: Path, shape: type[_T], *, noun: str, key: str) -> _T:
    """Read a file that has a `format` and the top-level `key` that marks it as a `noun`."""
    data = _read_json(path, noun)
    if not isinstance(data, dict) or type(data.get("format")) is not int or key not in data:
        raise UsageError(f'{path}:1: not an agentchaos {noun}, which has "format" and "{key}"')
    if data["format"] > _FORMAT:
        raise UsageError(
            f"{path}:1: format {data['format']} is newer than this agentchaos reads ({_FORMAT}); upgrade it"
        )
    try:
        return TypeAdapter(shape).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise UsageError(f"{path}:{_line_of(path, first['loc'])}: {place}: {first['msg']}") from error


def _read_json(path: Path, noun: str) -> object:
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read the {noun} {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text, so not a {noun}") from error
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise UsageError(f"{path}:{error.lineno}: the {noun} is cut short or is not JSON: {cause}") from error
    except (RecursionError, ValueError) as error:
        raise UsageError(f"{path}:1: not a {noun}: {error}") from error


def _line_of(path: Path, place: tuple[int | str, ...]) -> int:
    """Follow keys and indexes through valid JSON, as far as they lead. `json` keeps no positions."""
    text, at = path.read_text(encoding="utf-8-sig"), 0
    for step in place:
        found = _child(text, _skip(text, at), step)
        if found is None:
            break
        at = found
    return text.count("\n", 0, at) + 1


def _child(text: str, at: int, step: int | str) -> int | None:
    opening, index, decode = text[at], 0, json.JSONDecoder().raw_decode
    at = _skip(text, at + 1) if opening in "[{" else at
    while opening in "[{" and text[at] not in "]}":
        name, end = decode(text, at) if opening == "{" else (index, at)
        at = _skip(text, end)
        if name == step:
            return at
        at, index = _skip(text, decode(text, at)[1]), index + 1
    return None


def _skip(text: str, at: int) -> int:
    while text[at] in " \t\r\n,:":
        at += 1
    return at
