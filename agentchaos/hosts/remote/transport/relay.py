"""The process that an MCP client starts as its stdio server. It only carries bytes to the run and back.

It imports nothing of ours or of the SDK, so that it is up before any client's timeout.
"""

import os
import socket
import sys
import threading
from contextlib import suppress

_CHUNK_BYTES = 65_536


def _carry_requests(run: socket.socket) -> None:
    with suppress(OSError):
        while chunk := os.read(0, _CHUNK_BYTES):
            run.sendall(chunk)
    os._exit(0)


def main(port: str, prefix: str) -> None:
    try:
        with socket.create_connection(("127.0.0.1", int(port))) as run:
            run.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            run.sendall(f"{prefix}\n".encode())
            threading.Thread(target=_carry_requests, args=(run,), daemon=True).start()
            while chunk := run.recv(_CHUNK_BYTES):
                sys.stdout.buffer.write(chunk)
                sys.stdout.buffer.flush()
    except OSError as error:
        sys.exit(f"agentchaos: the run is not there: {error}")
    sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
