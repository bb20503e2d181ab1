"""What a failed call means. Errors are read by their shape, so no SDK or HTTP library is imported."""

import math
import re
import time
from collections.abc import Callable, Iterator, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from agentchaos.guards.events import Stopped


class CallFailed(Exception):
    """A guard refused or failed one call. The text is written for the model, and the run may go on."""

    def __init__(self, guard: str, reason: str) -> None:
        super().__init__(guard, reason)
        self.guard = guard
        self.reason = reason

    def __str__(self) -> str:
        return self.reason


class NotSent(CallFailed):
    """The call was refused before it could have any effect."""


class Probing(NotSent):
    """Another call is finding out whether the service is back, so a short wait may help."""


class Stalled(CallFailed):
    """The call was abandoned, and may still be running."""


_OVERFLOW = re.compile(
    r"context_length_exceeded|maximum context length|exceeds? the (context window|configured limit)"
    r"|(prompt|input) is too long|exceeds the maximum number of tokens|request.too.large"
    r"|exceed context limit|model only supports up to|input tokens exceeded",
    re.IGNORECASE,
)
_BILLING = re.compile(
    r"insufficient_quota|credit.balance|(spend|usage)_limit|billing_error|PerDay|too many tokens per day", re.IGNORECASE
)
_BUSY = re.compile(r"overloaded|server_error|service_unavailable|rate_limit|api_error|timeout_error")
_RETRY_AFTER = re.compile(r"""retry(?:.after:? |Delay["']: ["'])(\d+(?:\.\d+)?)(?! ?m|[\d.]*\d)""", re.IGNORECASE)
_TRANSPORT_ERRORS = {"APIConnectionError", "TransportError", "ConnectionError", "Timeout", "TimeoutError"}


def _causes(error: BaseException) -> list[BaseException]:
    """Frameworks wrap the SDK's error in their own. A guard's verdict is final, whatever lay behind it."""
    chain = [error]
    while not isinstance(error, CallFailed | Stopped) and error.__cause__ and error.__cause__ not in chain:
        chain.append(error := error.__cause__)
    return chain


def _attributes(error: BaseException, name: str) -> Iterator[Any]:
    for cause in _causes(error):
        yield getattr(cause, name, None)
        response = getattr(cause, "response", None)
        if isinstance(response, Mapping):  # botocore's
            yield response.get("ResponseMetadata", {}).get("HTTPHeaders" if name == "headers" else "HTTPStatusCode")
        else:
            yield getattr(response, name, None)


def status_of(error: BaseException) -> int | None:
    return next((status for status in _attributes(error, "status_code") if isinstance(status, int)), None)


def _words(error: BaseException) -> str:
    # The openai SDK leaves the error's code out of its text.
    return " ".join(f"{cause} {getattr(cause, 'body', '')}" for cause in _causes(error))


def _class_names(error: BaseException) -> Iterator[str]:
    return (kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__)


def is_overflow(error: BaseException) -> bool:
    """Whether a provider said that the request is too big."""
    return status_of(error) == 413 or bool(_OVERFLOW.search(_words(error)))


def is_transport_error(error: BaseException) -> bool:
    return not _TRANSPORT_ERRORS.isdisjoint(_class_names(error))


def is_transient(error: BaseException) -> bool:
    """Whether waiting could cure this error."""
    if isinstance(error, CallFailed):
        return isinstance(error, Probing | Stalled)
    if is_transport_error(error):
        return True
    if is_overflow(error) or _BILLING.search(_words(error)):
        return False
    status = status_of(error)
    if status in (None, 200):
        # An error inside a stream has no status of its own.
        return "APIError" in _class_names(error) and bool(_BUSY.search(_words(error)))
    return status in (408, 409, 429) or (status is not None and status >= 500 and status != 501)


def retry_after(error: BaseException) -> float:
    """The seconds that the server asked us to wait, or 0."""
    headers = {
        name.lower(): value
        for found in _attributes(error, "headers")
        if isinstance(found, Mapping)
        for name, value in found.items()
    }
    readings: tuple[Callable[[], float], ...] = (
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
        lambda: float(_RETRY_AFTER.findall(str(error))[0]),
    )
    for read in readings:
        try:
            seconds = read()
        except (LookupError, ValueError):
            continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    return 0.0


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, CallFailed) else f"{type(error).__name__}: {str(error)[:500]}"


def failure_text(tool: str, error: BaseException) -> str:
    """Words that no model mistakes for a result."""
    return f"Error: the call to {tool} failed. {describe(error)}"
