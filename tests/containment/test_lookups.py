import struct
from ipaddress import ip_address

import pytest

from agentchaos.hosts.containment import lookups
from agentchaos.world.net.block import host_and_port

KNOWN = {"db.test": [ip_address("127.0.0.9"), ip_address("::1")]}


def query(name, kind):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + labels + struct.pack("!B2H", 0, kind, 1)


@pytest.mark.parametrize(
    ("name", "kind", "code", "addresses"),
    [
        ("db.test", 1, 0, ["127.0.0.9"]),
        ("DB.test.corp.test", 28, 0, ["::1"]),
        ("db.test", 33, 0, []),
        ("other.test", 1, 3, []),
    ],
)
def test_only_allowed_names_have_addresses(monkeypatch, name, kind, code, addresses):
    monkeypatch.setattr(lookups, "_search_domains", lambda: ["corp.test"])
    reply = lookups.reply_to(query(name, kind), lambda asked: KNOWN.get(asked, []))
    assert struct.unpack_from("!4H", reply) == (7, 0x8180 | code, 1, len(addresses))
    assert reply[len(query(name, kind)) + 12 :] == b"".join(ip_address(each).packed for each in addresses)


@pytest.mark.parametrize(
    ("entry", "meant"),
    [("db", ("db", None)), ("db:5432", ("db", 5432)), ("::1", ("::1", None)), ("[::1]:80", ("::1", 80))],
)
def test_how_an_allowed_host_is_written(entry, meant):
    assert host_and_port(entry) == meant
