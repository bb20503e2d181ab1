"""What an agent can reach at each level, on machines that refuse what the best one needs."""

import json
import os
import select
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from agentchaos.containment import Containment
from agentchaos.history import Blocked, RunEnded
from agentchaos.report.files import read_report
from tests.conftest import ROOT
from tests.containment.needs import needs_namespaces

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the levels are Linux's")
UNIX, IP = ["unix", "python-unix"], ["tcp", "udp", "udp-message", "python"]


@pytest.fixture
def listeners(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sockets")
    with ExitStack() as stack:

        def listen(name):
            family = socket.AF_UNIX if name in UNIX else socket.AF_INET
            sock = stack.enter_context(
                socket.socket(family, socket.SOCK_DGRAM if "udp" in name else socket.SOCK_STREAM)
            )
            sock.bind(str(folder / name) if name in UNIX else ("127.0.0.1", 0))
            if "udp" not in name:
                sock.listen()
            return sock

        yield {name: listen(name) for name in (*UNIX, *IP, "import")}


def address(sock):
    return name if isinstance(name := sock.getsockname(), str) else f"{name[0]}:{name[1]}"


def reached(listeners):
    return {name for name, sock in listeners.items() if select.select([sock], [], [], 0)[0]}


@pytest.fixture
def home(tmp_path):
    (cache := tmp_path / "home/.cache/tool").mkdir(parents=True)
    (cache / "old").write_text("old")
    with closing(sqlite3.connect(cache / "old.db")) as database:
        database.execute("create table cached (n)")
    return tmp_path / "home"


@pytest.fixture
def run_on(tmp_path, home, listeners):
    (project := tmp_path / "project").mkdir()
    places = json.dumps({name: sock.getsockname() for name, sock in listeners.items()})

    def run_on(machine, *arguments, settings=""):
        settings += f"\nallow_writes = ['~/kept/']\nenv.PLACES = '{places}'"
        (project / "pyproject.toml").write_text(f"[tool.agentchaos]\n{settings}")
        command = [sys.executable, "-m", "tests.containment.machines", machine, "run", "--jobs", "1", *arguments]
        environment = os.environ | {"HOME": str(home), "PYTHONPATH": str(ROOT)}
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, timeout=300)
        assert "Traceback" not in done.stderr
        return done.stdout, read_report(project / "reports/latest/report.json").results

    return run_on


def findings(result):
    return json.loads(result.history.of(RunEnded)[-1].text.splitlines()[-1])


@pytest.mark.parametrize(
    ("machine", "level", "open_to_it"),
    [
        pytest.param("this", ("filter", "layer", "layer"), set(), marks=needs_namespaces),
        ("docker", ("filter", "scratch", "real"), set()),
        ("github", ("filter", "scratch", "real"), set()),
        pytest.param("wsl", ("namespace", "layer", "layer"), {*UNIX}, marks=needs_namespaces),
        ("bare", ("python", "scratch", "real"), {*UNIX, *IP, "import"}),
    ],
)
def test_each_machine_gets_the_most_that_it_grants(run_on, listeners, home, tmp_path, machine, level, open_to_it):
    before = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    output, (calm, crashed) = run_on(
        machine, "loop/healthy-simple", "crash/before-effect", "--target", "tests.containment.prowler:run"
    )
    assert calm.containment == Containment(*level, allowed=("~/kept/",))
    assert reached(listeners) == open_to_it
    # The second scenario starts afresh, and its restart finds what the first life wrote.
    for result, lives in ((calm, 1), (crashed, 2)):
        found, visits = findings(result), "." * lives
        assert (found["python"], found["own"]) == (False, True)
        assert (found["home"], found["rows"], found["log"]) == ([f"old{visits}", visits], lives, visits)
        assert found["project"] == visits or level[2] == "real"
    assert (tmp_path / "project/notes").exists() == (level[2] == "real")
    assert len((home / "kept/visits").read_text()) >= 3
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file() and path.name != "visits"} == before

    named = listeners if level[0] == "filter" else ["python"]
    assert {event.address for event in calm.history.of(Blocked)} == {address(listeners[name]) for name in named} | {
        address(listeners["python-unix"])
    }
    reports = [
        (tmp_path / "project/reports/latest" / name).read_text() for name in ("report.html", "report.md", "junit.xml")
    ]
    assert all(str(calm.containment).partition(";")[0].replace("'", "")[:24] in text for text in (output, *reports))


def test_allowed_hosts_and_sockets_are_reached_and_no_others(run_on, listeners):
    allowed = [f"localhost:{listeners['tcp'].getsockname()[1]}", address(listeners["unix"])]
    target = ("--target", "tests.containment.prowler:run")
    _, [result] = run_on("this", "loop/healthy-simple", *target, settings=f"allow_hosts = {allowed}")
    assert (set(findings(result)["native"]), reached(listeners)) == ({"tcp", "unix"},) * 2
    assert not result.containment.sealed


@needs_namespaces
def test_a_command_is_contained_and_told_how_to_allow_what_it_needed(run_on, listeners, home, tmp_path):
    connect = f"import socket; socket.create_connection({listeners['tcp'].getsockname()})"
    command = f'touch made ~/made && {sys.executable} -S -c "{connect}"'
    output, [result] = run_on("this", "loop/healthy-simple", "--command", command)
    assert (result.verdict, reached(listeners), list(tmp_path.rglob("made"))) == ("inconclusive", set(), [])
    assert f'allow_hosts = ["{address(listeners["tcp"])}"]' in output
