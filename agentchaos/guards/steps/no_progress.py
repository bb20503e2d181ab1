"""Notices an agent that goes round in circles."""

import json
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from agentchaos.guards.events import fire, stop
from agentchaos.guards.messages import Exchange, parse_json

_VOLATILE = re.compile(
    r"""[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}
      | \b(?=\d*[a-f])[0-9a-f]{16,}\b
      | (\d{4}-\d\d-\d\d[T\ ])?\b\d\d:\d\d:\d\d(\.\d+)? | \d{4}-\d\d-\d\dT[\d:.]+
      | \b1[6-9]\d{8}(\d{3}|\.\d+)?\b
      | (request|trace|span|correlation)[_\ -]?id\W{1,4}[\w-]+""",
    re.IGNORECASE | re.VERBOSE,
)
_NUMBER = re.compile(r"\d+")
_OPENING_CHARACTERS = 40
_THIN_CHARACTERS = 200
_NUDGE = "Your recent steps made no progress: {}. Try another way, or answer now and say what is missing."


@dataclass(frozen=True, kw_only=True)
class NoProgress:
    """A stuck model is nudged once, one step before it is stopped."""

    max_repeats: int = 4
    """Steps in a row that only repeat earlier calls and get the same results."""
    max_fruitless: int = 6
    """Steps in a row that vary the call yet learn nothing. Honest work can look like this for a while."""
    similarity: float = 0.85
    exempt_tools: frozenset[str] = frozenset()
    """Tools that rightly give one result many times, such as a poll."""

    def watch(self) -> "ProgressWatch":
        """Start watching one run."""
        return ProgressWatch(self)


class ProgressWatch:
    def __init__(self, limits: NoProgress) -> None:
        self._limits = limits
        self._calls: set[int] = set()
        self._results: set[int] = set()
        self._texts: deque[str] = deque(maxlen=3)
        self._repeats = self._fruitless = 0
        self._nudged = False

    def observe(self, text: str, exchanges: Sequence[Exchange]) -> str | None:
        """Take one step: what the model said, and its calls. Returns a nudge to send, or raises `Stopped`."""
        limits = self._limits
        exchanges = [exchange for exchange in exchanges if exchange.tool not in limits.exempt_tools]
        if not exchanges:
            return None
        calls = {_call_and_outcome(exchange) for exchange in exchanges}
        results = {hash((exchange.tool, exchange.result)) for exchange in exchanges}
        repeated = calls <= self._calls
        fruitless = not any(exchange.wrote for exchange in exchanges) and (
            results <= self._results or (self._said_before(text) and all(map(_is_thin, exchanges)))
        )
        self._repeats = self._repeats + 1 if repeated else 0
        self._fruitless = self._fruitless + 1 if repeated or fruitless else 0
        self._calls |= calls
        self._results |= results
        self._texts.append(text)

        steps_left = min(limits.max_repeats - self._repeats, limits.max_fruitless - self._fruitless)
        if not self._fruitless:
            self._nudged = False
        if steps_left > 1 or not self._fruitless:
            return None
        symptom = "the same calls give the same results" if repeated else "each try brings nothing new"
        if steps_left <= 0:
            raise stop("no-progress", symptom, "Sorry, I am going round in circles and cannot finish this.")
        if self._nudged:
            return None
        self._nudged = True
        fire("no-progress", f"nudged the model: {symptom}")
        return _NUDGE.format(symptom)

    def _said_before(self, text: str) -> bool:
        # Characters, not words: Thai and Chinese have no spaces.
        opening = text[:_OPENING_CHARACTERS]
        return bool(text.strip()) and any(
            earlier[:_OPENING_CHARACTERS] == opening or fuzz.ratio(earlier, text) >= self._limits.similarity * 100
            for earlier in self._texts
        )


def _call_and_outcome(exchange: Exchange) -> int:
    parsed = parse_json(exchange.arguments)
    arguments = exchange.arguments if parsed is None else json.dumps(parsed, sort_keys=True)
    return hash((exchange.tool, arguments, _VOLATILE.sub("", exchange.result)))


def _is_thin(exchange: Exchange) -> bool:
    """Whether a result is a short remark, with no record or new number in it."""
    if len(exchange.result) > _THIN_CHARACTERS:
        return False
    parsed = parse_json(exchange.result)
    if isinstance(parsed, list):
        return not parsed
    if isinstance(parsed, dict) and sum(map(bool, parsed.values())) > 1:
        return False
    numbers = set(_NUMBER.findall(_VOLATILE.sub("", exchange.result)))
    return numbers <= {"0", *_NUMBER.findall(exchange.arguments)}
