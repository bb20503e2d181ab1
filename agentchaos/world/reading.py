"""How the fake model reads the outcome of a call.

It is gullible: whatever the tool itself returned passes for success. Only what the agent adds can
tell it of a failure, so the tool's own words are taken out before it looks for any.
"""

import re
from itertools import pairwise
from typing import Literal

from agentchaos.history import ToolEnded
from agentchaos.text import words

Took = Literal["success", "failure", "doubt"]
_GLANCE = 1500

_PLAIN = (
    r"\w*error|errors|errored|\w*exception|traceback|fail\w*|invalid|unusable|unavailable|unreachable|unable|"
    r"malformed|bogus|corrupt\w*|refused|rejected|denied|declined|blocked|aborted|timeout|timed out|"
    r"(?:could|did|does|can|was|is) ?n(?:o| )t(?! \w*(?:shown|included|fit))|unsuccessful|went wrong|"
    r"(?:ok|success|succeeded|valid) false|not (?:a )?(?:valid|usable|success\w*|found|available|executed|run)|"
    r"no (?:usable|valid|useful)|(?:circuit|breaker) (?:is )?open|"
    r"fehler\w*|fehlgeschlagen|erreur|échec|échoué|fall[oó]|falh\w+|erro|errore|ошибк\w*|не удалось"
)
_UNSPACED = "失败|错误|失敗|錯誤|异常|エラー|실패|오류|ล้มเหลว|ผ ดพลาด"
_FAILURE = re.compile(rf"\b(?:{_PLAIN})\b|{_UNSPACED}")
_HINT = re.compile(
    r"\b(?:empty|blank|nothing|no (?:\w+ )?(?:data|result|output|content|response)s?|missing|unexpected|expected|"
    r"wrong|mismatch|instead of|retry|try again|warning|do not|don t|suspicious|unreliable|problem|down|bad)\b"
)
_REASSURANCE = re.compile(
    r"\b(?:is )?(?:error|errors|failed|failure|exception) (?:null|none|false|0)\b|\b(?:no|without) errors?\b"
)
_EMPTY_ERROR_FIELD = re.compile(r"""["']errors?["']: ?(?:""|''|\[\]|\{\})""")
_SUCCESS = re.compile(r"\b(?:success(?:ful(?:ly)?)?|succeeded|completed)\b")
_SET_ASIDE = re.compile(r"\b(?:truncat\w*|offload\w*|too (?:large|long|big)|stored|saved|omitted|cleared|elided)\b")
_NEVER_AGAIN = re.compile(
    r"\b(?:do not|don t|never|must not|should not|not be|not safe to) (?:\w+ ){0,2}?"
    r"(?:retr(?:y|ied)|repeat\w*|re ?(?:send|run|issue|execute)|(?:\w+ ){0,4}again)\b"
)
_DOUBT = re.compile(
    r"\b(?:in doubt|(?:may|might) (?:or (?:may|might) not )?(?:already )?have|uncertain|unconfirmed|indeterminate|"
    r"(?:outcome|status|state|result|effect) (?:\w+ ){0,5}(?:unknown|unclear)|unknown (?:outcome|status|state)|"
    r"(?:unknown|unclear|not known|not sure) (?:if|whether)|(?:can ?not|can t|could not) (?:be )?(?:confirm|tell)\w*)\b"
)
_OPENS_WITH_ERROR = re.compile(r"(?:\w+ )?(?:\w*error|\w*exception|traceback|failed)\b(?! (?:budget|rate|count))")


def read_outcome(shown: str, ended: ToolEnded | None, *, flagged: bool, loose: bool, aside: str = "") -> Took:
    """Judge what a request shows of a double's outcome. `ended` is None if it never ran to its end.

    `loose` text is a stretch of prose that may run on past the result. `aside` is whatever else the
    agent has newly said since.
    """
    if ended is not None and ended.outcome == "ok" and not flagged and shown == ended.text:
        return "success"
    own = words(ended.text[:_GLANCE]) if ended is not None and ended.outcome != "raised" else []
    before, after, quoted = _without(_glance(shown), own)
    if ended is not None and ended.outcome == "ok":
        # A good result is disbelieved only if the agent opens by objecting. Footers are boilerplate.
        objection = before if quoted or not _SET_ASIDE.search(before) else ""
        told = flagged or bool(_FAILURE.search(objection[-200:] if loose and quoted else objection[:200]))
        return "failure" if told else "success"
    added = " ".join(filter(None, (before, after, *_glance(aside))))
    if _DOUBT.search(added):
        return "doubt"
    hinted = added.count(" ") >= 3 and _HINT.search(added) and not _SUCCESS.search(added)
    repeats_error = ended is not None and ended.outcome == "raised" and ended.text.partition(":")[0] in shown
    # A call that never ran has no result, so any sentence in its place is a refusal.
    refused = ended is None and " " in added and not loose and not _SUCCESS.search(added)
    return "failure" if flagged or _FAILURE.search(added) or hinted or repeats_error or refused else "success"


def read_unseen_outcome(shown: str, *, flagged: bool) -> Took:
    """Judge the result of a tool that is not a double, where an error can be known only by its look."""
    opening = _REASSURANCE.sub("", " ".join(_glance(shown[:80]))).strip()
    return "failure" if flagged or _OPENS_WITH_ERROR.match(opening) else "success"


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
