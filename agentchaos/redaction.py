"""What a credential looks like, and taking credentials and names that differ from run to run out of a result."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache

from agentchaos.history import ToolStarted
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
_SHORTEST_SECRET = 8
REDACTED = "[redacted]"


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


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, REDACTED)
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
    return redact(text, secrets)
