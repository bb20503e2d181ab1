"""Serving urllib3, and so requests and botocore. The seam is below its retries, which stay under test."""

from functools import partial
from typing import Any
from urllib.parse import urljoin

from agentchaos.clock.patches import Patches
from agentchaos.world.exchange import Refused
from agentchaos.world.net.playback import SOCKET_ERRORS, Errors, Playback, plain_request, stdlib_response, whole_body
from agentchaos.world.world import World


def install(patches: Patches, world: World, urllib3: Any) -> None:
    send = urllib3.HTTPConnectionPool._make_request

    def make_request(pool: Any, connection: Any, method: str, url: str, **options: Any) -> Any:
        body = whole_body(options.get("body"))
        timeout = pool._get_timeout(options.get("timeout", pool.timeout))
        timeout.start_connect()
        seconds = timeout.read_timeout
        origin = urllib3.util.Url(pool.scheme, host=f"[{pool.host}]" if ":" in pool.host else pool.host, port=pool.port)
        headers = (options.get("headers") or {}).items()
        exchange = world.serve(plain_request(method, urljoin(origin.url, url), headers, body, seconds))
        if exchange is None:
            return send(pool, connection, method, url, **(options | {"body": body} if body else options))
        errors: Errors = {**SOCKET_ERRORS, Refused: partial(urllib3.exceptions.NewConnectionError, connection)}
        try:
            response = stdlib_response(Playback(exchange, world.clock, errors), method)
        except TimeoutError as error:
            raise urllib3.exceptions.ReadTimeoutError(pool, url, f"Read timed out. (read timeout={seconds})") from error
        if urllib3.__version__.startswith("1."):  # There the caller wraps it.
            return response
        passed_on = ("preload_content", "decode_content", "enforce_content_length", "retries")
        return urllib3.HTTPResponse(
            response,
            response.getheaders(),
            response.status,
            version=response.version,
            reason=response.reason,
            original_response=response,
            pool=pool,
            connection=options.get("response_conn"),
            request_method=method,
            request_url=url,
            **{name: options[name] for name in passed_on if name in options},
        )

    patches.attribute(urllib3.HTTPConnectionPool, "_make_request", make_request)
