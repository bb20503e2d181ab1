"""What a credential looks like, and taking credentials and names that differ from run to run out of a result."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import takewhile
from operator import eq
from urllib.parse import quote

from agentchaos.history import Blocked, ModelRequest, ToolStarted
from agentchaos.results import Result, result_to_json

# How each begins, and the rest. None may match a quote or half of an escape, since whole JSON texts are searched.
_CREDENTIALS = {
    "sk-": r"[\w-]{16,}",
    "AIza": r"[\w-]{30,}",
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}"),
    "Bearer ": r"(?=[\w.~+/=-]*[\d_-])[\w.~+/=-]{12,}",
    "Basic ": r"(?=[A-Za-z]*[\d=+/])[A-Za-z0-9+/=]{12,}",
    "eyJ": r"[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    "-----BEGIN ": r"""[A-Z ]{0,20}PRIVATE KEY-----(?:[^-"\\]|\\+[nr/])*+(?:-----END [A-Z ]{0,30}-----)?""",
    "xox": r"[a-z]-[\w.-]{10,}",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "whsec_", "SG."), r"[\w.-]{10,}"),
    **dict.fromkeys(("sk_live_", "sk_test_", "rk_live_", "rk_test_"), r"[\w.-]{10,}"),
    # Tools are named like this too, as in `hf_hub_download`.
    **dict.fromkeys(("hf_", "npm_"), r"[A-Za-z0-9]{20,}"),
}
_UNMISTAKABLE = ("AIza", "AKIA", "ASIA", "Bearer ", "-----BEGIN ")
"""Taken out even in the middle of a word."""
_SECRET_NAME = re.compile(
    r"pass(word|wd|phrase)|secret|apikey|authorization|credential|cookie|(private|access|signing)key"
    r"|(?<!page)(?<!next)token$|^(pwd|pass|pin|otp|cvv|cvc|auth|sig|signature)$"
)
_DOUBTFUL_NAME = re.compile(r"key|token|passw|auth|signature", re.I)
_URL_PASSWORD = re.compile(r"://[^\s:/@\"\\]{0,100}:[^\s/@\"\\]{1,200}@")
SHORTEST_SECRET = 8
REDACTED = "[redacted]"
# A result's own words, which must stay readable, and where the agent's data begins.
_OUR_FIELDS = {"scenario", "mode", "verdict", "kind", "move", "purpose", "outcome", "cause", "took_as", "harm", "check"}
_OUR_FIELDS |= {"checks", "containment", "wire", "problem", "fault"}
_FREE_FIELDS = {"arguments", "data"}


class Doubtful(str):
    """A value that may be a secret or a mere setting. It is kept where the run shows it to be a name."""


def names_a_secret(name: str) -> bool:
    """Whether a value under this name is a credential."""
    return bool(_SECRET_NAME.search(re.sub(r"[\W_]", "", name.lower())))


def may_name_a_secret(name: str) -> bool:
    """For where a value can be left out at little cost."""
    return names_a_secret(name) or bool(_DOUBTFUL_NAME.search(name))


@cache
def _pattern(start: str) -> re.Pattern[str]:
    """It opens with a literal, which `re` finds quickly in megabytes of text, and only then looks behind."""
    literal = re.escape(start)
    starts_a_word = rf"(?:(?<![A-Za-z0-9]{literal})|(?<=\\[nrt]{literal}))" if start not in _UNMISTAKABLE else ""
    not_an_escape = rf"(?<!\\{literal})" if start[0] in "bfnrtu" else ""
    return re.compile(literal + starts_a_word + not_an_escape + _CREDENTIALS[start])


@cache
def _forms(secret: str) -> set[str]:
    """As it is, and as `repr`, JSON and a URL would write it."""
    return {secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")}


def _forms_in(text: str, secrets: Iterable[str]) -> list[str]:
    """The longest first, since one may hold another."""
    usable = (each for each in secrets if len(each) >= SHORTEST_SECRET or isinstance(each, Doubtful))
    forms = {form for secret in usable for form in _forms(secret) if form[:SHORTEST_SECRET] in text}
    return sorted(forms, key=lambda form: (-len(form), form))


def _without(text: str, secret: str) -> str:
    """Its start too, where a text was cut short in the middle of it."""
    start, (kept, *pieces) = secret[:SHORTEST_SECRET], text.replace(secret, REDACTED).split(secret[:SHORTEST_SECRET])
    for piece in pieces:
        rest = piece[sum(takewhile(bool, map(eq, piece, secret[SHORTEST_SECRET:]))) :]
        kept += REDACTED + rest if not rest or rest.startswith(("…", "...")) else start + piece
    return kept


def redact(text: str, secrets: Iterable[str]) -> str:
    for form in _forms_in(text, secrets):
        text = _without(text, form)
    for start in _CREDENTIALS:
        if start in text:
            text = _pattern(start).sub(REDACTED, text)
    return _URL_PASSWORD.sub(f"://{REDACTED}@", text)


def publishable(result: Result, secrets: Iterable[str], renames: Mapping[str, str] = {}) -> str:
    """The result as JSON that is safe to share, and the same on every run."""
    aliases: dict[str, str] = {}
    for started in result.history.of(ToolStarted):
        if started.key is not None:
            started.key = aliases.setdefault(started.key, f"key-{len(aliases) + 1}")
    text = result_to_json(result)
    for name, stand_in in renames.items():
        text = text.replace(json.dumps(name, ensure_ascii=False)[1:-1], stand_in)
    # Searching the whole is quick, and nearly always finds nothing.
    if present := [each for each in secrets if _may_be_in(text, each)]:
        names = _names_in(result)
        hidden = [each for each in present if not (isinstance(each, Doubtful) and each in names)]
        text = json.dumps(_scrub(json.loads(text), hidden), ensure_ascii=False) if hidden else text
    return redact(text, ())


def _may_be_in(text: str, secret: str) -> bool:
    starts = {form[:SHORTEST_SECRET] for form in _forms(secret)}
    return any(json.dumps(start, ensure_ascii=False)[1:-1] in text for start in starts)


def _names_in(result: Result) -> str:
    history = result.history
    models = {request.model for request in history.of(ModelRequest)}
    tools = {started.tool for started in history.of(ToolStarted)}
    return repr((result.definition, models, tools, {blocked.address for blocked in history.of(Blocked)}))


def _scrub(data: object, secrets: list[str], free: bool = False) -> object:
    """Text by text, so that a secret which is a number or one of our words cannot break the JSON."""
    if isinstance(data, str):
        return redact(data, secrets)
    if isinstance(data, list):
        return [_scrub(item, secrets, free) for item in data]
    if not isinstance(data, dict):
        return REDACTED if free and str(data) in secrets else data
    if free:
        return {redact(key, secrets): _scrub(item, secrets, free) for key, item in data.items()}
    return {
        key: item if key in _OUR_FIELDS else _scrub(item, secrets, key in _FREE_FIELDS) for key, item in data.items()
    }
