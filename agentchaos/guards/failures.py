"""What a failed call means. Errors are read by their shape, so no SDK or HTTP library is imported."""

import errno
import math
import re
import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from types import SimpleNamespace
from typing import Any

from agentchaos.guards.events import Stopped
from agentchaos.guards.frameworks import is_control_flow

IN_DOUBT = "Its outcome is unknown: it may have taken effect. Do not retry; a person must check."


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


class NoEffect(NotSent):
    """For a write to raise when it says no and has changed nothing, so that the call may be made again."""

    def __init__(self, reason: str) -> None:
        super().__init__("tool", reason)
        self.args = (reason,)


class Probing(NotSent):
    """Another call is finding out whether the service is back, so a short wait may help."""


class ErrorResult(CallFailed):
    """The tool answered, and what it returned is an error."""


class Stalled(CallFailed):
    """The call was abandoned, and may still be running."""


class Doubted(str):
    """A result that looks like a failure and may be true, as the model is to read it: whole, below a caution."""

    complaint: str
    """The words of an error in the result, if it holds any."""

    def __new__(cls, text: str, complaint: str = "") -> "Doubted":
        doubted = super().__new__(cls, text)
        doubted.complaint = complaint
        return doubted


_OVERFLOW = re.compile(
    r"context_length_exceeded|maximum (context|input) (length|limit)|(prompt|input) (is )?too long"
    r"|(exceeds?|longer than) (the )?(model.s )?(available )?(context (window|size|limit|length)|configured limit)"
    r"|exceeds the maximum number of tokens|request.too.large|model only supports up to|input tokens exceeded"
    r"|current length is \d+ while limit is|tokens \+ .max_new_tokens. must be",
    re.IGNORECASE,
)
_BILLING = re.compile(
    r"insufficient_quota|credit.balance|(spend|usage)_limit|api usage limits|billing_error|PerDay"
    r"|too many tokens per day",
    re.IGNORECASE,
)
_BUSY = re.compile(r"overloaded|server_error|service_unavailable|rate_limit|api_error|timeout_error")
# Libraries name their error classes and codes in the same few words.
_BROKEN_LINK = re.compile(
    r"time.?out|timedout|deadline|connect(?!or(?!error))|transport|network|protocolerror"
    r"|incomplete.?read|chunkedencoding|payloaderror|ssleof|streamingerror|modelstreamerror",
    re.IGNORECASE,
)
_THROTTLED = re.compile(r"throttl|rate.?limit|too.?many.?requests|throughput|slow.?down|requestlimit", re.IGNORECASE)
_OUTAGE = re.compile(
    r"unavailable|overload|internal.?server|bad.?gateway|temporar|transient|busy|deadlock", re.IGNORECASE
)
_BEFORE_SENDING = re.compile(
    r"ConnectionRefusedError|gaierror|Connect(Error|Timeout(Error)?)|PoolTimeout"
    r"|(New|Endpoint)ConnectionError|ClientConnectorError"
)
_NETWORK_ERRNOS = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTDOWN, errno.EHOSTUNREACH)
# Connection, rollback, resources, a lock, shutdown.
_PASSING_SQL_STATES = ("08", "40", "53", "55P03", "57")
_RETRY_AFTER = re.compile(r"""retry(?:.after:? |Delay["']: ["'])(\d+(?:\.\d+)?)(?! ?m|[\d.]*\d)""", re.IGNORECASE)


def _wrapped(error: BaseException) -> BaseException | None:
    """A context that the error does not hold is only an earlier failure, which says nothing of this one."""
    if isinstance(error, CallFailed | Stopped):
        return None  # A guard's verdict is final, whatever lay behind it.
    if isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        return error.exceptions[0]
    return error.__cause__ or next((held for held in error.args if isinstance(held, BaseException)), None)


def _causes(error: BaseException) -> list[BaseException]:
    """Frameworks wrap the SDK's error in their own, and the SDK wraps the socket's."""
    chain = [error]
    while (inner := _wrapped(chain[-1])) is not None and inner not in chain:
        chain.append(inner)
    return chain


def _attributes(error: BaseException, *names: str) -> Iterator[Any]:
    for cause in _causes(error):
        yield from _own_attributes(cause, names)


def _own_attributes(cause: BaseException, names: Sequence[str]) -> Iterator[Any]:
    response = getattr(cause, "response", None)
    if isinstance(response, Mapping):  # botocore's
        metadata, details = response.get("ResponseMetadata"), response.get("Error")
        response = SimpleNamespace(
            status_code=metadata and metadata.get("HTTPStatusCode"),
            headers=metadata and metadata.get("HTTPHeaders"),
            code=details and details.get("Code"),
        )
    # aiohttp warns whoever reads its `code`, which is another name for its `status`.
    wanted = [name for name in names if name != "code" or not hasattr(cause, "request_info")]
    yield from (getattr(holder, name, None) for name in wanted for holder in (cause, response))


def status_of(error: BaseException) -> int | None:
    """The HTTP status. An error inside a stream came with a 200, but may carry a status as its code."""
    harmless = None
    for cause in _causes(error):
        for found in _own_attributes(cause, ("status_code", "status", "code")):
            if isinstance(found, int | str) and re.fullmatch(r"[2-5]\d\d", str(found)):
                if int(found) >= 400:
                    return int(found)
                harmless = int(found)
        if _BROKEN_LINK.search(type(cause).__name__):
            break  # Below a broken connection, a status is the HTTP parser's own and not the server's.
    return harmless


def _headers(error: BaseException) -> dict[str, Any]:
    found = (headers for headers in _attributes(error, "headers") if hasattr(headers, "items"))
    return {name.lower(): value for headers in found for name, value in headers.items()}


def _words(error: BaseException) -> str:
    # The openai SDK leaves the error's code out of its text.
    return " ".join(f"{cause} {getattr(cause, 'body', '')}" for cause in _causes(error))


def _class_names(error: BaseException) -> list[str]:
    return [kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__]


def _labels(error: BaseException) -> str:
    """What the library calls this error. Its message is left out, since that may quote anything."""
    names = _class_names(error)
    codes = [code for code in _attributes(error, "status", "sqlite_errorname", "code") if isinstance(code, str)]
    if "RpcError" in names:  # gRPC's code is a method.
        codes += [str(code()) for code in _attributes(error, "code") if callable(code)]
    return " ".join([*names, *codes])


def is_overflow(error: BaseException) -> bool:
    """Whether a provider said that the request is too big."""
    return status_of(error) == 413 or bool(_OVERFLOW.search(_words(error)))


def is_billing(error: BaseException) -> bool:
    return status_of(error) == 402 or bool(_BILLING.search(_words(error)))


def is_throttled(error: BaseException) -> bool:
    return status_of(error) == 429 or bool(_THROTTLED.search(_labels(error)))


def is_transport_error(error: BaseException) -> bool:
    """Whether the connection failed, so that no whole answer came."""
    if (status_of(error) or 0) >= 400:
        return False
    return bool(_BROKEN_LINK.search(_labels(error))) or any(
        isinstance(cause, socket.gaierror) or (isinstance(cause, OSError) and cause.errno in _NETWORK_ERRNOS)
        for cause in _causes(error)
    )


def is_transient(error: BaseException) -> bool:
    """Whether waiting could cure this error. A protocol's own code decides, and failing that the error's name."""
    if isinstance(error, CallFailed):
        return isinstance(error, Probing | Stalled)
    if is_control_flow(error) or _headers(error).get("x-should-retry") == "false":
        return False
    for code in _attributes(error, "smtp_code"):
        if isinstance(code, int):
            return code < 500
    for state in _attributes(error, "sqlstate", "pgcode"):
        if isinstance(state, str):
            return state.startswith(_PASSING_SQL_STATES)
    if is_transport_error(error):
        return True
    if is_overflow(error) or is_billing(error):
        return False
    if is_throttled(error):
        return True
    if (status := status_of(error) or 0) >= 400:
        return status in (408, 409) or (status >= 500 and status != 501)
    names = _class_names(error)
    if "APIError" in names and _BUSY.search(_words(error)):
        return True
    # A database driver raises this with no code when it loses its server. SQLite raises it for bad SQL too.
    lost_database = "OperationalError" in names and not any(_attributes(error, "sqlite_errorname"))
    return lost_database or bool(_OUTAGE.search(_labels(error)))


def nothing_was_sent(error: BaseException) -> bool:
    """Whether the error proves that the call had no effect. One that is not known here proves nothing."""
    if isinstance(error, CallFailed):
        return isinstance(error, NotSent)
    return is_throttled(error) or any(map(_BEFORE_SENDING.fullmatch, _class_names(error)))


def is_of_a_read(error: BaseException) -> bool:
    """Whether the request that failed was an HTTP read."""
    with suppress(RuntimeError):  # httpx raises this for an error that has no request.
        requests = _attributes(error, "request", "request_info")
        return any(getattr(request, "method", None) in ("GET", "HEAD") for request in requests)
    return False


def tells_of_outage(text: str) -> bool:
    """Whether an error that a tool returned as text speaks of a service that was reached and gave no answer."""
    text = re.sub(r"connection ?refused", "", text, flags=re.IGNORECASE)
    return bool(_OUTAGE.search(text) or re.search(r"timed? ?out|connection|\b50[0234]\b", text, re.IGNORECASE))


def retry_after(error: BaseException) -> float:
    """The seconds that the server asked us to wait, or 0."""
    headers = _headers(error)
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
    text = f"Error: the call to {tool} failed. {describe(error)}"
    # The journal leaves this note on an error, and Retry may since have wrapped it.
    doubtful = any(IN_DOUBT in getattr(link, "__notes__", ()) for link in (error, error.__cause__))
    return f"{text} {IN_DOUBT}" if doubtful and IN_DOUBT not in text else text
