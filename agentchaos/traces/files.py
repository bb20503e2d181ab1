"""Reading a trace's JSON within limits, and blaming the right line for what is wrong in it."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from agentchaos.errors import UsageError
from agentchaos.input_files import Location, depth, json_line, json_mistake, mistake, read_text
from agentchaos.json_values import as_text

MAX_BYTES = 50_000_000
MAX_DEPTH = 100
MAX_VALUE_DEPTH = 30
"""For arguments and results, which must fit in a scenario file."""

_T = TypeVar("_T")
_NOUNS: dict[type, str] = {dict: "an object", list: "an array", str: "a string"}
_NOT_SPACE = re.compile(r"\S")


class Unusable(Exception):
    """What is wrong with a trace, and where: first the document's index, then keys and indexes."""

    def __init__(self, cause: str, location: Location = ()) -> None:
        self.cause, self.location = cause, location


@dataclass
class TraceFile:
    path: Path
    text: str
    documents: list[Any] = field(default_factory=list)
    """One, or one for each line of a JSON Lines file."""
    starts: list[int] = field(default_factory=list)

    def error(self, problem: Unusable) -> UsageError:
        document, *inner = problem.location or (0,)
        start = self.starts[int(document)]
        line = json_line(self.text, tuple(inner), start)
        # A whole export is often one line.
        place = f" (at {'.'.join(map(str, inner))})" if inner and line == json_line(self.text, (), start) else ""
        return mistake(self.path, line, f"{problem.cause}{place}")


def read_trace_file(path: Path) -> TraceFile:
    file = TraceFile(path, text := read_text(path, "trace", MAX_BYTES))
    decoder, end = json.JSONDecoder(parse_constant=str), 0
    while found := _NOT_SPACE.search(text, end):
        try:
            document, end = decoder.raw_decode(text, found.start())
            if depth(document) > MAX_DEPTH:
                raise RecursionError
        except (ValueError, RecursionError) as error:
            raise json_mistake(path, "trace", error, MAX_DEPTH, text.count("\n", 0, found.start()) + 1) from None
        file.documents.append(document)
        file.starts.append(found.start())
    if not file.documents:
        raise mistake(path, 1, "the file is empty")
    return file


def parsed(text: str, max_depth: int = MAX_VALUE_DEPTH) -> Any:
    """The object or array that a text spells out, or else the text."""
    try:
        value = json.loads(text, parse_constant=str)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return text
    return value if 0 < depth(value) <= max_depth else text


def valid_text(value: Any) -> str:
    """Without half of a surrogate pair, which JSON can hold and a scenario file cannot."""
    return as_text(value).encode(errors="replace").decode()


def shaped(value: Any, kind: type[_T], what: str, location: Location) -> _T:
    """Null or absent reads as empty."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise Unusable(f"{what} should be {_NOUNS[kind]}", location)
    return value
