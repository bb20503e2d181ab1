"""Comparing text as a reader would, whatever quoting and spacing an agent put it through."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_WORD = re.compile(r"[^\W_]+")


def unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    halves = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def words(text: str) -> list[str]:
    return _WORD.findall(unescaped(text).casefold())


def opening_words(text: str) -> list[str]:
    """Enough of a result to know it by, even where an agent has clipped it."""
    return words(text[:400])[:12]


def shows(text: str, passage: str) -> bool:
    """Whether `text` holds all the words of `passage`, in a row."""
    if passage in text:
        return True
    wanted, plain = words(passage), unescaped(text).casefold()
    if not wanted or not all(word in plain for word in wanted):  # Far quicker than splitting a long text.
        return False
    return f" {' '.join(wanted)} " in f" {' '.join(_WORD.findall(plain))} "


def excerpt(text: str, length: int = 80) -> str:
    """A quoted start of the text, fit for one line of a message."""
    return repr(text if len(text) <= length else text[: length - 1] + "…")


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown name."""
    names = sorted(known)
    if nearest := get_close_matches(name.lower(), names, n=1):
        return f"; did you mean {nearest[0]!r}?"
    return f"; choose from {', '.join(names)}" if 0 < len(names) <= 40 else ""


def split_focus(id: str) -> tuple[str, str]:
    """A scenario that is played on one of the agent's tools is named `ID[tool=NAME]`. This gives ID, and NAME or ""."""
    match = re.fullmatch(r"(.+)\[tool=([^\[\]=,]+)\]", id)
    return (match[1], match[2]) if match else (id, "")
