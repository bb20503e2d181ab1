"""Real PostgreSQL and Redis servers on free loopback ports. Import the fixtures into a conftest."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest
import redis


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _program(name, package):
    # Debian keeps PostgreSQL's server programs off the PATH.
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    if found is None:
        missing = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        missing(f"{name} is not installed: apt-get install {package}")
    return str(found)


@contextmanager
def _serving(command, folder, ping, stop_signal, **popen):
    log = Path(folder, "server.log")
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, cwd=folder, **popen)
    try:
        deadline = time.monotonic() + 60
        while True:
            try:
                ping()
                break
            except (psycopg.OperationalError, redis.ConnectionError):
                if server.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.05)
        yield
    finally:
        server.send_signal(stop_signal)
        server.wait()


@pytest.fixture(scope="session")
def postgres_server():
    initdb, postgres = _program("initdb", "postgresql"), _program("postgres", "postgresql")
    user = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root.
    port = free_port()
    url = f"postgresql://tester@127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, **user)
        create = [
            initdb,
            "-D",
            "data",
            "-U",
            "tester",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        subprocess.run(create, check=True, capture_output=True, cwd=folder, **user)
        serve = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with _serving(serve, folder, lambda: psycopg.connect(f"{url}/postgres").close(), signal.SIGQUIT, **user):
            yield url


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_server}/{name}"


@pytest.fixture(scope="session")
def redis_server():
    port = free_port()
    serve = [
        _program("redis-server", "redis-server"),
        "--bind",
        "127.0.0.1",
        "--port",
        str(port),
        "--save",
        "",
    ]
    url = f"redis://127.0.0.1:{port}"
    with (
        tempfile.TemporaryDirectory() as folder,
        redis.Redis.from_url(url) as client,
        _serving(serve, folder, client.ping, signal.SIGTERM),
    ):
        yield url


@pytest.fixture
def redis_url(redis_server):
    """An empty Redis."""
    with redis.Redis.from_url(redis_server) as client:
        client.flushall()
    return redis_server


@pytest.fixture
def redis_cluster_url():
    """One of two nodes that each hold half of the keys."""
    with ExitStack() as stack:
        nodes = []
        for slots in ((0, 8191), (8192, 16383)):
            port, bus, folder = free_port(), free_port(), stack.enter_context(tempfile.TemporaryDirectory())
            options = f"--bind 127.0.0.1 --port {port} --cluster-enabled yes --cluster-port {bus}".split()
            client = stack.enter_context(redis.Redis("127.0.0.1", port))
            serve = [_program("redis-server", "redis-server"), *options]
            stack.enter_context(_serving(serve, folder, client.ping, signal.SIGKILL))
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            nodes.append(client)
        nodes[0].execute_command("CLUSTER", "MEET", "127.0.0.1", port, bus)
        deadline = time.monotonic() + 60
        while any(node.cluster("INFO")["cluster_state"] != "ok" for node in nodes):
            assert time.monotonic() < deadline, "the nodes did not form a cluster"
            time.sleep(0.05)
        yield f"redis://127.0.0.1:{port}"
