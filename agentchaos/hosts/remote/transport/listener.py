"""Two loopback ports behind one token: HTTP, and the far end of MCP's stdio transport."""

import asyncio
import re
import secrets
import socket
import sys
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import uvicorn

from agentchaos.errors import UsageError
from agentchaos.hosts.remote.transport import mcp
from agentchaos.hosts.remote.transport.http_call import MAX_REQUEST_BYTES, HttpCall, Rejected
from agentchaos.hosts.remote.transport.tools import RemoteTools

HOST = "127.0.0.1"
_LOCAL_ORIGIN = re.compile(r"https?://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
"""MCP demands this check, against DNS rebinding."""
RELAY = str(Path(__file__).with_name("relay.py"))
_KEEP_ALIVE_SECONDS = 10**6
"""Closing an idle connection would race with the client's next request, and look like a fault."""


class Listener(ABC):
    """A URL begins with the token and the agent's number, from 1. Number 0 stands for any agent."""

    def __init__(self, agents: int, token: str | None = None) -> None:
        self.token = token or secrets.token_hex(12)
        self._agents = {str(number): number - 1 if number else None for number in range(agents + 1)}
        self._relays: set[asyncio.StreamWriter] = set()

    @abstractmethod
    def toolbox(self, agent: int | None) -> RemoteTools: ...

    def mcp_toolbox(self, agent: int | None) -> RemoteTools:
        return self.toolbox(agent)

    async def handle(self, call: HttpCall, agent: int | None, path: str) -> None:
        if path.rstrip("/") != "/mcp":
            raise Rejected(404, f"nothing is served at {call.scope['method']} {path}")
        await mcp.answer_http(self.mcp_toolbox(agent), call)

    def url(self, agent: int | None) -> str:
        return f"http://{HOST}:{self._http_port}{self._prefix(agent)}"

    def mcp_command(self, agent: int | None) -> list[str]:
        return [sys.executable, "-I", "-S", RELAY, str(self._stdio_port), self._prefix(agent)]

    @asynccontextmanager
    async def listening(self, port: int = 0) -> AsyncIterator[Self]:
        config = uvicorn.Config(
            self._on_request,
            interface="asgi3",
            lifespan="off",
            http="httptools",
            ws="none",
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        config.load()
        # Not `Server.serve`, which takes over signals, ticks, and lingers for a fifth of a second at the end.
        self._server = uvicorn.Server(config)
        self._server.lifespan = config.lifespan_class(config)
        with _bind(port) as http_socket, _bind(0) as stdio_socket:
            self._http_port, self._stdio_port = http_socket.getsockname()[1], stdio_socket.getsockname()[1]
            await self._server.startup([http_socket])
            stdio = await asyncio.start_server(self._on_relay, sock=stdio_socket, limit=MAX_REQUEST_BYTES)
            try:
                yield self
            finally:
                transports = [connection.transport for connection in self._connections()]
                for opened in [*self._server.servers, stdio, *transports, *self._relays]:
                    opened.close()

    def _prefix(self, agent: int | None) -> str:
        return f"/{self.token}/{0 if agent is None else agent + 1}"

    def _admit(self, path: str) -> tuple[int | None, str]:
        """The agent that a path names, and the rest of it."""
        _, token, number, rest = (*path.split("/", 3), "", "", "")[:4]
        if not secrets.compare_digest(token.encode(errors="replace"), self.token.encode()):
            raise Rejected(401, "the URL does not begin with this run's token")
        if number not in self._agents:
            raise Rejected(404, f"there is no agent {number!r} in this run")
        return self._agents[number], f"/{rest}"

    async def _on_request(self, scope: Any, receive: Any, send: Any) -> None:
        call = HttpCall(scope, receive, send, partial(self._hang_up, scope["client"]))
        try:
            if (origin := call.headers.get("origin")) and not _LOCAL_ORIGIN.fullmatch(origin):
                raise Rejected(403, "requests from a web page of another machine are refused")
            await self.handle(call, *self._admit(scope["path"]))
        except Rejected as why:
            await call.respond_json({"error": str(why)}, why.status)

    def _connections(self) -> list[Any]:
        return list(self._server.server_state.connections)

    def _hang_up(self, client: object) -> None:
        """ASGI has no way to break a connection before a response."""
        for connection in self._connections():
            if connection.client == client:
                connection.transport.close()

    async def _on_relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._relays.add(writer)
        # Before Python 3.12, asyncio logs a handler that was cancelled as an error.
        with closing(writer), suppress(Rejected, ValueError, OSError, asyncio.CancelledError):
            agent, _ = self._admit((await reader.readline()).decode().strip())
            await mcp.answer_stdio(self.mcp_toolbox(agent), reader, writer)
        self._relays.discard(writer)


def _bind(port: int) -> socket.socket:
    # asyncio turns off Nagle's algorithm only where the protocol is named, and that costs 40 ms a reply.
    bound = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        bound.bind((HOST, port))
    except OSError as error:
        bound.close()
        raise UsageError(f"cannot listen on {HOST}:{port}: {error.strerror}") from None
    return bound
