"""Telling an agent's own words from the tool's, whatever quoting and spacing it put them through."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, takewhile

from agentchaos.profile.legend import Frame
from agentchaos.text import unescaped

NOTHING = "∅"
"""The one word for None, null, "", [] and {}."""
_GLANCE = 3000
_EMPTY = r"""\b(?:none|null)\b|"\s*"|'\s*'|\[\s*\]|\{\s*\}|∅"""
_EMOJI = r"[\u2600-\u27bf\U0001f300-\U0001faff]"
_WORD = re.compile(rf"({_EMPTY})|[^\W_]+|{_EMOJI}")
_URL = re.compile(r"""https?://[^\s"'<>]+""")
_NUMBER_OR_ID = re.compile(r".*\d.*|[a-f]+")


@dataclass(frozen=True)
class Passage:
    """The start of a text, in lower case, and its words with the place where each begins."""

    text: str
    words: tuple[str, ...]
    starts: tuple[int, ...]

    @classmethod
    def of(cls, text: str, names: Sequence[tuple[str, ...]] = ()) -> "Passage":
        """`names` are runs of words to leave out, longest first."""
        whole = _whole_passage(text[:_GLANCE])
        return whole.without(names) if names else whole

    def without(self, names: Sequence[tuple[str, ...]]) -> "Passage":
        openings, kept = {name[0] for name in names}, [True] * len(self.words)
        for index, word in enumerate(self.words):
            if word in openings and kept[index]:
                length = next((len(name) for name in names if self.words[index : index + len(name)] == name), 0)
                kept[index : index + length] = [False] * length
        return Passage(self.text, tuple(compress(self.words, kept)), tuple(compress(self.starts, kept)))

    def quoting(self, source: "Passage", run: int) -> set[int]:
        """The places of the words that repeat `run` or more of the source's in a row, or else all of them."""
        run = min(run, len(source.words))
        runs = {source.words[i : i + run] for i in range(len(source.words) - run + 1)}
        return {i + k for i in range(len(self.words)) if self.words[i : i + run] in runs for k in range(run)}

    def frame_around(self, source: "Passage") -> Frame | None:
        """None if the source is not quoted."""
        quoted = self.quoting(source, 2)
        if not quoted:
            return None
        first, last = min(quoted), max(quoted)
        spare = set(source.words) - {self.words[i] for i in quoted}  # An agent may reorder or relabel fields.
        while first and self.words[first - 1] in spare:
            first -= 1
        while last + 1 < len(self.words) and self.words[last + 1] in spare:
            last += 1
        return Frame(self.words[:first], self.words[last + 1 :])

    def inside(self, frame: Frame) -> range:
        """The places of the words that are left once as much of the frame as fits is taken off both ends."""
        start = _shared(frame.before, self.words)
        return range(start, len(self.words) - _shared(frame.after[::-1], self.words[start:][::-1]))

    def is_only(self, source: "Passage", frame: Frame) -> bool:
        """Whether it is the whole frame around nothing but the source's words, or fewer."""
        inside = self.inside(frame)
        whole = len(self.words) - len(inside) == len(frame.before) + len(frame.after)
        return whole and set(Counter(self.words[i] for i in inside) - Counter(source.words)) <= {NOTHING}


def names_in(*parts: object) -> list[tuple[str, ...]]:
    """What an agent may repeat of a call: its id, its tool, and the keys and values of its arguments."""
    found = set()
    for part in parts:
        if isinstance(part, dict | list):
            found.update(names_in(*part, *(part.values() if isinstance(part, dict) else ())))
        elif (words := Passage.of(str(part)).words) not in ((), (NOTHING,)):
            found.add(words)
    return sorted(found, key=lambda words: (-len(words), words))


@lru_cache(maxsize=256)
def _whole_passage(text: str) -> Passage:
    plain = _URL.sub(" ", html.unescape(unescaped(text)).replace("\\", "").casefold())
    found = list(_WORD.finditer(plain))
    words = [NOTHING if word[1] else word[0] for word in found]
    return Passage(plain, tuple(words), tuple(map(re.Match.start, found)))


def with_frame(frames: Iterable[Frame], new: Frame) -> list[Frame]:
    """Two frames that differ only in numbers and ids become one."""
    others = []
    for known in frames:
        before, after = _merged(known.before, new.before), _merged(known.after, new.after)
        if before is None or after is None:
            others.append(known)
        else:
            new = Frame(before, after)
    return [*others, new]


def _merged(known: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...] | None:
    if len(known) != len(new):
        return None
    pairs = list(zip(known, new, strict=True))
    if all(a == b or (_varies(a) and _varies(b)) for a, b in pairs):
        return tuple(a if a == b else "*" for a, b in pairs)
    return None


def _varies(word: str) -> bool:
    return word == "*" or bool(_NUMBER_OR_ID.fullmatch(word))


def _shared(pattern: Sequence[str], words: Sequence[str]) -> int:
    fits = (known == word or (known == "*" and _varies(word)) for known, word in zip(pattern, words, strict=False))
    return len(list(takewhile(bool, fits)))
