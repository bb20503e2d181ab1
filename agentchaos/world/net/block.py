"""Keeping a run off the network, and real credentials out of its reach."""

import os
import socket
from collections.abc import Callable, Collection
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from agentchaos.clock.patches import Patches
from agentchaos.containment import in_force

DUMMY_KEY = "agentchaos-dummy-key"
PROVIDER_KEYS = (
    "OPENAI_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
)
_OTHER_CREDENTIALS = (
    "_API_KEY",
    "_AUTH_TOKEN",
    "_AD_TOKEN",
    "_ADMIN_KEY",
    "_SESSION_TOKEN",
    "_TOKEN_BEDROCK",
    "HF_TOKEN",
)
_QUIET = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}
_UNIX = getattr(socket, "AF_UNIX", None)
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}


def safe_environment() -> dict[str, str]:
    """Dummies for provider keys, and frameworks' telemetry switched off."""
    region = {"AWS_DEFAULT_REGION": os.environ.get("AWS_DEFAULT_REGION", "us-east-1")}
    others = (name for name in os.environ if name.endswith(_OTHER_CREDENTIALS))
    return dict.fromkeys((*PROVIDER_KEYS, *others), DUMMY_KEY) | _QUIET | region


def is_unix_socket(entry: str) -> bool:
    return entry.startswith(("/", "@"))


def host_and_port(entry: str) -> tuple[str, int | None]:
    """Of an entry of `allow_hosts`. With a port, an IPv6 address is in brackets."""
    host, _, port = entry.rpartition(":")
    if port.isdecimal() and host and (":" not in host or host.endswith("]")):
        return host.strip("[]"), int(port)
    return entry.strip("[]"), None


class NetworkBlocked(ConnectionRefusedError):
    pass


def block_network(patches: Patches, allow_hosts: Collection[str], on_blocked: Callable[[str], None]) -> None:
    """Refuse Python's connections, but those to `allow_hosts` and to sockets that this process opened.

    Loopback is refused too: a local model server or database is as real as a remote one. Where the kernel
    refuses connections, it knows the run's own sockets better, and only the looking up of names is left to us.
    """
    allowed = {host_and_port(entry) for entry in allow_hosts}
    allowed_files = [Path(entry).resolve() for entry in allow_hosts if entry.startswith("/")]
    own_ports: set[int] = set()
    own_files: set[Path | str] = set()
    network = in_force().network

    def permits(host: Any, port: Any) -> bool:
        names = _LOOPBACK if host in _LOOPBACK else {host}
        number = int(port) if str(port).isdecimal() else None
        own = host in _LOOPBACK and (port in own_ports or (network == "namespace" and _is_listening(number or 0)))
        return own or any({(name, None), (name, number)} & allowed for name in names)

    def permits_unix(place: Path | str) -> bool:
        if place in own_files or place in allow_hosts:
            return True
        return isinstance(place, Path) and (not place.exists() or any(map(place.is_relative_to, allowed_files)))

    def refuse(host: Any, port: Any) -> NetworkBlocked:
        address = f"{host}:{port}" if port else str(host)
        on_blocked(address)
        return NetworkBlocked(f"agentchaos blocked a connection to {address}; see `allow_hosts`")

    def guarded(method: Any, address_index: int) -> Any:
        def call(sock: socket.socket, *args: Any) -> Any:
            address = args[address_index] if len(args) > address_index else None
            if address and sock.family == _UNIX and not permits_unix(place := _unix_place(address)):
                raise refuse(place, None)
            if address and sock.family in (socket.AF_INET, socket.AF_INET6) and not permits(*address[:2]):
                raise refuse(*address[:2])
            return method(sock, *args)

        return call

    for name, address_index in (("connect", 0), ("connect_ex", 0), ("sendto", -1), ("sendmsg", 3)):
        if hasattr(socket.socket, name) and network != "filter":
            patches.attribute(socket.socket, name, guarded(getattr(socket.socket, name), address_index))

    bind, resolve, resolve_simply = socket.socket.bind, socket.getaddrinfo, socket.gethostbyname

    def bind_and_note(sock: socket.socket, address: Any) -> None:
        bind(sock, address)
        if sock.family in (socket.AF_INET, socket.AF_INET6):
            own_ports.add(sock.getsockname()[1])
        elif sock.family == _UNIX:
            own_files.add(_unix_place(sock.getsockname()))

    def is_local(host: Any) -> bool:
        return (
            not host
            or host in _LOOPBACK
            or (network == "filter" and _is_numeric(host))
            or host in ("0.0.0.0", "::", socket.gethostname())
        )

    def getaddrinfo(host: Any, port: Any, *args: Any, **kwargs: Any) -> Any:
        name = host.decode() if isinstance(host, bytes) else host
        if is_local(name):
            return resolve(host, port, *args, **kwargs)
        if not permits(name, port):
            raise refuse(name, port)
        found = resolve(host, port, *args, **kwargs)
        allowed.update((str(entry[4][0]), int(entry[4][1]) or None) for entry in found)
        return found

    def gethostbyname(host: str) -> str:
        if not (is_local(host) or permits(host, None)):
            raise refuse(host, None)
        return resolve_simply(host)

    patches.attribute(socket.socket, "bind", bind_and_note)
    patches.attribute(socket, "getaddrinfo", getaddrinfo)
    patches.attribute(socket, "gethostbyname", gethostbyname)


def _unix_place(address: str | bytes) -> Path | str:
    name = os.fsdecode(address)
    return f"@{name[1:]}" if name.startswith("\0") else Path(name).resolve()


def _is_numeric(host: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(host))
    return False


def _is_listening(port: int) -> bool:
    """In a namespace of the run's own, whoever listens is part of the run."""
    tables = (Path("/proc/net", name) for name in ("tcp", "tcp6", "udp", "udp6"))
    return any(f":{port:04X} 0000" in table.read_text() for table in tables if table.exists())
