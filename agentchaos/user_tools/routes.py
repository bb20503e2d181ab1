"""An HTTP service: which requests are for it, and what a fault looks like on the wire."""

import json
import re
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx
import respx

from agentchaos.faults.base import FOREVER, ToolRun
from agentchaos.json_values import as_text
from agentchaos.redaction import may_name_a_secret
from agentchaos.world.exchange import Head, HttpRequest, ReadTimeout, Refused, Reset
from agentchaos.world.tools.http_errors import http_failure

_FORM = re.compile(r"(?:(GET|HEAD|POST|PUT|PATCH|DELETE) +)?((?:https?://[^\s/?#{]+|(?=/))(?:/[^\s?#]*)?)")
_PARAMETER = re.compile(r"\{([A-Za-z_]\w*)\}")


class Service:
    def __init__(self, route: str) -> None:
        """`METHOD URL`. Without a method, a host or a path, any will do. `{name}` is one segment of a path."""
        try:
            method, address = _FORM.fullmatch(route).groups()  # type: ignore[union-attr]
            url = urlsplit(address)
            pieces = _PARAMETER.split(url.path.rstrip("/"))
            path = "".join(f"(?P<{piece}>[^/]+)" if i % 2 else re.escape(piece) for i, piece in enumerate(pieces))
            self._path = re.compile(f"^{path}/?$" if path else "")
            lookups = {"method": method, "scheme": url.scheme, "host": url.hostname, "port": url.port}
        except (AttributeError, ValueError, re.error):
            raise ValueError(f"a service is written like 'POST https://HOST/orders/{{id}}', not {route!r}") from None
        self._route = respx.Route(path__regex=self._path, **{key: value for key, value in lookups.items() if value})
        self.label = f"{method or ''} {address.replace(url.netloc, url.netloc.rpartition('@')[2])}".strip()

    def serves(self, request: HttpRequest) -> bool:
        return self._route.match(httpx.Request(request.method, str(request.url))) is not None

    def arguments(self, request: HttpRequest) -> dict[str, Any]:
        """What a request says in its path, query and body, without credentials."""
        in_path = self._path.search(request.path)
        said = (in_path.groupdict() if in_path else {}) | dict(parse_qsl(urlsplit(str(request.url)).query))
        if "urlencoded" in request.headers.get("content-type", ""):
            said |= parse_qsl(request.body.decode(errors="replace"))
        with suppress(ValueError):
            body = json.loads(request.body)
            said |= body if isinstance(body, dict) else {"body": body}
        return dict(_without_credentials(said))


def _without_credentials(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_credentials(item) for name, item in value.items() if not may_name_a_secret(name)}
    return list(map(_without_credentials, value)) if isinstance(value, list) else value


def enforce_timeout(run: ToolRun, request: HttpRequest) -> None:
    """A client that gives up does not stop the server: a slow write still takes effect."""
    patience = request.read_timeout
    if patience is not None and (run.seconds > patience or isinstance(run.error, TimeoutError)) and not run.kill:
        run.seconds, run.error = patience, TimeoutError(f"{run.tool} timed out")


def response_to(run: ToolRun, request: HttpRequest) -> Head:
    """Or the failure of the connection."""
    error = run.error
    if error is None:
        return _with_body(run.result, bogus=run.bogus)
    # A client with no timeout would wait for ever, but a proxy does not.
    if isinstance(error, TimeoutError) and (request.read_timeout is not None or run.seconds >= FOREVER):
        raise ReadTimeout("timed out")
    status, _, headers = http_failure(error, run.retry_after, took_effect=run.takes_effect)
    if (status := run.status or status) is None:
        raise Reset("connection reset by peer") if run.takes_effect else Refused("connection refused")
    message = HTTPStatus(status).phrase if status in (429, 504) else str(error)
    return Head(status, {"content-type": "application/json", **headers}, json.dumps({"error": message}).encode())


def _with_body(result: Any, *, bogus: bool) -> Head:
    status, kind = 200, "text/plain; charset=utf-8" if isinstance(result, str) else "application/json"
    if isinstance(result, str) and re.match(r"\s*<(?:!doctype|html)", result, re.I):
        stated = re.search(r"<title>([45]\d\d)\b", result) if bogus else None
        status, kind = int(stated[1]) if stated else 200, "text/html; charset=utf-8"
    return Head(status, {"content-type": kind}, as_text(result).encode())
