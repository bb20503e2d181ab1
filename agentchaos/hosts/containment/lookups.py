"""Answering DNS in place of the name server, so that no query leaves and a refusal has the host's name."""

import struct
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

from agentchaos.hosts.containment.addresses import IP

PORT = 53
_HEADER_BYTES = 12
_IP_VERSIONS = {1: 4, 28: 6}  # Of the records A and AAAA.
_REPLY, _NO_SUCH_NAME = 0x8180, 3
_THE_NAME_ASKED, _INTERNET = 0xC000 | _HEADER_BYTES, 1
_MOST_RECORDS = 8


def question(query: bytes) -> tuple[str, int]:
    """The name, as it was before a search domain was added, and the offset of the record type."""
    labels, at = [], _HEADER_BYTES
    while length := query[at]:
        labels.append(query[at + 1 : at + 1 + length].decode(errors="replace").lower())
        at += 1 + length
    name = ".".join(labels)
    return min([name, *(name.removesuffix(f".{domain}") for domain in _search_domains())], key=len), at + 1


def reply_to(query: bytes, look_up: Callable[[str], Collection[IP]]) -> bytes:
    name, at = question(query)
    kind, known = int.from_bytes(query[at : at + 2]), look_up(name)
    found = [ip.packed for ip in known if ip.version == _IP_VERSIONS.get(kind)][:_MOST_RECORDS]
    header = query[:2] + struct.pack("!5H", _REPLY | (0 if known else _NO_SUCH_NAME), 1, len(found), 0, 0)
    records = (struct.pack("!3HIH", _THE_NAME_ASKED, kind, _INTERNET, 0, len(ip)) + ip for ip in found)
    return header + query[_HEADER_BYTES : at + 4] + b"".join(records)


@cache
def _search_domains() -> list[str]:
    with suppress(OSError):
        lines = map(str.split, Path("/etc/resolv.conf").read_text(errors="replace").lower().splitlines())
        return [domain.rstrip(".") for words in lines if words[:1] in (["search"], ["domain"]) for domain in words[1:]]
    return []
