"""An HTTP exchange as a series of moves, which any client or server can play, sync or async."""

import re
from collections.abc import Generator, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

_AWS_ATTEMPT = re.compile(r"attempt=([1-9][0-9]{0,8})")


class HttpRequest(NamedTuple):
    method: str
    url: object
    """Whatever the client uses; `str` gives the whole URL."""
    path: str
    headers: Mapping[str, str]
    """Looked up by lower-case name."""
    body: bytes
    read_timeout: float | None = None

    def provider(self, dialect: str) -> str:
        """A program that was pointed at our own listener shows no host."""
        return _host_of(str(self.url)) or dialect.partition("-")[0]

    @property
    def sdk_retry(self) -> int:
        """Which of an SDK's own retries this is, where the SDK says."""
        if attempt := _AWS_ATTEMPT.search(self.headers.get("amz-sdk-request", "")):
            return int(attempt[1]) - 1
        retry = self.headers.get("x-stainless-retry-count", "")
        return int(retry[:9]) if retry.isdecimal() else 0


@lru_cache(maxsize=32)
def _host_of(url: str) -> str | None:
    return urlsplit(url).hostname


class Head(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes | None = None
    """The whole body, or None if it follows as chunks."""


class Refused(Exception):
    """No connection could be made."""


class Reset(Exception):
    """The connection broke."""


class ReadTimeout(Exception):
    """The client's own timeout passed. A patched transport does not enforce it, so the world must."""


HttpExchange = Generator[float | Head | bytes, None, None]
"""Yields waits in seconds, then one Head, then chunks and more waits. It may raise the three above."""


def silence(seconds: float, request: HttpRequest) -> HttpExchange:
    if request.read_timeout is not None and seconds > request.read_timeout:
        yield float(request.read_timeout)
        raise ReadTimeout("timed out")
    if seconds:
        yield float(seconds)
