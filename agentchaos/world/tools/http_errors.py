"""What a tool's error looks like over HTTP."""

import math
import re
from typing import NamedTuple


class HttpFailure(NamedTuple):
    service_status: int | None
    """From a service that the user's tool calls. None if the connection fails instead."""
    endpoint_status: int
    """From a job's `/tools/NAME`, where a 4xx would mean that the caller made a mistake."""
    headers: dict[str, str]


def http_failure(error: Exception, retry_after: float | None, *, took_effect: bool = False) -> HttpFailure:
    # The header takes whole seconds only.
    headers = {} if retry_after is None else {"retry-after": str(math.ceil(retry_after))}
    if isinstance(error, TimeoutError):
        return HttpFailure(504, 504, headers)
    if retry_after is not None or re.search(r"\b429\b", str(error)):
        return HttpFailure(429, 503, headers)
    if isinstance(error, ConnectionError):
        return HttpFailure(None, 503, headers)
    return HttpFailure(500 if took_effect else 503, 500, headers)
