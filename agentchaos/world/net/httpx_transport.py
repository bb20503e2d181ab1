"""Serving httpx and httpx2, which the providers' SDKs send their requests through."""

from functools import cache, wraps
from inspect import signature
from typing import Any

from agentchaos.clock.patches import Patches
from agentchaos.world.exchange import Head, HttpRequest, ReadTimeout, Refused, Reset
from agentchaos.world.net.playback import Errors, Playback
from agentchaos.world.world import World


def install(patches: Patches, world: World, httpx: Any) -> None:
    """`httpx` is either library. Each SDK understands only the exceptions of the one that it called."""
    errors: Errors = {Refused: httpx.ConnectError, Reset: httpx.RemoteProtocolError, ReadTimeout: httpx.ReadTimeout}
    send, send_async = httpx.HTTPTransport.handle_request, httpx.AsyncHTTPTransport.handle_async_request
    stream_class = _stream_class(httpx)

    def begin(request: Any, body: bytes) -> Any:
        url, timeout = request.url, request.extensions.get("timeout", {}).get("read")
        exchange = world.serve(HttpRequest(request.method, url, url.path, request.headers, body, timeout))
        return stream_class(exchange, world.clock, errors) if exchange else None

    def handle_request(transport: Any, request: Any) -> Any:
        stream = begin(request, request.read())
        return stream.response(stream.take()) if stream else send(transport, request)

    async def handle_async_request(transport: Any, request: Any) -> Any:
        stream = begin(request, await request.aread())
        return stream.response(await stream.take_async()) if stream else await send_async(transport, request)

    patches.attribute(httpx.HTTPTransport, "handle_request", handle_request)
    patches.attribute(httpx.AsyncHTTPTransport, "handle_async_request", handle_async_request)
    for kind in (httpx.HTTPTransport, httpx.AsyncHTTPTransport):
        patches.attribute(kind, "__init__", _deferring(kind, kind.__init__))


@cache
def _stream_class(httpx: Any) -> Any:
    class Stream(Playback, httpx.SyncByteStream, httpx.AsyncByteStream):  # type: ignore[misc]
        def response(self, head: Head) -> Any:
            stream = self if head.body is None else httpx.ByteStream(head.body)
            return httpx.Response(head.status, headers=head.headers, stream=stream)

    return Stream


@cache
def _deferring(kind: Any, build: Any) -> Any:
    """A transport's certificates and connection pool cost more than a short test, and few runs ever need them."""

    class Unbuilt(kind):  # type: ignore[misc]
        def __getattr__(self, name: str) -> Any:
            if "_order" not in vars(self):  # A copy that is being filled in.
                raise AttributeError(name)
            args, kwargs = vars(self)["_order"]
            build(self, *args, **kwargs)
            self.__class__ = kind
            return getattr(self, name)

        def __enter__(self) -> Any:
            return self

        async def __aenter__(self) -> Any:
            return self

        def close(self, *_: object) -> None: ...
        async def aclose(self, *_: object) -> None: ...

        __exit__, __aexit__ = close, aclose

    parameters = signature(build)

    @wraps(build)
    def defer(transport: Any, *args: Any, **kwargs: Any) -> None:
        parameters.bind(transport, *args, **kwargs)
        if type(transport) is kind:
            transport.__class__, transport._order = Unbuilt, (args, kwargs)
        else:
            build(transport, *args, **kwargs)

    return defer
