"""The provider-neutral conversation that guards read."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic_core import to_jsonable_python

_FRAMING_TOKENS = 4


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str
    """JSON text as the model sent it, which may be broken."""


class Verbatim(NamedTuple):
    """What a model wants back with a reply of its own: reasoning, signatures, the work of server tools."""

    model: str
    """No other model is sent it."""
    content: Any
    """JSON data in the provider's own form."""


@dataclass(frozen=True)
class Message:
    """`note` and `facts` are the loop's own words. They are sent as user turns, but are never pinned."""

    role: Literal["user", "assistant", "tool", "note", "facts"]
    text: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    failed: bool = False
    verbatim: Verbatim | None = None

    @cached_property
    def tokens(self) -> int:
        calls = sum(count_tokens("".join(call)) + _FRAMING_TOKENS for call in self.calls)
        return count_tokens(self.text) + calls + _FRAMING_TOKENS


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    finish: Literal["complete", "length", "cut", "garbled", "refusal"] = "complete"
    input_tokens: int = 0
    output_tokens: int = 0
    verbatim: Verbatim | None = None


class Exchange(NamedTuple):
    """A tool call and what the model was told about it."""

    tool: str
    arguments: str
    result: str
    failed: bool = False
    wrote: bool = False
    """The call succeeded and changed something."""


def count_tokens(text: str) -> int:
    """An estimate that needs no tokeniser. Counting bytes keeps it fair to Thai and Chinese."""
    return (len(text.encode(errors="replace")) + 3) // 4


def total_tokens(messages: Iterable[Message]) -> int:
    return sum(message.tokens for message in messages)


def head(text: str, tokens: int) -> str:
    """The longest start of `text` that fits in `tokens`."""
    return text[: tokens * 4].encode(errors="replace")[: tokens * 4].decode(errors="ignore")


def as_text(result: Any) -> str:
    """A tool's result as the model will read it."""
    if isinstance(result, str):
        # A lone surrogate, as in an undecodable file name, cannot be sent or stored.
        return result.encode(errors="replace").decode()
    return json.dumps(to_jsonable_python(result, fallback=str, bytes_mode="base64"), ensure_ascii=False)


def parse_json(text: str) -> Any:
    """The value that `text` spells, or None."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
