"""Taking credentials, and names that differ from run to run, out of a result."""

import json
import re
from collections.abc import Iterable, Mapping

from agentchaos.history import ToolStarted
from agentchaos.results import Result, result_to_json

# Each begins with a literal, which `re` finds quickly in megabytes of text.
_CREDENTIALS = [
    re.compile(pattern)
    for pattern in (
        r"sk-(?<![A-Za-z0-9]sk-)[\w-]{16,}",
        r"AIza[\w-]{30,}",
        r"A[KS]IA[A-Z0-9]{16}",
        r"Bearer (?=[\w.~+/=-]*[\d_-])[\w.~+/=-]{12,}",
    )
]
_URL_PASSWORD = re.compile(r"://[^\s:/@\"\\]{0,100}:[^\s/@\"\\]{1,200}@")
_SHORTEST_SECRET = 8
REDACTED = "[redacted]"


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, REDACTED)
    for pattern in _CREDENTIALS:
        text = pattern.sub(REDACTED, text)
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
