"""The fault that reproduces what went wrong with a model request."""

import re
from typing import Any

from agentchaos.traces.conventions import TracedRequest

_STATUS = r"(?:code|status|http|error)\W{1,4}"
_WRONG_KEY = rf"{_STATUS}40[13]\b|authenticat|unauthori|permission.?denied|api.?key"
_FILTERED = r"content.?(filter|policy|management)"
# The first match wins, since the text of a 400 may mention a server or a connection.
_ERRORS = {
    r"\b429\b.*per.?minute": "rate-limit",
    r"quota|billing|credit balance": "quota",
    r"context.?(length|window)|too long": "small-window",
    _FILTERED: "refusal",
    r"\b429\b|rate.?limit": "rate-limit",
    rf"{_STATUS}4(?!08|09)\d\d\b|bad.?request|invalid.?request|not.?found|unprocessable|{_WRONG_KEY}": "bad-key",
    r"\b5(03|29)\b|overloaded|unavailable": "overloaded",
    r"time.?out|timed out": "hang",
    r"connect": "dead",
    r"\b5\d\d\b|server": "server-error",
}
_ENDINGS = {
    "length": "cut",
    "max_tokens": "cut",
    "max_output_tokens": "cut",
    "content_filter": "refusal",
    "refusal": "refusal",
}


def mishap_of(request: TracedRequest, notes: list[str]) -> dict[str, Any] | None:
    span, reply = request.span, request.reply
    if span.error:
        return {"fault": _fault_for(f"{span.error} status {span.text('http.response.status_code')}".lower(), notes)}
    ending = next((fault for reason, fault in _ENDINGS.items() if reason in request.finish_reasons), None)
    if ending == "cut":
        return {"fault": "cut", "where": "arguments" if reply and reply.calls else "text", "how": "length"}
    if ending or (reply and not reply.text and not reply.calls):
        return {"fault": ending or "empty-reply"}
    return None


def _fault_for(error: str, notes: list[str]) -> str:
    fault = next((fault for pattern, fault in _ERRORS.items() if re.search(pattern, error[:2000])), None)
    if fault is None:
        notes.append("A model request failed with an error of no known kind, which is played as `server-error`.")
    elif fault == "bad-key" and not re.search(_WRONG_KEY, error):
        notes.append(
            "The provider refused a request as invalid. It is played as `bad-key`, which no retry cures either."
        )
    elif fault == "refusal":
        notes.append(
            "A content filter refused a request. `refusal` plays that as a filtered reply, and not as an error."
        )
    return fault or "server-error"
