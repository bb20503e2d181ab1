"""Which held calls go through: those to `allow_hosts`, and to sockets that the run itself opened."""

import errno
import os
import socket
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from agentchaos.hosts.containment import addresses, lookups
from agentchaos.hosts.containment.addresses import IP, Destination, Endpoint
from agentchaos.hosts.containment.seccomp import HeldCall
from agentchaos.world.net.block import host_and_port, is_unix_socket

# libc asks these about users and hosts, and does without them. They are refused, but nobody should allow them.
_NAME_SERVICES = ("/run/nscd/", "/run/systemd/resolve/", "/run/systemd/userdb/", "/var/lib/sss/pipes/")
_LONGEST_QUERY = 4096


class Gate:
    def __init__(self, allow_hosts: Collection[str], on_refused: Callable[[str], None]) -> None:
        self._hosts = [host_and_port(entry) for entry in allow_hosts if not is_unix_socket(entry)]
        self._abstract = {entry for entry in allow_hosts if entry.startswith("@")}
        self._paths = [Path(entry).resolve() for entry in allow_hosts if entry.startswith("/")]
        self._on_refused = on_refused
        self._resolved: dict[str, list[IP]] = {}
        self._own: dict[int, Destination | None] = {}
        """By inode, each socket that the run has bound, and to what."""

    def answer(self, held: HeldCall) -> None:
        try:
            wanted = [] if held.name == "listen" else list(addresses.destinations(held))
            if held.name in ("bind", "listen"):
                self._note(held, wanted)
            elif closed := [each for each in wanted if not self._permits(held, each)]:
                return self._refuse(held, closed[0])
            held.let_through()
        except Exception:  # What cannot be read is not let through, and must not be left waiting.
            held.fail(errno.EACCES)

    def _note(self, held: HeldCall, wanted: list[Destination]) -> None:
        inode = os.stat(held.socket).st_ino
        if wanted or inode not in self._own:
            self._own[inode] = next(iter(wanted), None)

    def _permits(self, held: HeldCall, to: Destination) -> bool:
        if isinstance(to, Endpoint):
            # libc connects to port 0, where nothing can be, to put a host's addresses in order.
            return (to.port == 0 and held.name == "connect" and addresses.is_datagram(held)) or (
                self._is_allowed(to) or self._is_own(held, to)
            )
        if to in self._abstract or (isinstance(to, Path) and any(map(to.is_relative_to, self._paths))):
            return True
        binders = {inode for inode, bound in self._own.items() if bound == to}
        return bool(binders and binders & addresses.bound_unix_sockets())

    def _is_allowed(self, to: Endpoint) -> bool:
        known = (ip for host, port in self._hosts if port in (None, to.port) for ip in self._resolve(host))
        return any(ip == to.ip or (addresses.is_loopback(ip) and addresses.is_loopback(to.ip)) for ip in known)

    def _is_own(self, held: HeldCall, to: Endpoint) -> bool:
        if not (self._own and addresses.is_this_machine(to.ip)):
            return False
        there = addresses.receivers(to, addresses.is_datagram(held))
        return bool(there) and there <= self._own.keys()

    def _refuse(self, held: HeldCall, to: Destination) -> None:
        if isinstance(to, Path) and not os.path.lexists(f"/proc/{held.thread}/root{to}"):
            return held.fail(errno.ENOENT)
        if isinstance(to, Endpoint) and to.port == lookups.PORT and addresses.is_datagram(held):
            if held.name == "connect":
                return self._stand_in_for_name_server(held)
            # musl names the server with each query.
            if held.name == "sendto":
                name, _ = lookups.question(held.read(held.arguments[1], min(held.arguments[2], _LONGEST_QUERY)))
                return held.let_through() if self._look_up(name) else held.fail(errno.ECONNREFUSED)
        if not str(to).startswith(_NAME_SERVICES):
            self._on_refused(str(to))
        return held.fail(errno.ECONNREFUSED)

    def _stand_in_for_name_server(self, held: HeldCall) -> None:
        def serve() -> None:
            with ours, suppress(OSError, IndexError):
                while query := ours.recv(_LONGEST_QUERY):
                    ours.send(lookups.reply_to(query, self._look_up))

        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        threading.Thread(target=serve, daemon=True).start()
        with theirs:
            theirs.setblocking(addresses.is_blocking(held))
            held.succeed_on(theirs.fileno())

    def _look_up(self, name: str) -> list[IP]:
        if any(host.lower() == name for host, _ in self._hosts):
            return self._resolve(name)
        self._on_refused(name)
        return []

    def _resolve(self, host: str) -> list[IP]:
        """Once, so that the addresses which the agent is told are those which it may reach."""
        if host not in self._resolved:
            self._resolved[host] = []
            with suppress(OSError, ValueError):
                found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
                self._resolved[host] = [addresses.plain_ip(str(entry[4][0])) for entry in found]
        return self._resolved[host]
