"""Playing an exchange to an HTTP client: its waits on the clock, its failures as the client's own exceptions."""

import http.client
import io
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from agentchaos.clock.simulated import Clock
from agentchaos.world.exchange import Head, HttpExchange, HttpRequest, ReadTimeout, Refused, Reset

Errors = Mapping[type[Exception], Callable[[str], Exception]]
LAST_CHUNK = b"0\r\n\r\n"
SOCKET_ERRORS: Errors = {Refused: ConnectionRefusedError, Reset: ConnectionResetError, ReadTimeout: TimeoutError}


class Playback:
    """`take` gives the Head first. Iterating then gives the chunks that follow it."""

    def __init__(self, exchange: HttpExchange, clock: Clock, errors: Errors) -> None:
        self._exchange, self._clock, self._errors = exchange, clock, errors

    def take(self) -> Any:
        try:
            while isinstance(move := self._advance(), float):
                self._clock.sleep(move)
        except BaseException:  # Say from a signal handler.
            self._exchange.close()
            raise
        return move

    async def take_async(self) -> Any:
        try:
            while isinstance(move := self._advance(), float):
                await self._clock.asleep(move)
        except BaseException:
            self._exchange.close()
            raise
        return move

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.take, None)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while (chunk := await self.take_async()) is not None:
            yield chunk

    def _advance(self) -> float | Head | bytes | None:
        try:
            return next(self._exchange, None)
        except (Refused, Reset, ReadTimeout) as error:
            raise self._errors[type(error)](str(error)) from None


def plain_request(
    method: str, url: str, headers: Iterable[tuple[Any, Any]], body: bytes, timeout: object
) -> HttpRequest:
    """For clients whose headers may be bytes, and whose default timeout is a sentinel."""
    lowered = {_text(name).lower(): _text(value) for name, value in headers}
    seconds = timeout if isinstance(timeout, int | float) else None
    return HttpRequest(method.upper(), url, unquote(urlsplit(url).path), lowered, body, seconds)


def whole_body(body: Any) -> bytes:
    """From any of the forms that http.client can send."""
    body = body.read() if hasattr(body, "read") else body or b""
    if isinstance(body, str):
        return body.encode()
    return bytes(body) if isinstance(body, bytes | bytearray | memoryview) else b"".join(map(whole_body, body))


def head_bytes(head: Head) -> bytes:
    """HTTP/1.1, for a client that does its own parsing. A whole body comes with it."""
    framing = {"transfer-encoding": "chunked"} if head.body is None else {"content-length": str(len(head.body))}
    lines = [f"HTTP/1.1 {head.status} {http.client.responses.get(head.status, 'Unknown')}"]
    lines += [f"{name}: {value}" for name, value in (head.headers | framing | {"connection": "close"}).items()]
    return "\r\n".join((*lines, "", "")).encode("latin-1") + (head.body or b"")


def chunk_bytes(chunk: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(chunk), chunk) if chunk else b""


class _Socket(io.RawIOBase):
    """As much of a socket as http.client needs to read a response."""

    def __init__(self, playback: Playback) -> None:
        self._pieces, self._left = self._receive(playback), memoryview(b"")

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self._left or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(left))
        buffer[:size], self._left = left[:size], left[size:]
        return size

    @staticmethod
    def _receive(playback: Playback) -> Iterator[bytes]:
        yield head_bytes(head := playback.take())
        if head.body is None:
            yield from filter(None, map(chunk_bytes, playback))
            yield LAST_CHUNK


def stdlib_response(playback: Playback, method: str) -> http.client.HTTPResponse:
    """The response of http.client, on which urllib3 and urllib build, once its head has come."""
    socket: Any = _Socket(playback)
    response = http.client.HTTPResponse(socket, method=method)
    response.begin()
    return response


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
