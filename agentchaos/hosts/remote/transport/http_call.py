"""One HTTP request on ASGI, with the few ways in which the world answers."""

from collections.abc import Awaitable, Callable, Mapping, MutableMapping
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any

from pydantic_core import from_json, to_json

MAX_REQUEST_BYTES = 32 * 2**20
AsgiMessage = MutableMapping[str, Any]


class Rejected(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class HttpCall:
    def __init__(
        self,
        scope: AsgiMessage,
        receive: Callable[[], Awaitable[AsgiMessage]],
        send: Callable[[AsgiMessage], Awaitable[None]],
        hang_up: Callable[[], None],
    ) -> None:
        self.scope, self.receive, self.send, self.hang_up = scope, receive, send, hang_up
        self.headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}

    async def body(self) -> bytes:
        body = bytearray()
        while True:
            message = await self.receive()
            if message["type"] == "http.disconnect":
                raise Rejected(400, "the request broke off")
            body += message["body"]
            if len(body) > MAX_REQUEST_BYTES:
                raise Rejected(413, f"the request is over the limit of {MAX_REQUEST_BYTES // 2**20} MiB")
            if not message.get("more_body"):
                return bytes(body)

    async def json(self) -> Any:
        try:
            return from_json(await self.body() or b"{}", allow_inf_nan=False)
        except ValueError as error:
            raise Rejected(400, f"invalid JSON: {error}") from None

    async def client_stays(self, timeout: AbstractAsyncContextManager[object]) -> bool:
        """Wait for the timeout, unless the client goes away first. The body must have been read."""
        with suppress(TimeoutError):
            async with timeout:
                await self.receive()
                return False
        return True

    async def respond(self, status: int, headers: Mapping[str, str], body: bytes | None) -> None:
        """With no body, `write` follows."""
        fields = [(name.encode(), value.encode()) for name, value in headers.items()]
        if body is not None:
            fields.append((b"content-length", b"%d" % len(body)))
        await self.send({"type": "http.response.start", "status": status, "headers": fields})
        if body is not None:
            await self.send({"type": "http.response.body", "body": body})

    async def write(self, chunk: bytes, *, last: bool = False) -> None:
        await self.send({"type": "http.response.body", "body": chunk, "more_body": not last})

    async def respond_json(self, value: Any, status: int = 200, headers: Mapping[str, str] = {}) -> None:
        await self.respond(status, {"content-type": "application/json", **headers}, to_json(value, fallback=str))
