"""Versioned JSON files: written whole or not at all, and refused with a cause when they are wrong."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from os import getpid
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from agentchaos.errors import UsageError
from agentchaos.input_files import Location, json_line, json_mistake, mistake, read_text

_T = TypeVar("_T")
_FORMAT = 1
_TOO_LARGE = 10**300
MAX_DEPTH = 200
Flaw = tuple[Location, str]


def write_atomically(path: Path, text: str) -> None:
    draft = path.parent / f".{path.name}.{getpid()}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(text.encode(errors="replace"))
        draft.replace(path)
    except (OSError, ValueError) as error:
        taken = isinstance(error, FileExistsError)
        cause = "a file is in the folder's place" if taken else getattr(error, "strerror", error)
        raise UsageError(f"cannot write {path}: {cause}") from error
    finally:
        with suppress(OSError, ValueError):
            draft.unlink()


def read_versioned(
    path: Path,
    shape: type[_T],
    flaws: Callable[[_T], Iterable[Flaw]],
    *,
    noun: str,
    key: str,
    unless_given: Mapping[str, object] = {},
) -> _T:
    """Read a file that has a `format` and the top-level `key` that marks it as a `noun`.

    `flaws` finds what has the right type and is still wrong.
    """
    text = read_text(path, noun)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise json_mistake(path, noun, error, MAX_DEPTH) from None
    if not isinstance(data, dict) or type(data.get("format")) is not int or key not in data:
        raise mistake(path, 1, f'not an agentchaos {noun}, which has "format" and "{key}"')
    if data["format"] > _FORMAT:
        raise mistake(path, 1, f"format {data['format']} is newer than this agentchaos reads ({_FORMAT}); upgrade it")
    try:
        content = TypeAdapter(shape).validate_python({**unless_given, **data})
    except ValidationError as error:
        first = error.errors()[0]
        raise _blame(path, text, first["loc"], first["msg"]) from None
    for flaw in flaws(content):
        raise _blame(path, text, *flaw)
    return content


def _blame(path: Path, text: str, location: Location, cause: str) -> UsageError:
    return mistake(path, json_line(text, location), f"{'.'.join(map(str, location))}: {cause}")


def wild_figures(owner: object, location: Location, *names: str) -> list[Flaw]:
    """JSON has room for NaN, and for integers that overflow a float."""
    cause = "should be a finite number of at most 300 digits"
    return [((*location, name), cause) for name in names if not abs(getattr(owner, name, 0)) < _TOO_LARGE]
