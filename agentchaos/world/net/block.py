"""Keeping a run off the network, and real credentials out of its reach."""

import os
import socket
from collections.abc import Callable, Collection
from typing import Any

from agentchaos.clock.patches import Patches

DUMMY_KEY = "agentchaos-dummy-key"
_KEYS = (
    "OPENAI_API_KEY AZURE_OPENAI_API_KEY ANTHROPIC_API_KEY GEMINI_API_KEY GOOGLE_API_KEY "
    "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY"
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
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}


def real_credentials() -> dict[str, str]:
    return {
        name: os.environ[name]
        for name in os.environ
        if (name in _KEYS.split() or name.endswith(_OTHER_CREDENTIALS)) and os.environ[name] != DUMMY_KEY
    }


def safe_environment() -> dict[str, str]:
    """Dummies for provider keys, and frameworks' telemetry switched off."""
    region = {"AWS_DEFAULT_REGION": os.environ.get("AWS_DEFAULT_REGION", "us-east-1")}
    return dict.fromkeys((*_KEYS.split(), *real_credentials()), DUMMY_KEY) | _QUIET | region


class NetworkBlocked(ConnectionRefusedError):
    pass


def block_network(patches: Patches, allow_hosts: Collection[str], on_blocked: Callable[[str], None]) -> None:
    """Refuse every IP connection but those to `allow_hosts` and to ports that the run itself opened.

    Loopback is refused too: a local model server or database is as real as a remote one.
    """
    allowed = set(allow_hosts)
    own_ports: set[int] = set()

    def permits(host: Any, port: Any) -> bool:
        names = _LOOPBACK if host in _LOOPBACK else {host}
        return (host in _LOOPBACK and port in own_ports) or any({name, f"{name}:{port}"} & allowed for name in names)

    def refuse(host: Any, port: Any) -> NetworkBlocked:
        address = f"{host}:{port}" if port else str(host)
        on_blocked(address)
        return NetworkBlocked(f"agentchaos blocked a connection to {address}; see `allow_hosts`")

    def guarded(method: Any, address_index: int) -> Any:
        def call(sock: socket.socket, *args: Any) -> Any:
            address = args[address_index] if len(args) > address_index else None
            if sock.family in (socket.AF_INET, socket.AF_INET6) and address and not permits(*address[:2]):
                raise refuse(*address[:2])
            return method(sock, *args)

        return call

    for name, address_index in (("connect", 0), ("connect_ex", 0), ("sendto", -1), ("sendmsg", 3)):
        if hasattr(socket.socket, name):
            patches.attribute(socket.socket, name, guarded(getattr(socket.socket, name), address_index))

    bind, resolve, resolve_simply = socket.socket.bind, socket.getaddrinfo, socket.gethostbyname

    def bind_and_note(sock: socket.socket, address: Any) -> None:
        bind(sock, address)
        if sock.family in (socket.AF_INET, socket.AF_INET6):
            own_ports.add(sock.getsockname()[1])

    def is_local(host: Any) -> bool:
        return not host or host in _LOOPBACK or host in ("0.0.0.0", "::", socket.gethostname())

    def getaddrinfo(host: Any, port: Any, *args: Any, **kwargs: Any) -> Any:
        name = host.decode() if isinstance(host, bytes) else host
        if is_local(name):
            return resolve(host, port, *args, **kwargs)
        if not permits(name, port):
            raise refuse(name, port)
        found = resolve(host, port, *args, **kwargs)
        allowed.update(f"{entry[4][0]!s}:{entry[4][1]!s}" for entry in found)
        return found

    def gethostbyname(host: str) -> str:
        if not (is_local(host) or permits(host, None)):
            raise refuse(host, None)
        return resolve_simply(host)

    patches.attribute(socket.socket, "bind", bind_and_note)
    patches.attribute(socket, "getaddrinfo", getaddrinfo)
    patches.attribute(socket, "gethostbyname", gethostbyname)
