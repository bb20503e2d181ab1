"""The few marks that mean the same from every agent, and those that a project declares.

Do not add to these to make one agent come out right: an unknown remark is played both ways, which is safe.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import get_args

from agentchaos.profile.legend import Meaning
from agentchaos.world.model.framing import NOTHING, Passage

_SOMETHING = r"""(?![\s"']*(?:none|null|false|0|no)\b\s*(?:[^\w\s]|\n|$|\w+=)|\s*(?:""|''|\[\]|\{\}|[,}]|</))"""
_OPENING = re.compile(
    r"(?:tool[ _](?:use[ _]|call[ _])?)?[\w.]*(?:error|exception)(?: \d+)?"
    rf"(?:\s*[:\](>!]{_SOMETHING}| - |\W*$| (?:executing|calling|invoking|running)\b)"
    r"|(?:the )?(?:(?:tool call|tool|call)[ _](?:to )?(?:\S*_\S* )?)?fail(?:ed|ure)\b(?!\W*(?:none|null|false|0)\b)"
    r"|an error occurred\b|traceback\b|❌"
)
_FIELD = re.compile(
    rf"""(?:is_?)?error(?:["']\s*:|=){_SOMETHING}"""
    r"""|(?:ok|success)(?:["']\s*:|=)\s*false\b"""
    r"""|status(?:["']\s*:|=)[\s"']*(?:error|failed)\b"""
)
_ALL_CLEAR = re.compile(r"""(?:ok|success)(?:["']\s*:|=)\s*true\b|status(?:["']\s*:|=)[\s"']*(?:ok|success)\b""")
_CLEARED = re.compile(rf"""["']?\s*[:=](?!{_SOMETHING})""")
_NO_RETRY = re.compile(r"\b(?:(?:do not|don.t) retry|outcome (?:is )?unknown)\b|\bretryable\W+false\b")
_DOUBT = re.compile(r"\boutcome (?:is )?unknown\b")
_LONGEST_PROPOSAL = 12


def marks_failure(passage: Passage, own: Collection[int], opening: int = 0) -> bool:
    """`own` are the places of the agent's words, and `opening` is where they part from a good result's frame.

    A mark such as "Error:" counts only there, or at the start of a line. A field such as "ok": false counts anywhere.
    """
    for place in own:
        start = passage.starts[place]
        opens = place in (0, opening) or "\n" in passage.text[passage.starts[place - 1] : start]
        if (opens and _OPENING.match(passage.text, start)) or _FIELD.match(passage.text, start):
            return True
    return False


def record_marks_failure(value: object) -> bool:
    """Whether it is a mapping or an object with a field of its own such as `ok=False`. Text has no fields."""
    fields = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
    return any(
        _FIELD.match(f"{name}={getattr(held, 'value', held)!r:.80}".casefold())
        for name, held in fields.items()
        if name in ("ok", "success", "status", "error", "is_error")
    )


def marks_success(passage: Passage, own: Collection[int]) -> bool:
    return any(_ALL_CLEAR.match(passage.text, passage.starts[place]) for place in own)


def is_all_clear(said: Sequence[str]) -> bool:
    """Whether these words say that all is well, and nothing else."""
    return bool({"ok", "success"} & set(said)) and set(said) <= {"ok", "success", "status", "true", NOTHING}


def is_cleared(passage: Passage, place: int) -> bool:
    """Whether this word names a field that holds nothing, as in "error": false."""
    return bool(_CLEARED.match(passage.text, passage.starts[place] + len(passage.words[place])))


def forbids_retry(passage: Passage) -> bool:
    return bool(_NO_RETRY.search(passage.text))


def is_final(bans: Sequence[Passage], said: Sequence[str]) -> bool:
    """Whether passages that forbid a retry also deny success. "Do not retry" may as well follow "Already done"."""
    return any(_DOUBT.search(ban.text) for ban in bans) or bool(bans and _NO_RETRY.fullmatch(" ".join(said)))


def declared(meanings: Mapping[str, Meaning], said: Sequence[str], names: Sequence[tuple[str, ...]]) -> Meaning | None:
    """What the project says that these words mean. A mark may be part of a word in a script that has no spaces."""
    if not meanings:
        return None
    line = " ".join(said)
    found = {
        meaning
        for mark, meaning in meanings.items()
        if (words := " ".join(Passage.of(mark, names).words))
        and re.search(rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])", line)
    }
    return next((meaning for meaning in get_args(Meaning) if meaning in found), None)


def proposal(said: Sequence[str], fresh: Collection[str]) -> str:
    """A mark for the project to declare: the run with the most `fresh` words, without numbers if it can be."""
    runs = [list(run) for steady, run in groupby(said, _is_steady) if steady]
    runs = [run for run in runs if len(run) > 1 and any(word in fresh for word in run)] or [list(said)]
    best = max(runs, key=lambda run: sum(len(word) for word in run if word in fresh))
    first = next((place for place, word in enumerate(best) if word in fresh), 0)
    start = max(0, min(first, len(best) - _LONGEST_PROPOSAL))
    return " ".join(best[start : start + _LONGEST_PROPOSAL]).replace(NOTHING, "null")


def _is_steady(word: str) -> bool:
    return not any(letter.isdigit() for letter in word)
