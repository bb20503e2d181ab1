"""The provider-neutral conversation that every dialect is read into and written from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from agentchaos.message import WireCall, WireMessage


class OfferedTool(NamedTuple):
    name: str
    description: str
    parameters: Mapping[str, Any]


Framing = Literal["in-order", "interleaved", "same-index", "plain-stop", "no-message", "empty-chunks"]
"""How a reply is laid out, where its dialect has more than one way. The faults that set it say what each is."""
ProblemKind = Literal[
    "malformed", "unsupported", "context-overflow", "rate-limit", "overloaded", "server-error", "quota", "auth"
]
"""An `unsupported` request is one that the provider would serve, and we cannot."""


@dataclass(slots=True)
class Problem:
    """An error that the dialect words as its provider does."""

    kind: ProblemKind
    message: str = ""
    """For `malformed`, the provider's own words. Other kinds are worded by the dialect."""
    param: str | None = None
    code: str | None = None
    retry_after: float | None = None
    tokens: int = 0
    window: int = 0
    wording: int = 0
    """Which of the provider's real wordings to use, modulo how many it has."""


class Clearing(NamedTuple):
    """The provider blanks older tool results once a request is past the trigger."""

    trigger: int
    unit: str
    """`input_tokens` or `tool_uses`."""
    keep: int
    spared_tools: tuple[str, ...] = ()
    least_tokens: int = 0


@dataclass(slots=True)
class Conversation:
    model: str = ""
    messages: list[WireMessage] = field(default_factory=list)
    tools: list[OfferedTool] = field(default_factory=list)
    tool_choice: Literal["auto", "none", "required"] = "auto"
    forced_tool: str | None = None
    parallel_calls: bool = True
    output_schema: Mapping[str, Any] | None = None
    """The JSON Schema that the answer must fit; empty for any JSON object."""
    stream: bool = False
    truncates_at: float | None = None
    """Past this many tokens, or past the window, the provider drops the oldest messages."""
    clearing: Clearing | None = None
    compacts_at: int | None = None
    """Past this many tokens the provider would write a summary of its own."""
    wants_summary: bool = False
    """The request asks the provider for that summary now, and for nothing else."""
    flaw: Problem | None = None
    """Why the provider would reject this request."""
    private: dict[str, Any] = field(default_factory=dict)
    """Whatever the dialect needs to remember between reading and writing."""


@dataclass(slots=True)
class WireReply:
    id: str
    """Letters and digits, unique in the run. The dialect adds its own prefix."""
    text: str = ""
    calls: tuple[WireCall, ...] = ()
    finish: Literal["stop", "length", "refusal", "filtered", "cut"] = "stop"
    """`filtered` keeps what was written before the content filter acted.

    `cut` is for streams: they end after the last piece of text or arguments, with no closing events.
    """
    error: Problem | None = None
    """With `cut`: an error event follows, inside the 200."""
    input_tokens: int = 0
    output_tokens: int = 0
    created: int = 0
    framing: Framing = "in-order"

    @property
    def announces_calls(self) -> bool:
        return bool(self.calls) and self.framing != "plain-stop"

    @property
    def is_filtered(self) -> bool:
        """A refusal with words is the model's own, which OpenAI's APIs tell from the filter's."""
        return self.finish == "filtered" or (self.finish == "refusal" and not self.text)

    @property
    def fails_at_once(self) -> bool:
        """The stream's first event is its error."""
        return self.error is not None and not (self.text or self.calls)


class Response(NamedTuple):
    status: int
    headers: dict[str, str]
    chunks: list[bytes]
    """One for each event of a stream; otherwise the whole body."""
    retry_after: float | None = None
    """The wait that the response really asks for, in a header or in its body."""


Recall = Callable[[str], list[WireMessage] | None]
"""Given a `Reply.id`, the conversation up to and including that reply."""


class Wire(ABC):
    """One provider dialect. It knows no faults, and no request changes how it reads another."""

    name: ClassVar[str]
    keep_alive: ClassVar[bytes] = b": keep-alive\n\n"
    """Bytes that hold a stream open and say nothing. Empty where the provider sends none."""

    @abstractmethod
    def serves(self, path: str) -> bool:
        """Whether a POST to this URL path (no query) is a model request in this dialect."""

    def recognises(self, body: bytes) -> bool:
        """For a path that other dialects or other services use too."""
        return True

    @abstractmethod
    def read(self, path: str, headers: Mapping[str, str], body: bytes, recall: Recall) -> Conversation:
        """Never raises: whatever is wrong with the request becomes the `flaw`. Headers go by lower-case name."""

    @abstractmethod
    def write(self, conversation: Conversation, reply: WireReply) -> Response: ...

    @abstractmethod
    def write_problem(self, conversation: Conversation, problem: Problem) -> Response: ...
