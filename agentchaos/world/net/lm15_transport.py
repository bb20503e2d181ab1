"""Serving lm15, the HTTP client that DSPy carries. It speaks HTTP over bare sockets."""

from collections.abc import AsyncIterator
from itertools import chain
from typing import Any

from agentchaos.clock.patches import Patches
from agentchaos.world.exchange import Head, ReadTimeout, Refused, Reset
from agentchaos.world.net.playback import Errors, Playback, plain_request
from agentchaos.world.world import World


def install(patches: Patches, world: World, lm15: Any) -> None:
    errors: Errors = {Refused: lm15.ConnectError, Reset: lm15.ReadError, ReadTimeout: lm15.ReadTimeout}
    send, send_async = lm15.StdlibTransport.stream, lm15.StdlibAsyncTransport._do_stream

    def begin(transport: Any, request: Any) -> Playback | None:
        timeout = request.read_timeout or transport._read_timeout
        exchange = world.serve(plain_request(request.method, request.url, request.headers, request.body, timeout))
        return Playback(exchange, world.clock, errors) if exchange else None

    def stream(transport: Any, request: Any) -> Any:
        if (playback := begin(transport, request)) is None:
            return send(transport, request)
        head = playback.take()
        chunks = chain([head.body or b""], playback)
        return lm15.TransportResponse(**_fields(head), chunks=chunks, release=lambda consumed: None)

    async def stream_async(transport: Any, request: Any) -> Any:
        if (playback := begin(transport, request)) is None:
            return await send_async(transport, request)
        head = await playback.take_async()

        async def chunks() -> AsyncIterator[bytes]:
            yield head.body or b""
            async for chunk in playback:
                yield chunk

        return lm15.AsyncTransportResponse(**_fields(head), chunks=chunks(), release=_keep_nothing)

    patches.attribute(lm15.StdlibTransport, "stream", stream)
    patches.attribute(lm15.StdlibAsyncTransport, "_do_stream", stream_async)


def _fields(head: Head) -> dict[str, Any]:
    return {"status": head.status, "reason": "", "headers": list(head.headers.items()), "http_version": "HTTP/1.1"}


async def _keep_nothing(consumed: bool) -> None:
    """There is no connection to put back in a pool."""
