"""Serving httpx and httpx2, which the providers' SDKs send their requests through."""

from typing import Any

from agentchaos.world.http import Head, ReadTimeout, Refused, Request, Reset
from agentchaos.world.patches import Patches
from agentchaos.world.playback import Errors, Playback
from agentchaos.world.world import World


def install(patches: Patches, world: World, httpx: Any) -> None:
    """`httpx` is either library. Each SDK understands only the exceptions of the one that it called."""
    errors: Errors = {Refused: httpx.ConnectError, Reset: httpx.RemoteProtocolError, ReadTimeout: httpx.ReadTimeout}
    send, send_async = httpx.HTTPTransport.handle_request, httpx.AsyncHTTPTransport.handle_async_request

    class Stream(Playback, httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        def response(self, head: Head) -> Any:
            stream = self if head.body is None else httpx.ByteStream(head.body)
            return httpx.Response(head.status, headers=head.headers, stream=stream)

    def begin(request: Any, body: bytes) -> Stream | None:
        url, timeout = request.url, request.extensions.get("timeout", {}).get("read")
        exchange = world.serve(Request(request.method, url, url.path, request.headers, body, timeout))
        return Stream(exchange, world.clock, errors) if exchange else None

    def handle_request(transport: Any, request: Any) -> Any:
        stream = begin(request, request.read())
        return stream.response(stream.take()) if stream else send(transport, request)

    async def handle_async_request(transport: Any, request: Any) -> Any:
        stream = begin(request, await request.aread())
        return stream.response(await stream.take_async()) if stream else await send_async(transport, request)

    patches.attribute(httpx.HTTPTransport, "handle_request", handle_request)
    patches.attribute(httpx.AsyncHTTPTransport, "handle_async_request", handle_async_request)
