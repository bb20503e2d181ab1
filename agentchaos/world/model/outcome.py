"""How the fake model reads the outcome of a call.

It is gullible: whatever the tool itself returned passes for success. Only what the agent adds can
tell it of a failure, so the tool's own words are taken out before it looks for any.
"""

import re
from collections import Counter
from itertools import pairwise
from typing import Literal

from agentchaos.history import ToolEnded
from agentchaos.text import unescaped, words
from agentchaos.world.model import wording

Outcome = Literal["success", "failure", "doubt", "unclear"]
_GLANCE = 1500
_WORDS_OF_A_PREVIEW = 8
_EMPTY_ERROR_FIELD = re.compile(r"""["']errors?["']: ?(?:""|''|\[\]|\{\}|null|None)""")
_QUOTED_SENTENCE = re.compile(r'"[^"\s:,]+ [^"\s]+ [^"]+"|[^\x00-\x7f]{5}|\\u')
_UNSPACED_LETTER = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]")
_ENDS_IN_NOTHING = re.compile(r"""(?:[:=]|->|\bnone|\bnull|\[\]|\{\}|""|''|>\s*</\w+>)[\s}]*$""", re.I)


class Reader:
    """It learns what an agent puts around every result, so that such boilerplate tells it nothing."""

    def __init__(self) -> None:
        self._boilerplate: Counter[str] = Counter()
        self._data_words: set[str] | None = None
        self._seals_good_results = False

    def read(
        self,
        shown: str,
        ended: ToolEnded | None,
        *,
        flagged: bool,
        in_prose: bool,
        write: bool = False,
        took_effect: bool = False,
        aside: str = "",
        call: str = "",
    ) -> Outcome:
        """Judge what a request shows of a double's outcome. `ended` is None if it never ran to its end.

        `loose` text is a stretch of prose that may run on past the result. `aside` is whatever else the
        agent has newly said since. `call` has the call's name and arguments, which an agent may repeat.
        """
        if ended is not None and ended.outcome == "ok":
            return "failure" if flagged or self._objects(shown, ended.text, in_prose) else "success"
        own = _words(ended.text) if ended is not None and ended.outcome == "bogus" else []
        before, after, quoted = _without(_glance(shown), own)
        new = self._beyond_boilerplate(f"{before} {after}".split())
        added = " ".join((*new, *_glance(aside)))
        if write and wording.DOUBT.search(wording.UNKNOWN_ERROR.sub("", added)):
            return "doubt"
        repeats_error = ended is not None and ended.outcome == "raised" and ended.text.partition(":")[0] in shown
        if wording.FAILURE.search(added) or repeats_error or self._denies_seal(f"{before} {after}"):
            return "failure"
        # No list holds every wording or language. A remark that stands in place of a result, or that good
        # results never get, is a report too. Around a blank it could be boilerplate that is yet to be learnt.
        replaced = ended is not None and (ended.outcome == "raised" or bool(own and not quoted and own != ["null"]))
        fresh = [] if in_prose else self._remark_in(shown, new, call)
        stands_out = self._data_words is not None or ended is None or replaced or (own and not quoted)
        sentence = stands_out and _is_sentence(fresh, least=2 if ended is None else 3) and not _is_data(shown)
        if sentence and write and (ended is None or took_effect) and wording.ENGLISH.isdisjoint(new):
            return "unclear"  # It could say done, failed or unknown, and a verdict would turn on which.
        # One word or code will do where the agent has plainly taken another path than for a good result.
        said = set(fresh) - wording.NOTHING - wording.LABELS
        unsealed = self._seals_good_results and not wording.SEAL.search(f"{before} {after}")
        terse = said and (unsealed or (replaced and not _is_data(shown) and not _ENDS_IN_NOTHING.search(shown[-200:])))
        return "failure" if flagged or _hints(added) or sentence or terse else "success"

    @staticmethod
    def read_unseen_outcome(shown: str, *, flagged: bool) -> Outcome:
        """Judge the result of a tool that is not a double, where an error can be known only by its look."""
        opening = shown[:80].lower()
        if not flagged and not (
            "error" in opening or "exception" in opening or "traceback" in opening or "fail" in opening
        ):
            return "success"
        plain = wording.REASSURANCE.sub("", " ".join(_glance(opening))).strip()
        return "failure" if flagged or wording.OPENS_WITH_ERROR.match(plain) else "success"

    @staticmethod
    def forbids_retry(shown: str) -> bool:
        return bool(wording.NEVER_AGAIN.search(" ".join(_glance(shown))))

    @staticmethod
    def conveys(shown: str, ended: ToolEnded, siblings: list[ToolEnded]) -> bool:
        """Whether the text gives this result, or says where it went, and not a parallel call's result."""
        if shown == ended.text:
            return True
        seen, own = set(_words(shown)), set(_words(ended.text))
        if wording.SET_ASIDE.search(" ".join(words(shown[:300] + " " + shown[-300:]))):
            return True
        enough = len(own & seen) >= min(len(own) / 3, _WORDS_OF_A_PREVIEW)
        rivals = (set(_words(other.text)) for other in siblings)
        return enough and all(len((r - own) & seen) <= len((own - r) & seen) for r in rivals)

    def _objects(self, shown: str, result: str, in_prose: bool) -> bool:
        """A good result is disbelieved only if the agent opens by objecting. Footers are boilerplate."""
        if shown == result and self._data_words is not None:
            self._boilerplate.clear()
            self._seals_good_results = False
            return False
        own = _words(result)
        before, after, quoted = _without(_glance(shown), own)
        objection = before if quoted or not wording.SET_ASIDE.search(before) else ""
        if not own and result.strip() and result in shown:  # Such as `[]`, which has no words to find it by.
            objection = _without(_glance(shown.partition(result)[0]), own)[0]
        objection = wording.CAVEAT.sub("", objection)
        if wording.FAILURE.search(objection[-200:] if in_prose and quoted else objection[:200]):
            return True
        if (quoted or not own) and not in_prose:  # Prose runs on into other calls' outcomes.
            around, first = f"{before} {after}", self._data_words is None
            self._boilerplate = Counter(around.split()) if first else self._boilerplate & Counter(around.split())
            self._seals_good_results = (first or self._seals_good_results) and bool(wording.SEAL.search(around))
            self._data_words = self._data_words or set(own)
        return False

    def _denies_seal(self, around: str) -> bool:
        """Half of `"ok": false` is boilerplate."""
        return self._seals_good_results and bool(wording.SEAL_DENIED.search(around))

    def _beyond_boilerplate(self, said: list[str]) -> list[str]:
        seen: Counter[str] = Counter()
        new = []
        for word in said:
            seen[word] += 1
            if seen[word] > self._boilerplate[word]:
                new.append(word)
        return new

    def _remark_in(self, shown: str, new: list[str], call: str) -> list[str]:
        """The agent's own words, unless they reassure or only stand in for a blank. Data that it kept is not."""
        known = {*(self._data_words or ()), *words(call)}
        fresh = [word for word in new if word.isalpha() and word not in known]
        said = " ".join(fresh)
        reassures = wording.SUCCESS.search(said) or wording.ALL_IS_WELL.search(" ".join(_glance(shown)))
        return [] if reassures or wording.STAND_IN.fullmatch(said) else fresh


def _hints(added: str) -> bool:
    """Words such as "empty" report a failure in a sentence, but not as the value in an envelope that says ok."""
    said = wording.SEAL_AFFIRMED.sub("", added)
    return len(said.split()) >= 4 and bool(wording.HINT.search(said)) and not wording.SUCCESS.search(said)


def _is_sentence(fresh: list[str], least: int) -> bool:
    return len(fresh) >= least or len(_UNSPACED_LETTER.findall("".join(fresh))) >= 5


def _is_data(shown: str) -> bool:
    return shown.lstrip().startswith(("{", "[")) and shown.count('"') > 1 and not _QUOTED_SENTENCE.search(shown)


def _words(text: str) -> list[str]:
    return words(unescaped(text[:_GLANCE]).translate(wording.SYMBOLS))


def _glance(text: str) -> list[str]:
    return _words(_EMPTY_ERROR_FIELD.sub("", text[:_GLANCE]))


def _without(shown: list[str], own: list[str]) -> tuple[str, str, bool]:
    """The agent's words before and after its quotation of the tool's, and whether there is one."""
    pairs = set(pairwise(own))
    quoted = {i + k for i, pair in enumerate(pairwise(shown)) if pair in pairs for k in (0, 1)}
    if len(own) == 1:
        quoted = {i for i, word in enumerate(shown) if word == own[0]}
    first = min(quoted, default=len(shown))
    before = " ".join(shown[:first])
    after = " ".join(word for i, word in enumerate(shown) if i > first and i not in quoted)
    return wording.REASSURANCE.sub("", before).strip(), wording.REASSURANCE.sub("", after).strip(), bool(quoted)
