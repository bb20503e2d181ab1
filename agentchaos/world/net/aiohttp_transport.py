"""Serving aiohttp. It gets a connection with no socket under it, and parses the response as ever."""

import asyncio
import errno
from typing import Any

from agentchaos.clock.patches import Patches
from agentchaos.world.exchange import Head, HttpRequest
from agentchaos.world.net.playback import LAST_CHUNK, SOCKET_ERRORS, Playback, chunk_bytes, head_bytes
from agentchaos.world.world import World


class _Transport(asyncio.Transport):
    def __init__(self, protocol: Any, playback: Playback, first: Head | OSError) -> None:
        super().__init__()
        self._protocol, self._closing = protocol, False
        protocol.connection_made(self)
        self._delivery = asyncio.create_task(self._deliver(playback, first))

    async def _deliver(self, playback: Playback, first: Head | OSError) -> None:
        try:
            if isinstance(first, OSError):
                raise first
            self._protocol.data_received(head_bytes(first))
            if first.body is None:
                async for chunk in playback:
                    self._protocol.data_received(chunk_bytes(chunk))
                self._protocol.data_received(LAST_CHUNK)
        except TimeoutError:
            self._protocol._on_read_timeout()
        except ConnectionResetError:
            self.close()

    def close(self) -> None:
        if not self._closing:
            self._closing = True
            self._delivery.cancel()
            self._delivery.get_loop().call_soon(self._protocol.connection_lost, None)

    def is_closing(self) -> bool:
        return self._closing

    def _ignore(self, *_: Any, **__: Any) -> None:
        """The world already has the request, and never sends faster than is read."""

    abort = close
    write = writelines = pause_reading = resume_reading = _ignore


def install(patches: Patches, world: World, aiohttp: Any) -> None:
    if not hasattr(aiohttp.Payload, "as_bytes"):  # Before 3.12 a body can be read only once, so it stays blocked.
        return
    connect_for_real = aiohttp.BaseConnector.connect

    async def connect(connector: Any, req: Any, traces: Any, timeout: Any) -> Any:
        body = await req.body.as_bytes() if isinstance(req.body, aiohttp.Payload) else req.body or b""
        exchange = world.serve(
            HttpRequest(req.method, req.url, req.url.path, req.headers, body, timeout.sock_read or None)
        )
        if exchange is None:
            return await connect_for_real(connector, req, traces, timeout)
        playback = Playback(exchange, world.clock, SOCKET_ERRORS)
        try:
            first = await playback.take_async()
        except ConnectionRefusedError as error:
            refusal = ConnectionRefusedError(errno.ECONNREFUSED, str(error))
            raise aiohttp.ClientConnectorError(req.connection_key, refusal) from refusal
        except (ConnectionResetError, TimeoutError) as error:
            first = error  # Raised here, it would pass for a failure to connect.
        protocol = connector._factory()
        protocol.force_close()
        _Transport(protocol, playback, first)
        return aiohttp.connector.Connection(connector, req.connection_key, protocol, asyncio.get_running_loop())

    patches.attribute(aiohttp.BaseConnector, "connect", connect)
