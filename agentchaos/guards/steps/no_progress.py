"""Notices an agent that goes round in circles."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rapidfuzz import fuzz

from agentchaos.guards.confirmation import repeat_mark, times_meant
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
# An id or a time lies near a digit, ":" or "=". To step over the text between those is fifty times quicker.
_PROSE_OR_VOLATILE = re.compile(
    rf"(?-i:(?=[^0-9:=]{{41}})(?P<prose>[^0-9:=]+)(?=[^0-9:=]{{40}})) | {_VOLATILE.pattern}", _VOLATILE.flags
)
_BOOKKEEPING = re.compile(r"^(request|trace|span|correlation)[_-]?id$|^(took|elapsed|latency)", re.IGNORECASE)
_SEARCH = re.compile(r'search|find|grep|query|keyword|"q":', re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
_OPENING_CHARACTERS = 40
_REMARK_CHARACTERS = 200
_SENTENCE = re.compile(r"\w[.!。！]\s*$|(\b[a-z]+ ){2}[a-z]")
_REWORDED_RATIO = 60
_RESULTS_REMEMBERED = 50
_NUDGE = "Your recent steps made no progress: {}. Try another way, or answer now and say what is missing."
_IF_MEANT = (
    "Only if the task itself calls for these steps, go on and write {} in the text of your next reply, with the "
    "number of calls that it takes in all for N. If you cannot know it, as when you wait for a job, estimate it."
)


@dataclass(frozen=True, kw_only=True)
class NoProgress:
    """A stuck model is nudged one step before it is stopped, and again when the steps that it confirmed run out."""

    max_repeats: int = 4
    """Steps in a row that only repeat earlier calls and get the same results."""
    max_fruitless: int = 6
    """Steps in a row that vary the call yet learn nothing. Honest work can look like this for a while."""
    max_cycling: int = 20
    """Repeats that may be work: writes that alternate, a call whose result varies, or any that the model confirms."""
    similarity: float = 0.85
    exempt_tools: frozenset[str] = frozenset()
    """Tools that rightly give one result many times, such as a poll."""

    def watch(self, given: Iterable[str] = ()) -> "ProgressWatch":
        """Start watching one run. `given` is what the user said: working through a list of theirs is progress."""
        return ProgressWatch(self, given)


class ProgressWatch:
    def __init__(self, limits: NoProgress, given: Iterable[str]) -> None:
        self._limits = limits
        self._calls: set[tuple[int, int]] = set()
        self._findings: set[int] = set()
        self._given = "\n".join(given).casefold()
        self._results: deque[str] = deque(maxlen=_RESULTS_REMEMBERED)
        self._asked: set[str] = set()
        self._last_query: dict[str, str] = {}
        self._texts: deque[str] = deque(maxlen=3)
        self._first_results: dict[int, int] = {}
        self._varying: set[int] = set()
        self._latest_writes: set[int] = set()
        self._repeats = self._fruitless = self._cycling = 0
        self._nudged_at: tuple[int, bool] | None = None
        self._confirmed = 0
        """How many steps the model has said that this stretch takes."""

    def observe(self, text: str, exchanges: Sequence[Exchange], *, meant: bool = False) -> str | None:
        """Take one step: what the model said, and its calls. Returns a nudge to send, or raises `Stopped`.

        `meant` says that a repeat has a reason here, as a key press has, or a poll after a wait.
        """
        limits = self._limits
        exchanges = [exchange for exchange in exchanges if exchange.tool not in limits.exempt_tools]
        if not exchanges:
            return None
        calls = [_call_and_outcome(exchange) for exchange in exchanges]
        repeated = self._calls.issuperset(calls)
        may_be_work = self._may_be_work(exchanges, calls) or meant
        said_before = self._said_before(text)
        learnt = [self._learn(exchange, said_before) for exchange in exchanges]
        self._calls.update(calls)
        self._texts.append(text)
        idle = repeated or not any(learnt)
        if idle:
            self._confirmed = max(self._confirmed, *(times_meant(text, exchange.tool) for exchange in exchanges))
        if (repeated and may_be_work) or (idle and self._next_is_confirmed):
            self._cycling += 1
        elif idle:
            self._repeats, self._fruitless = self._repeats + 1 if repeated else 0, self._fruitless + 1
        else:
            self._repeats = self._fruitless = self._cycling = self._confirmed = 0
            self._nudged_at = None
            return None

        steps_left = min(
            limits.max_repeats - self._repeats,
            limits.max_fruitless - self._fruitless,
            limits.max_cycling - self._cycling,
        )
        if steps_left > 1:
            return None
        symptom = "the same calls give the same results" if repeated else "each try brings nothing new"
        if steps_left <= 0:
            raise stop("no-progress", symptom, "Sorry, I am going round in circles and cannot finish this.")
        # Nobody knows how many polls a job takes, so a count that proves too low is asked for again.
        may_confirm = limits.max_cycling - self._cycling > 1
        if (may_confirm and self._next_is_confirmed) or self._nudged_at == (self._confirmed, may_confirm):
            return None
        self._nudged_at = self._confirmed, may_confirm
        fire("no-progress", f"nudged the model: {symptom}")
        nudge = _NUDGE.format(symptom)
        return f"{nudge} {_IF_MEANT.format(repeat_mark(exchanges[-1].tool, 'N'))}" if may_confirm else nudge

    @property
    def _next_is_confirmed(self) -> bool:
        return self._fruitless + self._cycling < self._confirmed

    def _may_be_work(self, exchanges: Sequence[Exchange], calls: Sequence[tuple[int, int]]) -> bool:
        """Whether the step could be of use even if it is a repeat."""
        useful, writes = False, set()
        for exchange, (call, outcome) in zip(exchanges, calls, strict=True):
            if exchange.wrote:
                writes.add(call)
                useful |= call not in self._latest_writes
            elif not exchange.failed:
                if self._first_results.setdefault(call, outcome) != outcome:
                    self._varying.add(call)
                useful |= call in self._varying
        self._latest_writes = writes or self._latest_writes
        return useful

    def _learn(self, exchange: Exchange, said_before: bool) -> bool:
        """Take in one exchange, and say whether it may have moved the work on."""
        arguments = [str(value).casefold() for value in _leaves(exchange.arguments)]
        unasked = [value for value in arguments if value not in self._asked]
        self._asked.update(unasked)
        # The rest of a call, such as a language or a folder, stays the same from try to try.
        query, last_query = " ".join(unasked), self._last_query.get(exchange.tool, "")
        self._last_query[exchange.tool] = query
        reworded = _is_reworded(query, last_query)

        values = [value for value in _leaves(exchange.result) if str(value).casefold() not in arguments]
        # Beside other values, a time or a fresh id is only a stamp.
        findings = {str(value) for value in values if len(values) == 1 or not _VOLATILE.fullmatch(str(value))}
        if reworded:  # "No match for X" is the same news for any X.
            findings = {re.sub(re.escape(query), "", finding, flags=re.IGNORECASE) for finding in findings}
        keys = {finding: hash((exchange.tool, _steady(finding))) for finding in findings}
        news = [finding for finding, key in keys.items() if key not in self._findings]
        self._findings.update(keys.values())

        mere_remark = said_before and len(news) == 1 and _is_remark(news[0], arguments)
        moved_on = exchange.wrote or (bool(news) and not mere_remark)
        moved_on = moved_on or (not exchange.failed and any(map(self._was_listed, unasked)))
        self._results.append(exchange.result.casefold())
        if moved_on or news:
            return moved_on
        # One short value, such as "in stock", is a true answer to many different questions.
        # So is "No alerts" for each of many cities or days, but not for each new search or page.
        hunting = _SEARCH.search(f"{exchange.tool} {exchange.arguments}") or query.isdigit()
        return not (reworded or exchange.failed or not unasked or (hunting and any(map(_says_nothing, values))))

    def _was_listed(self, argument: str) -> bool:
        """Whether the user or an earlier result named it. Short values turn up anywhere by chance."""
        if len(argument.encode()) < 3 and not re.fullmatch(r"[a-z]\d", argument):
            return False
        return any(argument in text for text in (self._given, *self._results))

    def _said_before(self, text: str) -> bool:
        # Characters, not words: Thai and Chinese have no spaces.
        opening = text[:_OPENING_CHARACTERS]
        return bool(text.strip()) and any(
            earlier[:_OPENING_CHARACTERS] == opening or fuzz.ratio(earlier, text) >= self._limits.similarity * 100
            for earlier in self._texts
        )


def _call_and_outcome(exchange: Exchange) -> tuple[int, int]:
    parsed = parse_json(exchange.arguments)
    arguments = exchange.arguments if parsed is None else json.dumps(parsed, sort_keys=True)
    return hash((exchange.tool, arguments)), hash(_steady(exchange.result))


def _steady(result: str) -> str:
    """Without the ids and times that change at each call, unless they are all that was asked for."""
    return result if _VOLATILE.fullmatch(result.strip('" \n')) else _PROSE_OR_VOLATILE.sub(r"\g<prose>", result)


def _leaves(text: str) -> list[Any]:
    """The values in JSON text, without their keys, so that a remark reads the same bare or in a record."""

    def walk(value: Any) -> Iterator[Any]:
        if value and isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if not _BOOKKEEPING.search(str(key)):
                    yield from walk(item)
        else:
            yield value

    parsed = parse_json(text)
    return [text] if parsed is None else list(walk(parsed))


def _is_reworded(query: str, earlier: str) -> bool:
    """Other words for the same thing, and not merely the next number."""
    query, earlier = _NUMBER.sub("", _VOLATILE.sub("", query)), _NUMBER.sub("", _VOLATILE.sub("", earlier))
    return query != earlier and fuzz.ratio(query, earlier) >= _REWORDED_RATIO


def _says_nothing(value: Any) -> bool:
    """Of a value that has been seen before: it is an empty list, or the same sentence again."""
    return value in ([], {}) or (isinstance(value, str) and bool(_SENTENCE.search(value[:_REMARK_CHARACTERS])))


def _is_remark(finding: str, arguments: Sequence[str]) -> bool:
    """A short sentence that has no new number, and does not name what was asked about."""
    if len(finding) > _REMARK_CHARACTERS or not _SENTENCE.search(finding):
        return False
    if any(len(argument) > 2 and argument in finding.casefold() for argument in arguments):
        return False
    return set(_NUMBER.findall(finding)) <= {"0", *_NUMBER.findall(" ".join(arguments))}
