"""What writing a response has in common across dialects."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from pydantic_core import from_json, to_json

from agentchaos.wire.neutral import Problem, Response

T = TypeVar("T")

PADDING = "abcd"
"""OpenAI and Bedrock add a field of filler to streamed events, which hides their length."""
_PIECE_CHARACTERS = 16
_MAX_PIECES = 32
_WHITE_RUN = re.compile(r"(\s{2,})")


def pieces(text: str) -> list[str]:
    """Deltas for a stream: at least two where the text allows, so a client that keeps only one is caught.

    The first run of white space is one of its own, as it is a token of its own, so one that skips blanks is too.
    """
    size = max(1, min(_PIECE_CHARACTERS, len(text) // 2), -(-len(text) // _MAX_PIECES))
    parts = _WHITE_RUN.split(text, maxsplit=1)
    return [part[start : start + size] for part in parts for start in range(0, len(part), size)]


def data_event(payload: object, ending: bytes = b"\n\n") -> bytes:
    return b"data: " + to_json(payload) + ending


def named_event(name: str, /, **fields: object) -> bytes:
    """An event whose name is both its `event:` line and its payload's `type`."""
    return b"event: " + name.encode() + b"\n" + data_event({"type": name, **fields})


def json_response(status: int, body: object, headers: dict[str, str], retry_after: float | None = None) -> Response:
    return Response(status, {"content-type": "application/json", **headers}, [to_json(body)], retry_after)


def event_stream(events: list[bytes], headers: dict[str, str]) -> Response:
    return Response(200, {"content-type": "text/event-stream; charset=utf-8", **headers}, events)


def variant(variants: Sequence[T], problem: Problem) -> T:
    return variants[problem.wording % len(variants)]


def overflow_message(wordings: Sequence[str], problem: Problem, **fields: object) -> str:
    return variant(wordings, problem).format(tokens=problem.tokens, window=problem.window, **fields)


class ErrorTable(NamedTuple):
    """A provider's errors, where each is a status, a name and a message."""

    invalid: str
    """The name of a 400."""
    overflows: Sequence[str]
    others: Mapping[str, Sequence[tuple[int, str, str]]]
    """Several for a kind of problem where the provider has several."""

    def describe(self, problem: Problem, **fields: object) -> tuple[int, str, str]:
        if problem.kind in ("malformed", "unsupported"):
            return 400, self.invalid, problem.message
        if problem.kind == "context-overflow":
            return 400, self.invalid, overflow_message(self.overflows, problem, **fields)
        return variant(self.others[problem.kind], problem)


def parse_object(text: str | bytes, *, partial: bool = False) -> dict[str, Any] | None:
    """The JSON object in `text`; with `partial`, the members that were complete where it breaks off."""
    try:
        value = from_json(text, allow_inf_nan=False, allow_partial=partial)
    except ValueError:
        return None
    return value if type(value) is dict else None
