"""An HTTP exchange as a series of moves, which any client or server can play, sync or async."""

from collections.abc import Generator, Mapping
from typing import NamedTuple


class HttpRequest(NamedTuple):
    method: str
    url: object
    """Whatever the client uses; `str` gives the whole URL."""
    path: str
    headers: Mapping[str, str]
    """Looked up by lower-case name."""
    body: bytes
    read_timeout: float | None = None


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
