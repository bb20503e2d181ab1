"""What a compaction carries over word for word."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agentchaos.guards.messages import Message, count_tokens, total_tokens

_RULE_WORDS = re.compile(
    r"\b(never|always|must|only|do not|don['’]t|no more than|at most|from now on|rule|remember)\b"
    r"|不要|不得|必须|禁止|只能|永远|ห้าม|ต้อง|อย่า|เสมอ",
    re.IGNORECASE,
)
IDENTIFIER = re.compile(
    r"(?<![\w-])(?!(?:ISO|IEEE|RFC|PEP|CVE|SHA|AES|RSA|HTTP|USD|EUR|GBP|THB|FY)[-_]?\d)"
    r"(?:[A-Z]{1,8}[-_]?\d{3,}(?:-[A-Z\d]+)*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|[a-z]{2,6}_(?=[A-Za-z]*\d)[A-Za-z\d]{8,})(?!\w)",
    re.ASCII,  # Otherwise an id inside Thai or Chinese text has no word boundary.
)
_FACTS_HEADING = "Identifiers from earlier tool results:"
_SMALL_RESULT_TOKENS = 500


@dataclass(frozen=True, kw_only=True)
class Pinning:
    """Keeps the user's own messages and the application's, since any of them may hold a rule."""

    share: float = 0.2
    """Past this share of the window, the oldest messages that do not read like rules are let go."""
    rule_words: re.Pattern[str] = _RULE_WORDS

    def carry(self, dropped: Sequence[Message], window: int) -> list[Message]:
        said = [message for message in dropped if message.role == "user"]
        excess = total_tokens(said) - self.share * window
        pins = []
        for message in said[:-1]:
            if excess > 0 and not self.rule_words.search(message.text):
                excess -= message.tokens
            else:
                pins.append(message)
        kept = set(map(id, [*pins, *said[-1:], *self._latest_instructions(dropped, window)]))
        return [message for message in dropped if id(message) in kept]

    def _latest_instructions(self, dropped: Sequence[Message], window: int) -> Iterator[Message]:
        """An application may add one at every step, so these have a share of their own that no wording exceeds."""
        room, seen = self.share * window / 2, set()
        for message in reversed(dropped):
            if message.role == "system" and message.text not in seen and message.tokens <= room:
                room -= message.tokens
                seen.add(message.text)
                yield message


@dataclass(frozen=True, kw_only=True)
class StickyFacts:
    """Keeps the identifiers that tools returned, which summaries lose or garble."""

    pattern: re.Pattern[str] = IDENTIFIER
    share: float = 0.05
    """Past this share of the window, those from the middle of the run are let go."""

    def carry(self, dropped: Sequence[Message], window: int) -> list[Message]:
        tools = {call.id: call.name for message in dropped for call in message.calls}
        lines: list[str] = []
        for message in dropped:
            if message.role == "facts":
                lines += message.text.splitlines()[1:]
            elif message.role == "tool" and not message.failed:
                found = list(dict.fromkeys(match[0] for match in self.pattern.finditer(message.text)))
                # A bulk listing must not crowd out the one id that a lookup gave.
                most = 10 if message.tokens <= _SMALL_RESULT_TOKENS else 2
                lines += [f"{tools.get(message.call_id, 'tool')}: {fact}" for fact in found[:most]]
        lines = list(dict.fromkeys(lines))
        excess = sum(count_tokens(f"{line}\n") for line in lines) - self.share * window
        while lines and excess > 0:
            excess -= count_tokens(f"{lines.pop(len(lines) // 2)}\n")
        return [Message("facts", "\n".join([_FACTS_HEADING, *lines]))] if lines else []
