"""Serving the standard library's urllib.request."""

from typing import Any
from urllib.error import URLError

from agentchaos.clock.patches import Patches
from agentchaos.world.exchange import Refused
from agentchaos.world.net.playback import SOCKET_ERRORS, Errors, Playback, plain_request, stdlib_response, whole_body
from agentchaos.world.world import World

_ERRORS: Errors = {**SOCKET_ERRORS, Refused: lambda why: URLError(ConnectionRefusedError(why))}


def install(patches: Patches, world: World, urllib: Any) -> None:
    send = urllib.AbstractHTTPHandler.do_open

    def do_open(handler: Any, connection_class: Any, request: Any, **options: Any) -> Any:
        method, body = request.get_method(), whole_body(request.data)
        exchange = world.serve(plain_request(method, request.full_url, request.header_items(), body, request.timeout))
        if exchange is None:
            request._data = request.data and body  # Setting `data` would drop the Content-Length.
            return send(handler, connection_class, request, **options)
        response: Any = stdlib_response(Playback(exchange, world.clock, _ERRORS), method)
        response.url, response.msg = request.full_url, response.reason
        return response

    patches.attribute(urllib.AbstractHTTPHandler, "do_open", do_open)
