"""Checks an answer's identifiers, amounts and statuses against what the tools and the user said."""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agentchaos.guards.events import fire, stop
from agentchaos.guards.messages import Exchange, parse_json
from agentchaos.guards.steps.pinning import IDENTIFIER

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_FIGURE = r"(?P<figure>(?:\d{1,3}(?:,\d{3})+|\d{1,15})(?:\.\d\d?)?)"
_CURRENCY = r"(?:[$€£¥฿]|usd|eur|gbp|thb|dollars|euros|baht)"
# A whole sentence that gives one named figure. Any other word could qualify it, as "with tax" does.
_AMOUNT = re.compile(
    rf"(?:(?:the|your|i|we|i have|we have|i've|we've) )?(?P<label>[a-z]+)(?: is| was|:)? "
    rf"(?:{_CURRENCY} ?)?{_FIGURE}(?: ?{_CURRENCY})?(?: for order \S+)?"
)
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?](?=\s|$)|$)", re.MULTILINE)
# A field within text, such as "status: shipped,". With more words it could be qualified.
_LABELLED = re.compile(r"\b(\w+): (\w+)(?=[,;.]|$)", re.MULTILINE)
_CLAUSE_END = re.compile(r"[;,]|\bbut\b")
_HEDGE = re.compile(
    r"\b(not|no|none|nothing|neither|never|cannot|unable|if|unless|once|when|after|before|until|as soon as|whether"
    r"|will|would|can|could|may|might|should|you said)\b|n['’]t|['’]ll"
)
_ORDER_STATUSES = ("pending", "shipped", "delivered", "cancelled")
_IMPLIED = {"delivered": "shipped"}
_SERIAL_DIGITS = 5
_MOST_MULTIPLES = 9


def _fold(text: str) -> str:
    return text.casefold().replace("canceled", "cancelled")


@dataclass(frozen=True, kw_only=True)
class Grounding:
    """It compares text, not meaning, so it objects only where no honest reading is left."""

    identifier: re.Pattern[str] = IDENTIFIER
    statuses: tuple[tuple[str, ...], ...] = (_ORDER_STATUSES, ("approved", "denied"))
    """Groups of lower-case words, of which one excludes the others."""
    max_corrections: int = 1

    def problems(self, answer: str, exchanges: Sequence[Exchange], given: Iterable[str] = ()) -> list[str]:
        """`given` is what the user and the instructions said."""
        sources = [*given, *(f"{e.arguments} {e.result}" if _bears_out_its_call(e) else e.result for e in exchanges)]
        evidence = _fold("\n".join(sources))
        names = dict.fromkeys(match[0] for match in self.identifier.finditer(answer))
        statements = [s.strip(" .!") for s in _SENTENCE.findall(_fold(answer)) if not s.endswith("?")]
        return [
            *(f"no tool or user gave {name}" for name in names if self._is_invented(name.casefold(), evidence)),
            *_wrong_amounts(statements, exchanges, evidence),
            *self._wrong_statuses(statements, exchanges),
        ]

    def review(
        self, answer: str, exchanges: Sequence[Exchange], given: Iterable[str] = (), *, corrections: int = 0
    ) -> str | None:
        """None for a sound answer, else a correction to send. Raises `Stopped` when none are left."""
        if not (problems := "; ".join(self.problems(answer, exchanges, given))):
            return None
        if corrections >= self.max_corrections:
            raise stop("grounding", problems, "Sorry, I could not give you an answer that I am sure of.")
        fire("grounding", problems)
        return f"Your answer was held back: {problems}. Answer again, using only what the tools returned."

    def _is_invented(self, name: str, evidence: str) -> bool:
        if re.search(rf"{re.escape(name)}(?!\d)", evidence):
            return False
        if self.identifier is not IDENTIFIER or not (parts := re.match(r"([a-z]+[-_]?)(\d+)(-[a-z\d]+)?$", name)):
            return True
        prefix, digits = parts[1], parts[2]
        # The model may have put a prefix to a bare number, or be showing what an identifier looks like.
        if re.search(rf"(?<!\d)0*{digits.lstrip('0')}(?!\d)", evidence) or digits in "01234567890":
            return False
        # The neighbour of a known number is a step of arithmetic away, as the next invoice's is.
        if any(f"{prefix}{int(digits) + step:0{len(digits)}}" in evidence for step in (-1, 1) if len(digits) < 30):
            return False
        # A380 and RTX4090 are common knowledge. A serial number is not, nor is one more of the tools' own series.
        in_series = not prefix.isalpha() and re.search(rf"(?<![a-z]){prefix}\d", evidence)
        return len(set(digits)) > 1 and bool(in_series or (len(digits) >= _SERIAL_DIGITS and len(prefix) > 1))

    def _wrong_statuses(self, statements: Sequence[str], exchanges: Sequence[Exchange]) -> Iterator[str]:
        # A write may have changed any status that was read before it.
        last_write = max((index for index, exchange in enumerate(exchanges) if exchange.wrote), default=0)
        results = _fold("\n".join(e.result for e in exchanges if not e.failed))
        done = _fold(" ".join(exchange.tool for exchange in exchanges if exchange.wrote))
        values = {_fold(str(value)) for e in exchanges[last_write:] if not e.failed for _, value in _fields(e.result)}
        clauses = [clause for s in statements if not _HEDGE.search(s) for clause in _CLAUSE_END.split(s)]
        for group in self.statuses:
            reported = [status for status in group if status in values]
            # An answer that also gives the true status is speaking of something else.
            if not reported or any(status in statement for status in reported for statement in statements):
                continue
            for status in group:
                # A successful cancel_order supports "cancelled", whatever it returned.
                if status in results or status[:4] in done or status in map(_IMPLIED.get, reported):
                    continue
                claim = re.compile(rf"\b(is|are|was|were|has|have|been)( already| now)? {re.escape(status)}\b")
                if any(claim.search(clause) if status.isascii() else status in clause for clause in clauses):
                    yield f"it says {status} where the tools said {', '.join(reported)}"


def _bears_out_its_call(exchange: Exchange) -> bool:
    """The arguments are the model's own word, unless a tool acted on them or found something by them."""
    return not exchange.failed and bool(exchange.wrote or exchange.result.strip() not in ("[]", "{}"))


def _parse(text: str) -> Any:
    """JSON, or a record as `str` writes it, which is how some frameworks show a result."""
    if (parsed := parse_json(text)) is not None or not text.startswith(("{", "[")):
        return parsed
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None


def _fields(text: str) -> Iterator[tuple[str, Any]]:
    """Each value in a result, with the key that it stands under."""
    parsed = _parse(text)
    waiting = [("", text.strip() if parsed is None else parsed)]
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, dict):
            waiting += value.items()
        elif isinstance(value, list):
            waiting += [(key, item) for item in value]
        else:
            yield str(key), value
            yield from _LABELLED.findall(value) if isinstance(value, str) and ": " in value else ()


def _wrong_amounts(statements: Sequence[str], exchanges: Sequence[Exchange], evidence: str) -> Iterator[str]:
    claims = [claim for statement in statements if (claim := _AMOUNT.fullmatch(statement))]
    if not claims:
        return
    named: defaultdict[str, set[float]] = defaultdict(set)
    for exchange in (exchange for exchange in exchanges if not exchange.failed):
        for key, value in _fields(exchange.result):
            if type(value) in (int, float):
                named[_stem(key)].add(value)
        if exchange.wrote:  # "Refunded" names the amount that was given to send_refund.
            for word in exchange.tool.split("_"):
                named[_stem(word)] |= {value for _, value in _fields(exchange.arguments) if type(value) in (int, float)}
    known = {float(figure) for figure in _NUMBER.findall(evidence)}
    for claim in claims:
        values, figure = named[_stem(claim["label"])], claim["figure"]
        rest = " ".join(statement for statement in statements if statement != claim[0])
        others = known | {float(number) for number in _NUMBER.findall(rest)}
        # Several values could have been combined in any way.
        if len(values) == 1 and not _follows(float(figure.replace(",", "")), min(values), others):
            yield f"it says {claim['label']} {figure} where the tools said {min(values)}"


def _stem(word: str) -> str:
    return word.casefold().removesuffix("d").removesuffix("e").removesuffix("d")


def _follows(claimed: float, value: float, others: set[float]) -> bool:
    """Whether it is a known figure, or the value rounded, in other units, or a step of arithmetic away."""
    readings = {*others, value / 100, value / 1000, value * 100, round(value, -1), round(value, -2)}
    # Any whole multiple, as of a monthly price for a year, unless it is only a slipped zero.
    multiple = round(claimed / value) if value and math.isfinite(value) and claimed > value else 1
    for other in (*others, 1 if multiple in (10, 1000) else multiple, *range(1, _MOST_MULTIPLES + 1)):
        readings |= {value * other, value / (other or 1)}
    for other in others:
        readings |= {value + other, value - other, value * (1 + other / 100), value * (1 - other / 100)}
    # A charge on top, such as postage after tax. Only a match to the cent makes that more than chance.
    if not claimed.is_integer() and any(abs(claimed - each - other) < 0.006 for each in readings for other in others):
        return True
    return any(abs(claimed - abs(reading)) <= (0.5 if claimed.is_integer() else 0.05) for reading in readings)
