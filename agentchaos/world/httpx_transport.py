"""Serving httpx and httpx2, which the providers' SDKs send their requests through."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from agentchaos.world.http import Exchange, Head, ReadTimeout, Refused, Request, Reset
from agentchaos.world.patches import Patches
from agentchaos.world.world import World


def install(patches: Patches, world: World, httpx: Any) -> None:
    """`httpx` is either library. Each SDK understands only the exceptions of the one that it called."""
    errors = {Refused: httpx.ConnectError, Reset: httpx.RemoteProtocolError, ReadTimeout: httpx.ReadTimeout}
    send, send_async = httpx.HTTPTransport.handle_request, httpx.AsyncHTTPTransport.handle_async_request

    def begin(request: Any, body: bytes) -> Exchange | None:
        url, timeout = request.url, request.extensions.get("timeout", {}).get("read")
        return world.serve(Request(request.method, url, url.path, request.headers, body, timeout))

    def advance(exchange: Exchange) -> float | Head | bytes | None:
        try:
            return next(exchange, None)
        except (Refused, Reset, ReadTimeout) as error:
            raise errors[type(error)](str(error)) from None

    def take(exchange: Exchange) -> Any:
        """The next move that is not a wait."""
        while isinstance(move := advance(exchange), float):
            world.clock.sleep(move)
        return move

    async def take_async(exchange: Exchange) -> Any:
        try:
            while isinstance(move := advance(exchange), float):
                await world.clock.asleep(move)
        except BaseException:
            exchange.close()
            raise
        return move

    class Chunks(httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, exchange: Exchange) -> None:
            self._exchange = exchange

        def __iter__(self) -> Iterator[bytes]:
            while (chunk := take(self._exchange)) is not None:
                yield chunk

        async def __aiter__(self) -> AsyncIterator[bytes]:
            while (chunk := await take_async(self._exchange)) is not None:
                yield chunk

    def respond(head: Head, exchange: Exchange) -> Any:
        stream = Chunks(exchange) if head.body is None else httpx.ByteStream(head.body)
        return httpx.Response(head.status, headers=head.headers, stream=stream)

    def handle_request(transport: Any, request: Any) -> Any:
        exchange = begin(request, request.read())
        return send(transport, request) if exchange is None else respond(take(exchange), exchange)

    async def handle_async_request(transport: Any, request: Any) -> Any:
        exchange = begin(request, await request.aread())
        return (
            await send_async(transport, request) if exchange is None else respond(await take_async(exchange), exchange)
        )

    patches.attribute(httpx.HTTPTransport, "handle_request", handle_request)
    patches.attribute(httpx.AsyncHTTPTransport, "handle_async_request", handle_async_request)
