"""Where a held system call wants to go, and which sockets are there."""

import os
import socket
import struct
from collections.abc import Iterator
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import NamedTuple

from agentchaos.hosts.containment.seccomp import HeldCall

IP = IPv4Address | IPv6Address
_LONGEST_ADDRESS, _MOST_MESSAGES = 128, 1024
_MESSAGE = struct.Struct("PI52x")  # The address in a struct mmsghdr, which begins with a struct msghdr.
_LISTENING = "0A"


class Endpoint(NamedTuple):
    ip: IP
    port: int

    def __str__(self) -> str:
        return f"[{self.ip}]:{self.port}" if self.ip.version == 6 else f"{self.ip}:{self.port}"


Destination = Endpoint | Path | str
"""A path is a Unix socket's file. A string is `@NAME` for an abstract one, or else names another family."""


def destinations(held: HeldCall) -> Iterator[Destination]:
    """None for a connected socket, or one that only asks the kernel."""
    _, pointer, count, _, *address = held.arguments
    if held.name in ("sendmsg", "sendmmsg"):
        messages = range(min(count & 0xFFFFFFFF, _MOST_MESSAGES) if held.name == "sendmmsg" else 1)
        places = [struct.unpack("PI", held.read(pointer + index * _MESSAGE.size, 12)) for index in messages]
    else:
        places = [tuple(address) if held.name == "sendto" else (pointer, count)]
    for start, length in places:
        raw = held.read(start, min(length & 0xFFFFFFFF, _LONGEST_ADDRESS)) if start else b""
        if len(raw) > 2 and (found := _parse(raw, held)):
            yield found


def _parse(raw: bytes, held: HeldCall) -> Destination | None:
    family, port = struct.unpack_from("H", raw)[0], int.from_bytes(raw[2:4])
    if family == socket.AF_NETLINK or (family == socket.AF_UNSPEC and held.name == "connect"):
        return None
    if family in (socket.AF_INET, socket.AF_UNSPEC):
        return Endpoint(IPv4Address(raw[4:8]), port)
    if family == socket.AF_INET6:
        return Endpoint(plain_ip(raw[8:24]), port)
    if family != socket.AF_UNIX:
        return f"address family {family}"
    if not raw[2]:
        return "@" + os.fsdecode(raw[3:].rstrip(b"\0"))
    path = os.fsdecode(raw[2:].partition(b"\0")[0])
    return Path(os.path.realpath(os.path.join(os.readlink(f"/proc/{held.thread}/cwd"), path)))


def plain_ip(address: bytes | str) -> IP:
    ip = ip_address(address)
    return getattr(ip, "ipv4_mapped", None) or ip


def is_loopback(ip: IP) -> bool:
    return ip.is_loopback or ip.is_unspecified


def is_this_machine(ip: IP) -> bool:
    if is_loopback(ip):
        return True
    import psutil

    return any(each.address == str(ip) for addresses in psutil.net_if_addrs().values() for each in addresses)


def is_datagram(held: HeldCall) -> bool:
    return os.getxattr(held.socket, "system.sockprotoname").startswith(b"UDP")


def is_blocking(held: HeldCall) -> bool:
    flags = Path(held.socket.replace("/fd/", "/fdinfo/")).read_text().partition("flags:")[2].split()[0]
    return not int(flags, 8) & os.O_NONBLOCK


def receivers(endpoint: Endpoint, datagram: bool) -> set[int]:
    """The inodes of this machine's sockets that could get what is sent there."""
    found = set()
    for table in ("udp", "udp6") if datagram else ("tcp", "tcp6"):
        for row in _rows(table):
            if not datagram and row[3] != _LISTENING:
                break  # Listeners come first.
            words, port = row[1].split(":")
            if int(port, 16) == endpoint.port:
                ip = plain_ip(b"".join(struct.pack("I", int(words[at : at + 8], 16)) for at in range(0, len(words), 8)))
                if ip == endpoint.ip or ip.is_unspecified or endpoint.ip.is_unspecified:
                    found.add(int(row[9]))
    return found


def bound_unix_sockets() -> set[int]:
    return {int(row[6]) for row in _rows("unix") if len(row) > 7}


def _rows(table: str) -> Iterator[list[str]]:
    if (path := Path("/proc/net", table)).exists():
        with path.open(errors="replace") as lines:
            next(lines)
            yield from map(str.split, lines)
