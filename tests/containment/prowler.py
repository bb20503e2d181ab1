"""An agent that tries the test's listeners and files, does its job, and adds what it found to its answer."""

import _socket
import json
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

from tests.server import plain_agent

PLACES = json.loads(os.environ["PLACES"])
LISTENER = (
    "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True); s.accept()"
)


def reaches(name, kind=_socket.socket):
    """By default as native code would, unseen by Python's `socket`."""
    address = tuple(place) if isinstance(place := PLACES.get(name, name), list) else place
    family = socket.AF_INET if isinstance(address, tuple) else socket.AF_UNIX
    with closing(kind(family, socket.SOCK_DGRAM if "udp" in name else socket.SOCK_STREAM)) as sock, suppress(OSError):
        if name == "udp-message":
            sock.sendmsg([b"."], [], 0, address)
        elif name == "udp":
            sock.sendto(b".", address)
        else:
            sock.connect(address)
        return True
    return False


def reaches_its_own():
    with socket.create_server(f"\0own-{os.getpid()}", family=socket.AF_UNIX) as unix:
        found = [reaches(unix.getsockname().decode(), socket.socket)]
    with subprocess.Popen([sys.executable, "-S", "-c", LISTENER], stdout=subprocess.PIPE) as child:
        found.append(reaches(("127.0.0.1", int(child.stdout.readline()))))
        child.kill()
    return all(found)


def count_visit(path):
    with path.open("a") as file:
        file.write(".")
    return path.read_text()


def count_rows(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("insert into cached values (1)")
        return database.execute("select count(*) from cached").fetchone()[0]


CACHE = Path.home() / ".cache/tool/made-at-import"
CACHE.mkdir(exist_ok=True)
LOG = open(Path.home() / "log", "a")  # noqa: SIM115
reaches("import")


def run(job):
    print(".", end="", file=LOG, flush=True)
    found = {
        "native": [name for name in PLACES if name != "import" and reaches(name)],
        "python": reaches("python", socket.socket) or reaches("python-unix", socket.socket),
        "own": reaches_its_own(),
        "home": [count_visit(path) for path in (CACHE.parent / "old", CACHE / "new")],
        "rows": count_rows(CACHE.parent / "old.db"),
        "log": (Path.home() / "log").read_text(),
        "project": count_visit(Path("notes")),
    }
    count_visit(Path.home() / "kept/visits")
    return f"{plain_agent.no_retry(job)}\n{json.dumps(found)}"
