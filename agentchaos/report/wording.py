"""Numbers and untrusted text, made fit to read."""

import re
from datetime import UTC, datetime

from agentchaos.results import Verdict

# Controls, bidi overrides, line separators, lone surrogates and what XML forbids. Joiners and combining
# marks stay, since scripts and emoji need them.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)

VERDICT_MARKS = {"fail": "✗", "inconclusive": "?", "skipped": "–", "pass": "✓"}
VERDICT_WORDS: dict[Verdict, str] = {
    "fail": "failed",
    "inconclusive": "inconclusive",
    "skipped": "skipped",
    "pass": "passed",
}


def printable(text: str) -> str:
    """The text with its control characters spelled out, apart from newlines and tabs."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, length: int = 400) -> str:
    text = text if len(text) <= length else text[: length - 1] + "…"
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def abridged(text: str, length: int) -> str:
    """The start and the end of a long text, with the size of what lies between."""
    if len(text) > length + 50:
        head, tail = text[: length * 3 // 4], text[len(text) - length // 4 :]
        text = f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out …]\n{tail}"
    return printable(text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: list[str], most: int = 6) -> str:
    shown = ", ".join(one_line(name, 120) for name in names[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 120 else f"{round(seconds, 2):g} s"


def moment(iso: str) -> str:
    try:
        when = datetime.fromisoformat(iso).astimezone(UTC)
    except (ValueError, OverflowError):
        return one_line(iso, 40)
    return f"{when.day} {when:%B %Y at %H:%M} UTC"


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
