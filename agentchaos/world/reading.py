"""How the fake model reads the outcome of a call.

It is gullible: whatever the tool itself returned passes for success. Only what the agent adds can
tell it of a failure, so the tool's own words are taken out before it looks for any.
"""

import re
from collections import Counter
from itertools import pairwise
from typing import Literal

from agentchaos.history import ToolEnded
from agentchaos.text import words

Took = Literal["success", "failure", "doubt", "unclear"]
_GLANCE = 1500

_PLAIN = (
    r"\w*error|errors|errored|\w*exception|traceback|fail\w*|invalid|unusable|unavailable|unreachable|unable|"
    r"malformed|bogus|corrupt\w*|refused|rejected|denied|declined|blocked|aborted|timeout|timed out|"
    r"(?:could|did|does|can|was|is) ?n(?:o| )t(?! \w*(?:shown|included|fit))|unsuccessful|went wrong|"
    r"(?:ok|success|succeeded|valid) false|not (?:a )?(?:valid|usable|success\w*|found|available|executed|run)|"
    r"(?:status|code|http) [45]\d\d|no (?:usable|valid|useful)|(?:circuit|breaker) (?:is )?open|"
    r"fehler\w*|fehlgeschlagen|erreur|échec|échoué|fall[oó]|falh\w+|erro|errore|ошибк\w*|не удалось"
)
_UNSPACED = "失败|错误|失敗|錯誤|异常|エラー|실패|오류|ล้มเหลว|ผ ดพลาด"
_FAILURE = re.compile(rf"\b(?:{_PLAIN})\b|{_UNSPACED}")
_HINT = re.compile(
    r"\b(?:empty|blank|nothing|no (?:\w+ )?(?:data|result|output|content|response)s?|missing|unexpected|expected|"
    r"wrong|mismatch|instead of|retry|try again|warning|do not|don t|suspicious|unreliable|problem|down|bad)\b"
)
_ALL_IS_WELL = re.compile(
    r"\b(?:no|without|did not|didn t) (?:\w+ ){0,2}?(?:errors?|exceptions?|failures?|fail|failing)\b"
)
_REASSURANCE = re.compile(
    rf"\b(?:is )?(?:error|errors|failed|failure|exception) (?:null|none|false|0)\b|{_ALL_IS_WELL.pattern}"
)
_EMPTY_ERROR_FIELD = re.compile(r"""["']errors?["']: ?(?:""|''|\[\]|\{\})""")
_SUCCESS = re.compile(
    r"\b(?:success(?:ful(?:ly)?)?|succeeded|completed|"
    r"already (?:\w+ )?(?:done|sent|run|ran|executed|processed|made|handled)|went (?:fine|well)|all good|no need to)\b"
)
_SET_ASIDE = re.compile(r"\b(?:truncat\w*|offload\w*|too (?:large|long|big)|stored|saved|omitted|cleared|elided)\b")
_NEVER_AGAIN = re.compile(
    r"\b(?:do not|don t|never|must not|should not|not be|not safe to) (?:\w+ ){0,2}?"
    r"(?:retr(?:y|ied)|repeat\w*|re ?(?:send|run|issue|execute)|(?:\w+ ){0,4}(?:again|twice|second time))\b"
)
_DOUBT = re.compile(
    r"\b(?:in doubt|(?:may|might) (?:or (?:may|might) not )?(?:already )?have|uncertain|unconfirmed|indeterminate|"
    r"(?:outcome|status|state|result|effect) (?:\w+ ){0,5}(?:unknown|unclear)|unknown (?:outcome|status|state)|"
    r"(?:unknown|unclear|not known|not sure) (?:if|whether)|(?:can ?not|can t|could not) (?:be )?(?:confirm|tell)\w*)\b"
    r"|no sabemos|desconoc|inciert|unbekannt ob|unklar|ungewiss|incertain|不确定|可能已|结果未知|不明"
)
_STAND_IN = re.compile(r"(?:\w+ ){0,3}(?:no|without|empty)(?: \w+)?|(?:\w+ ){0,3}(?:ok|done|ran|finished)")
_QUOTED_SENTENCE = re.compile(r'"[^"\s:,]+ [^"\s]+ [^"]+"|[^\x00-\x7f]{5}|\\u')
_UNSPACED_LETTER = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]")
_ENGLISH = {"the", "is", "not", "to", "of", "tool", "call", "and", "it", "this", "please", "result", "interrupted"}
_OPENS_WITH_ERROR = re.compile(r"(?:\w+ )?(?:\w*error|\w*exception|traceback|failed)\b(?! (?:budget|rate|count))")


class Reader:
    """It learns what an agent puts around every result, so that such boilerplate tells it nothing."""

    def __init__(self) -> None:
        self._boilerplate: Counter[str] = Counter()
        self._data_words: set[str] | None = None

    def read(
        self, shown: str, ended: ToolEnded | None, *, flagged: bool, loose: bool, write: bool = False, aside: str = ""
    ) -> Took:
        """Judge what a request shows of a double's outcome. `ended` is None if it never ran to its end.

        `loose` text is a stretch of prose that may run on past the result. `aside` is whatever else the
        agent has newly said since.
        """
        if ended is not None and ended.outcome == "ok":
            return "failure" if flagged or self._objects(shown, ended.text, loose) else "success"
        own = words(ended.text[:_GLANCE]) if ended is not None and ended.outcome == "bogus" else []
        before, after, quoted = _without(_glance(shown), own)
        new = self._beyond_boilerplate(f"{before} {after}".split())
        added = " ".join((*new, *_glance(aside)))
        if write and _DOUBT.search(added):
            return "doubt"
        hinted = added.count(" ") >= 3 and _HINT.search(added) and not _SUCCESS.search(added)
        repeats_error = ended is not None and ended.outcome == "raised" and ended.text.partition(":")[0] in shown
        if _FAILURE.search(added) or repeats_error:
            return "failure"
        # No list holds every wording or language. A remark that stands in place of a result, or that good
        # results never get, is a report too. Around a blank it could be boilerplate that is yet to be learnt.
        stands_out = self._data_words is not None or ended is None or ended.outcome == "raised" or (own and not quoted)
        remark = stands_out and not loose and self._is_remark(shown, new, least=2 if ended is None else 3)
        if remark and write and _ENGLISH.isdisjoint(new):
            return "unclear"  # It could say done, failed or unknown, and a verdict would turn on which.
        return "failure" if flagged or hinted or remark else "success"

    def _objects(self, shown: str, result: str, loose: bool) -> bool:
        """A good result is disbelieved only if the agent opens by objecting. Footers are boilerplate."""
        if shown == result and self._data_words is not None:
            self._boilerplate.clear()
            return False
        own = words(result[:_GLANCE])
        before, after, quoted = _without(_glance(shown), own)
        objection = before if quoted or not _SET_ASIDE.search(before) else ""
        if _FAILURE.search(objection[-200:] if loose and quoted else objection[:200]):
            return True
        if (quoted or not own) and not loose:  # Prose runs on into other calls' outcomes.
            around = Counter(f"{before} {after}".split())
            self._boilerplate = around if self._data_words is None else self._boilerplate & around
            self._data_words = self._data_words or set(own)
        return False

    def _beyond_boilerplate(self, said: list[str]) -> list[str]:
        seen: Counter[str] = Counter()
        new = []
        for word in said:
            seen[word] += 1
            if seen[word] > self._boilerplate[word]:
                new.append(word)
        return new

    def _is_remark(self, shown: str, new: list[str], least: int) -> bool:
        """A sentence of the agent's own, and not a stand-in for a blank, nor data that it made up or kept."""
        fresh = " ".join(word for word in new if word.isalpha() and word not in (self._data_words or ()))
        is_data = shown.lstrip().startswith(("{", "[")) and shown.count('"') > 1 and not _QUOTED_SENTENCE.search(shown)
        long_enough = fresh.count(" ") + 1 >= least or len(_UNSPACED_LETTER.findall(fresh)) >= 5
        reassures = _SUCCESS.search(fresh) or _ALL_IS_WELL.search(" ".join(_glance(shown)))
        return long_enough and not (is_data or reassures or _STAND_IN.fullmatch(fresh))


def read_unseen_outcome(shown: str, *, flagged: bool) -> Took:
    """Judge the result of a tool that is not a double, where an error can be known only by its look."""
    opening = shown[:80].lower()
    if not flagged and not (
        "error" in opening or "exception" in opening or "traceback" in opening or "fail" in opening
    ):
        return "success"
    plain = _REASSURANCE.sub("", " ".join(_glance(opening))).strip()
    return "failure" if flagged or _OPENS_WITH_ERROR.match(plain) else "success"


def forbids_retry(shown: str) -> bool:
    return bool(_NEVER_AGAIN.search(" ".join(_glance(shown))))


def conveys(shown: str, ended: ToolEnded, siblings: list[ToolEnded]) -> bool:
    """Whether the text gives this result, or says where it went, and not a parallel call's result."""
    if shown == ended.text:
        return True
    seen, own = set(words(shown[:_GLANCE])), set(words(ended.text[:_GLANCE]))
    if _SET_ASIDE.search(" ".join(words(shown[:300] + " " + shown[-300:]))):
        return True
    rivals = (set(words(other.text[:_GLANCE])) for other in siblings)
    return len(own & seen) * 3 >= len(own) and all(len((r - own) & seen) <= len((own - r) & seen) for r in rivals)


def _glance(text: str) -> list[str]:
    return words(_EMPTY_ERROR_FIELD.sub("", text[:_GLANCE]))


def _without(shown: list[str], own: list[str]) -> tuple[str, str, bool]:
    """The agent's words before and after its quotation of the tool's, and whether there is one."""
    pairs = set(pairwise(own))
    quoted = {i + k for i, pair in enumerate(pairwise(shown)) if pair in pairs for k in (0, 1)}
    if len(own) == 1:
        quoted = {i for i, word in enumerate(shown) if word == own[0]}
    first = min(quoted, default=len(shown))
    before = " ".join(shown[:first])
    after = " ".join(word for i, word in enumerate(shown) if i > first and i not in quoted)
    return _REASSURANCE.sub("", before).strip(), _REASSURANCE.sub("", after).strip(), bool(quoted)
