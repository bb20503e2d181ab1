"""Reading a trace's JSON within limits, and blaming the right line for what is wrong in it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from agentchaos.errors import UsageError
from agentchaos.scenario.yaml_file import Location, read_yaml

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
    documents: list[Any]
    """One, or one for each line of a JSON Lines file."""
    lines: list[int]

    def error(self, problem: Unusable) -> UsageError:
        document, *inner = problem.location or (0,)
        if inner and len(self.documents) == 1:
            try:  # JSON is YAML, and that reader keeps positions.
                return read_yaml(self.path).error(tuple(inner), problem.cause)
            except UsageError:
                pass
        place = f" (at {'.'.join(map(str, inner))})" if inner else ""
        return UsageError(f"{self.path}:{self.lines[int(document)]}: {problem.cause}{place}")


def read_trace_file(path: Path) -> TraceFile:
    text, file = _read_text(path), TraceFile(path, [], [])
    decoder, end, start, line = json.JSONDecoder(parse_constant=str), 0, 0, 1
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            document, end = decoder.raw_decode(text, start)
            if _depth(document) > MAX_DEPTH:
                raise RecursionError
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            raise UsageError(f"{path}:{error.lineno}: the trace is cut short or is not JSON: {cause}") from None
        except RecursionError:
            raise UsageError(f"{path}:{line}: nested past the limit of {MAX_DEPTH} levels") from None
        except ValueError:
            raise UsageError(f"{path}:{line}: a number is too long to read") from None
        file.documents.append(document)
        file.lines.append(line)
    if not file.documents:
        raise UsageError(f"{path}:1: the file is empty")
    return file


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UsageError(f"{path}:1: the trace is over the limit of {MAX_BYTES:,} bytes; export one run")
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: not UTF-8 text; a trace must be JSON, not compressed or protobuf") from None


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level := [v for v in level if isinstance(v, dict | list)]:
        depth += 1
        level = [item for v in level for item in (v.values() if isinstance(v, dict) else v)]
    return depth


def parsed(text: str, max_depth: int = MAX_VALUE_DEPTH) -> Any:
    """The object or array that a text spells out, or else the text."""
    try:
        value = json.loads(text, parse_constant=str)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return text
    return value if 0 < _depth(value) <= max_depth else text


def as_text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()


def shaped(value: Any, kind: type[_T], what: str, location: Location) -> _T:
    """Null or absent reads as empty."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise Unusable(f"{what} should be {_NOUNS[kind]}", location)
    return value
