"""The provider-neutral conversation that guards read."""

import base64
import json
import string
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from pydantic_core import to_jsonable_python

_FRAMING_TOKENS = 4
# Each kind of character has a bit of its own, and any other character is 0.
_LOWER, _UPPER, _DIGIT, _SIGN = b"\1", b"\2", b"\4", b"\10"
_KINDS = {
    _LOWER: string.ascii_lowercase,
    _UPPER: string.ascii_uppercase,
    _DIGIT: string.digits,
    _SIGN: string.punctuation,
}
_KIND_OF_BYTE = b"".join(next((kind for kind in _KINDS if chr(byte) in _KINDS[kind]), b"\0") for byte in range(256))
_to_json = json.JSONEncoder(ensure_ascii=False).encode

Finish = Literal["complete", "length", "cut", "garbled", "refusal"]
_FINISHES: dict[str, Finish] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token", "completed", "complete"), "complete"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "complete"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    "model_context_window_exceeded": "length",
    **dict.fromkeys(("content_filter", "content_filtered", "refusal", "safety", "recitation"), "refusal"),
    "guardrail_intervened": "refusal",
}
DEFAULT_WINDOW = 128_000
"""The context window that is assumed, in tokens, when none is given."""


def finish_of(reason: str | None) -> Finish:
    """A provider's word for why a reply ended. A reply is whole only if the provider says so."""
    return _FINISHES.get(str(reason).lower(), "cut")


class BlockText(str):
    """The text of a result that is made of content blocks, such as files. The tool's declared type is not its own."""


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

    role: Literal["system", "user", "assistant", "tool", "note", "facts"]
    text: str
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    failed: bool = False
    verbatim: Verbatim | None = None
    items: tuple[Any, ...] = field(default=(), compare=False, repr=False)
    """The framework's own messages that this was read from."""
    key: str = field(default="", compare=False, repr=False)
    """Names a framework's message in what the guards store."""

    @cached_property
    def tokens(self) -> int:
        calls = sum(count_tokens("".join(call)) + _FRAMING_TOKENS for call in self.calls)
        return count_tokens(self.text) + calls + _FRAMING_TOKENS


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    finish: Finish = "complete"
    input_tokens: int = 0
    output_tokens: int = 0
    verbatim: Verbatim | None = None
    cache_read_tokens: int = 0
    """This and `cache_write_tokens` are parts of `input_tokens`."""
    cache_write_tokens: int = 0
    reason: str = ""
    """The provider's own word for `finish`."""
    response: Any = field(default=None, compare=False, repr=False)
    """The framework's own response that this was read from."""


class Exchange(NamedTuple):
    """A tool call and what the model was told about it."""

    tool: str
    arguments: str
    result: str
    failed: bool = False
    wrote: bool = False
    """The call succeeded and changed something."""


def count_tokens(text: str) -> int:
    """An estimate that needs no tokeniser. Bytes are fair to prose in any script, and pieces to figures and ids."""
    encoded = text.encode(errors="replace")
    return max((len(encoded) + 3) // 4, _count_pieces(encoded))


def _count_pieces(encoded: bytes) -> int:
    """Tokenisers never join these: digits in threes, a word up to its next capital, a run of signs."""
    kinds = encoded.translate(_KIND_OF_BYTE).replace(_DIGIT * 3, _DIGIT + b"\0")
    bits = int.from_bytes(kinds)
    runs = (bits & ~(bits >> 8)).bit_count()  # Bytes whose kind is not that of the one before.
    capitalised_words = kinds.count(_UPPER + _LOWER) - kinds.count(_UPPER * 2 + _LOWER)
    return runs - capitalised_words


def total_tokens(messages: Iterable[Message]) -> int:
    return sum(map(attrgetter("tokens"), messages))


def head(text: str, tokens: int) -> str:
    """A start of `text` that about fills `tokens`, and never takes more."""
    start = text[: tokens * 4].encode(errors="replace")[: tokens * 4].decode(errors="ignore")
    while start and (size := count_tokens(start)) > tokens:
        start = start[: len(start) * max(tokens, 0) // size]
    return start


def well_formed(text: str) -> str:
    """A lone surrogate, as in half an emoji or an undecodable file name, cannot be sent or stored."""
    if text.isascii():
        return text
    # Through UTF-16, so that halves which arrived apart are joined.
    return (
        text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass").encode(errors="replace").decode()
    )


def as_text(result: Any) -> str:
    """A tool's result as the model will read it."""
    if isinstance(result, str):
        return well_formed(result)
    try:
        return well_formed(_to_json(result))
    except TypeError:  # It holds more than JSON's own types.
        result = _with_bytes_as_text(result)
    try:
        return well_formed(_to_json(_jsonable(result)))
    except UnicodeEncodeError:  # Pydantic refuses a lone surrogate in a key.
        return well_formed(json.dumps(result, ensure_ascii=False, default=_jsonable))


def file_mark(block: Mapping[str, Any]) -> str:
    """Words for a picture or a file in a message. They tell it from another, as a new screenshot from the last."""
    return f"[{block.get('type')} {zlib.crc32(json.dumps(block, sort_keys=True, default=str).encode()):x}]"


def is_empty_list(result: Any) -> bool:
    return isinstance(result, list | tuple) and not result


def _with_bytes_as_text(value: Any) -> Any:
    """A command's output is text, which a model cannot read in base64. Pydantic has one mode for all bytes."""
    if value is None or isinstance(value, str | int | float | type):
        return value
    if isinstance(value, dict):
        return {key: _with_bytes_as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | Iterator):
        return [_with_bytes_as_text(item) for item in value]
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return base64.urlsafe_b64encode(value).decode()
    if serializer := getattr(type(value), "__pydantic_serializer__", None):
        try:
            return _jsonable(value)
        except UnicodeDecodeError:  # A model takes all of its bytes for text.
            return _with_bytes_as_text(serializer.to_python(value, by_alias=True))
    if is_dataclass(value):
        return {each.name: _with_bytes_as_text(getattr(value, each.name)) for each in fields(value)}
    return value


def _jsonable(value: Any) -> Any:
    return to_jsonable_python(value, fallback=str, bytes_mode="base64")


def parse_json(text: str) -> Any:
    """The value that `text` spells, or None."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
