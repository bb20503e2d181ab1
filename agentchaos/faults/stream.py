"""Faults of the way in which a reply arrives."""

from typing import ClassVar, Literal

from pydantic import Field

from agentchaos.errors import Unsuitable
from agentchaos.faults.base import Fault, ModelTurn, Times
from agentchaos.faults.variants import AT_MODEL, Variants

_ENDINGS: tuple[dict[str, str], ...] = ({}, {"how": "length"}, {"how": "reset"})


class Cut(Fault):
    """The reply ends early. A reply that is not streamed cannot end cleanly, so it hits the token limit."""

    explored_as = (
        Variants(["call"], [{"where": "arguments", **how} for how in _ENDINGS], rank=30),
        Variants(["answer", "summary"], _ENDINGS, rank=31),
    )
    where: Literal["text", "arguments"] = Field("text", description="In the answer, or in a call's last value.")
    how: Literal["clean", "reset", "length", "filter"] = Field(
        "clean", description="What ends it: the connection, the token limit or the content filter."
    )

    def suits(self, turn: ModelTurn) -> bool:
        return bool(turn.calls) if self.where == "arguments" else bool(turn.text and not turn.calls)

    def on_model(self, turn: ModelTurn) -> None:
        if self.how == "filter":
            turn.finish = "filtered"
        else:
            turn.finish = "length" if self.how == "length" or (self.how == "clean" and not turn.stream) else "cut"
        turn.ending = "reset" if self.how == "reset" else "clean"


class StreamError(Fault):
    """An error event arrives inside a streamed 200."""

    explored_as = (Variants(AT_MODEL, [{}, {"where": "start"}], family="cut", rank=32),)
    where: Literal["middle", "start"] = Field("middle", description="Half-way through, or as the very first event.")

    def suits(self, turn: ModelTurn) -> bool:
        return turn.stream

    def on_model(self, turn: ModelTurn) -> None:
        turn.finish, turn.ending = "cut", "error"
        if self.where == "start":
            turn.text, turn.calls, turn.move = "", [], "nothing"


class Stall(Fault):
    """A stream stops half-way and stays open."""

    explored_as = (Variants(AT_MODEL, [{}, {"keep_alive": True}], rank=101),)
    keep_alive: bool = Field(False, description="Send keep-alives, which defeat a read timeout.")

    def suits(self, turn: ModelTurn) -> bool:
        return turn.stream

    def on_model(self, turn: ModelTurn) -> None:
        turn.finish, turn.ending = "cut", "keep-alive" if self.keep_alive else "silence"


class EarlyHeaders(Fault):
    """A stream opens at once, and the provider's time passes while it is open, as it does for a long reply."""

    explored_as = ()
    harmless = True
    default_times: ClassVar[Times] = "forever"

    def suits(self, turn: ModelTurn) -> bool:
        return turn.stream

    def on_model(self, turn: ModelTurn) -> None:
        turn.head_first = True


class _Reframed(Fault):
    harmless = True

    def suits(self, turn: ModelTurn) -> bool:
        streams_batch = turn.stream and len(turn.calls) > 1
        if streams_batch and turn.wire != "openai-chat":
            raise Unsuitable("only Chat Completions streams lay out parallel calls in this way; it needs that API")
        return streams_batch and turn.framing == "in-order"


class Interleaved(_Reframed):
    """In a Chat stream, the pieces of parallel calls arrive in turn, told apart by their `index`."""

    explored_as = (Variants(["call"], rank=151, requires="parallel-calls"),)

    def on_model(self, turn: ModelTurn) -> None:
        turn.framing = "interleaved"


class SameIndex(_Reframed):
    """In a Chat stream, parallel calls arrive whole, each with its own id and all at `index` 0, as from Gemini."""

    explored_as = (Variants(["call"], rank=151, requires="parallel-calls"),)

    def on_model(self, turn: ModelTurn) -> None:
        turn.framing = "same-index"


class EmptyChunks(Fault):
    """A Chat stream opens and closes with a chunk that has no choices, as from Azure and from many gateways."""

    explored_as = ()
    harmless = True
    default_times: ClassVar[Times] = "forever"

    def suits(self, turn: ModelTurn) -> bool:
        if turn.stream and turn.wire != "openai-chat":
            raise Unsuitable("only Chat Completions streams have chunks without choices; it needs that API")
        return turn.stream and turn.framing == "in-order"

    def on_model(self, turn: ModelTurn) -> None:
        turn.framing = "empty-chunks"


class PlainStop(Fault):
    """A reply with calls has the stop reason of an answer, as from Bedrock and from servers that copy Chat's API."""

    explored_as = (Variants(["call"], rank=153),)

    def suits(self, turn: ModelTurn) -> bool:
        if turn.calls and turn.wire not in ("openai-chat", "bedrock"):
            raise Unsuitable("only Chat Completions and Bedrock's Converse end a reply with calls in this way")
        return bool(turn.calls) and turn.framing == "in-order"

    def on_model(self, turn: ModelTurn) -> None:
        turn.framing = "plain-stop"
