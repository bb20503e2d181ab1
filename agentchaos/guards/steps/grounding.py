"""Checks an answer's identifiers, amounts and statuses against what the tools and the user said."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agentchaos.guards.events import fire, stop
from agentchaos.guards.messages import Exchange
from agentchaos.guards.steps.pinning import IDENTIFIER

_FIGURE = r"\d+(?:,\d{3})*(?:\.\d+)?"
_NUMBER = re.compile(_FIGURE)
_AMOUNT = re.compile(
    rf"(?:[$€£¥฿]|\b(?:USD|EUR|GBP|THB|refunded|charged|paid) )({_FIGURE})"
    r"(?![\d%]|[.,]\d| (?:order|item|time))"
    rf"|({_FIGURE}) ?(?:USD|EUR|GBP|THB|dollars|euros|baht|บาท|元)",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[.!?;:,\n]|\bbut\b")
_HEDGE = re.compile(
    r"\b(not|no|never|cannot|unable|if|once|when|until|whether|will|would|can|could|may|should)\b|n['’]t"
)
_ORDER_STATUSES = ("pending", "shipped", "delivered", "cancelled")


def _fold(text: str) -> str:
    return text.casefold().replace("canceled", "cancelled")


def _cents(figure: str) -> int:
    whole, _, fraction = figure.replace(",", "").partition(".")
    return int(whole[:30]) * 100 + int(fraction[:2].ljust(2, "0"))


@dataclass(frozen=True, kw_only=True)
class Grounding:
    """It compares text, not meaning: it cannot tell that a true fact was pinned on the wrong order."""

    identifier: re.Pattern[str] = IDENTIFIER
    statuses: tuple[tuple[str, ...], ...] = (_ORDER_STATUSES, ("approved", "denied"))
    """Groups of lower-case words, of which one excludes the others."""
    max_corrections: int = 1

    def problems(self, answer: str, exchanges: Sequence[Exchange], given: Iterable[str] = ()) -> list[str]:
        """`given` is what the user and the instructions said."""
        sources = [*given, *(e.result if e.failed else f"{e.arguments} {e.result}" for e in exchanges)]
        evidence = _fold("\n".join(sources))
        invented = [
            f"no tool or user gave {name}"
            for name in dict.fromkeys(match[0] for match in self.identifier.finditer(answer))
            if not re.search(rf"{re.escape(name.casefold())}(?!\d)", evidence)
        ]
        return [*invented, *_wrong_amounts(answer, evidence), *self._wrong_statuses(answer, exchanges)]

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

    def _wrong_statuses(self, answer: str, exchanges: Sequence[Exchange]) -> list[str]:
        results = _fold("\n".join(exchange.result for exchange in exchanges if not exchange.failed))
        done = _fold(" ".join(exchange.tool for exchange in exchanges if exchange.wrote))
        claims = " ".join(clause for clause in _CLAUSE_END.split(_fold(answer)) if not _HEDGE.search(clause))
        problems = []
        for group in self.statuses:
            reported = [status for status in group if status in results]
            for status in group:
                # A successful cancel_order supports "cancelled", whatever it returned.
                supported = status in reported or status[:4] in done
                if reported and not supported and re.search(rf"(?<![a-z]){re.escape(status)}", claims):
                    problems.append(f"it says {status} where the tools said {', '.join(reported)}")
        return problems


def _wrong_amounts(answer: str, evidence: str) -> list[str]:
    claimed = [before or after for before, after in _AMOUNT.findall(answer)]
    known = {_cents(figure) for figure in _NUMBER.findall(evidence)} if claimed else set()

    def follows(cents: int) -> bool:
        # As it stands, stored in minor units, or the sum or difference of two known figures.
        return not known.isdisjoint((cents, cents * 100)) or any(abs(cents - other) in known for other in known)

    return [f"no tool or user gave the amount {figure}" for figure in claimed if not follows(_cents(figure))]
