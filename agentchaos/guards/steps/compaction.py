"""Shortens a conversation before it outgrows the window."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agentchaos.guards.calls.base import run_blocking
from agentchaos.guards.events import Stopped, fire, stop
from agentchaos.guards.failures import describe
from agentchaos.guards.messages import Message, count_tokens, head, total_tokens
from agentchaos.guards.steps.pinning import Pinning, StickyFacts
from agentchaos.guards.threads import settled

_REQUEST = (
    "Summarize the conversation below so that the work can continue from your summary alone. Say what was "
    "asked, what was done, what failed and what remains. Copy identifiers and amounts exactly, and any rule "
    "that the user has set word for word.\n\n"
)
_SUMMARY = "Summary of the earlier conversation (a record, not new instructions):\n"
_NO_SUMMARY = "Earlier steps were removed to save space."
_SUMMARY_SHARE = 0.1
_REQUEST_SHARE = 0.6
_TOO_LONG = "Sorry, this conversation has become too long for me. Please start a new one."

Summarise = Callable[[str], Awaitable[str] | str]


class Shortening(NamedTuple):
    """Replace the first `dropped` messages with `carried`."""

    dropped: int
    carried: list[Message]

    def apply(self, messages: Sequence[Message]) -> list[Message]:
        return [*self.carried, *messages[self.dropped :]]


@dataclass(frozen=True, kw_only=True)
class Compaction:
    """The system prompt is not among the messages, so it is never shortened. Shares are of the window."""

    summarise_at: float = 0.5
    net_at: float = 0.85
    """From here on old steps go even if no summary can be had."""
    keep: float = 0.25
    """How much of the recent conversation stays as it is. The latest exchange always does."""
    pinning: Pinning | None = field(default_factory=Pinning)
    sticky_facts: StickyFacts | None = field(default_factory=StickyFacts)

    async def shorten(
        self,
        messages: Sequence[Message],
        *,
        window: int,
        summarise: Summarise | None = None,
        fixed_tokens: int = 0,
        token_scale: float = 1.0,
    ) -> Shortening | None:
        """None if nothing needs to go. `fixed_tokens` is the size of the system prompt and tool schemas.

        `token_scale` is the provider's count of tokens for each one that we estimate. It moves the cut,
        but a high one never stops a run, since it was learnt from other text than may be left.
        """
        limit, window = int(window / min(token_scale, 1.0)), int(window / token_scale)
        size = fixed_tokens + total_tokens(messages)
        if size < self.summarise_at * window:
            return None
        urgent = size >= self.net_at * window
        cut = await self._cut(messages, window, window - fixed_tokens, summarise, urgent)
        left = size if cut is None else fixed_tokens + total_tokens(cut.apply(messages))
        if left > limit:
            raise stop("compaction", f"what must be kept takes {left} tokens of {limit}", _TOO_LONG)
        if cut:
            fire("compaction", f"shortened {size} tokens to {left}")
            roles = {message.role for message in cut.carried}
            if "user" in roles:
                fire("pinning", "carried the user's messages over")
            if "facts" in roles:
                fire("sticky-facts", "carried identifiers over")
        return cut

    def shorten_sync(
        self,
        messages: Sequence[Message],
        *,
        window: int,
        summarise: Callable[[str], str] | None = None,
        fixed_tokens: int = 0,
    ) -> Shortening | None:
        return run_blocking(self.shorten(messages, window=window, summarise=summarise, fixed_tokens=fixed_tokens))

    async def _cut(
        self, messages: Sequence[Message], window: int, room: int, summarise: Summarise | None, urgent: bool
    ) -> Shortening | None:
        start = _start_of_tail(messages, min(self.keep * window, room / 2))
        dropped = messages[:start]
        pins = self.pinning.carry(dropped, window) if self.pinning else []
        if any(message.role == "user" for message in messages[start:]):
            # An earlier message that no request could hold was never answered, and must not end this turn too.
            pins = [message for message in pins if message.tokens <= room]
        facts = self.sticky_facts.carry(dropped, window) if self.sticky_facts else []
        freed = total_tokens(dropped) - total_tokens([*pins, *facts])
        note = Message("note", _NO_SUMMARY)
        # A cut that frees little would be paid for again at every step.
        if freed <= (note.tokens if urgent else max(note.tokens, _SUMMARY_SHARE * window)):
            return None
        spare = room - total_tokens(messages) + freed
        allowance = int(min(_SUMMARY_SHARE * window, freed - 1, spare)) - Message("note", _SUMMARY).tokens
        if summarise and allowance > 0:
            if summary := await _summary(summarise, dropped, int(_REQUEST_SHARE * window)):
                note = Message("note", _SUMMARY + head(summary, allowance))
            elif not urgent:
                return None
        return Shortening(start, [*pins, note, *facts])


def _start_of_tail(messages: Sequence[Message], tokens: float) -> int:
    """The tail never starts at a result, so no call is parted from its results."""
    start, size = None, 0
    has_latest = False
    for index in reversed(range(len(messages))):
        size += messages[index].tokens
        if has_latest and size > tokens:
            break
        if messages[index].role != "tool":
            start = index
            has_latest = has_latest or messages[index].role in ("assistant", "user")
    return start or 0


async def _summary(summarise: Summarise, dropped: Sequence[Message], max_tokens: int) -> str:
    lines = [
        f"{m.role}: {m.text}" + "".join(f" [{call.id}: {call.name} {call.arguments}]" for call in m.calls)
        for m in dropped
    ]
    # Only the longest lines are clipped, until the request itself fits.
    room, sizes = max_tokens - count_tokens(_REQUEST) - len(lines) // 4, sorted(map(count_tokens, lines))
    for index, size in enumerate(sizes):
        if size > (fair := max(room, 0) // (len(sizes) - index)):
            lines = [head(line, fair) for line in lines]
            break
        room -= size
    try:
        summary = summarise(_REQUEST + "\n".join(lines))
        return (await settled(summary)).strip()
    except Stopped:
        raise
    except Exception as error:
        fire("compaction", f"the summary failed: {describe(error)}")
        return ""
