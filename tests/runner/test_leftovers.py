"""However a run ends, no process, thread, patch or temporary file outlives it."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.conftest import ROOT

LITTERER = """
import os, subprocess, sys, tempfile, time
from tests.agents import plain

def litter():
    daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
    tempfile.mkdtemp(), os.close(tempfile.mkstemp(suffix=b".bin")[0])  # An open file would rule out a fork.
    with open("pids", "a") as pids:
        print(os.getpid(), daemon.pid, file=pids)

litter()

def run(job):
    litter()
    if job.instructions == "get stuck":
        print(file=open("stuck", "w"), flush=True)
        sum(range(10**12))
    return plain.misbehaves(job) if job.instructions in ("spin", "die") else plain.keyed_by_session(job)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "litterer.py").write_text(LITTERER)
    (tmp_path / "tmp").mkdir()
    (tmp_path / "pids").touch()
    (tmp_path / "stuck").touch()
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp"), "PYTHONPATH": str(ROOT)}

    def start(instructions, settings=""):
        (tmp_path / "pyproject.toml").write_text(
            f"[tool.agentchaos]\nwatchdog_seconds = 1\nallow_writes = ['pids', 'stuck']\n{settings}"
        )
        each = f"each: {{order: [{instructions}]}}\ninstructions: '{{order}}'"
        (tmp_path / "a.chaos.yaml").write_text(f"extends: crash/after-effect\n{each}")
        command = [sys.executable, "-m", "agentchaos", "run", "a.chaos.yaml", "--target", "litterer:run"]
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.DEVNULL)

    yield start
    for process in survivors(tmp_path):
        process.kill()


def survivors(folder):
    pids = {int(pid) for pid in (folder / "pids").read_text().split()}
    assert len(pids) >= 4
    listed = psutil.process_iter(["status", "cwd"])
    return [p for p in listed if p.pid in pids and p.info["cwd"] == str(folder) and p.info["status"] != "zombie"]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.mark.parametrize("fork", ["true", "false"])
def test_after_a_crash_a_spin_and_a_death(start, tmp_path, fork):
    assert start("behave, spin, die", f"fork = {fork}").wait() == 1
    assert (survivors(tmp_path), os.listdir(tmp_path / "tmp")) == ([], [])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_after_the_command_is_stopped(start, tmp_path, stop):
    process = start("get stuck")
    assert eventually((tmp_path / "stuck").read_text)
    process.send_signal(stop)
    process.wait()
    assert eventually(lambda: (survivors(tmp_path), os.listdir(tmp_path / "tmp")) == ([], []))


SNAPSHOT = """
import gc, os, random, sys, threading, time
import aiohttp, httpx, httpx2, psutil, pytest, requests, urllib.request
from agentchaos import faults
from agentchaos.job import guard_listeners
from tests.agents import plain

def tool(order_id: str) -> str:
    return "real"

def state():
    loaded = [name for name, module in list(sys.modules.items()) if module and name not in PYTESTS_OWN]
    modules = {name: dict(vars(sys.modules[name])) for name in loaded}
    owners = modules | {v: dict(vars(v)) for held in modules.values() for v in held.values() if type(v) in (type, META)}
    code = {(owner, name): v for owner, held in owners.items() for name, v in held.items() if callable(v)}
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    me = psutil.Process()
    return code, (environment, list(sys.meta_path), time.sleep.__self__, time.time.__self__, tool.__code__,
                  guard_listeners[:], random.getstate(), me.children(), os.listdir(os.environ["TMPDIR"]))

META, PYTESTS_OWN = type(os.PathLike), ("sys", "warnings", "_py_warnings", "_pytest.assertion.util", "_pytest.timing")

@pytest.fixture
def before(request):
    code, rest = state()
    threads = psutil.Process().num_threads()
    yield
    code_now, rest_now = state()
    assert [key for key, value in code.items() if code_now.get(key) is not value] == []
    assert [key for key, value in code_now.items() if key not in code and key[0] in CLASSES
            and "agentchaos" in getattr(value, "__module__", "")] == []
    assert rest_now == rest
    for _ in range(100):
        time.sleep(0.01 * (psutil.Process().num_threads() > threads))
    assert psutil.Process().num_threads() == threads

CLASSES = {owner for owner, _ in state()[0] if not isinstance(owner, str)}

def fail():
    assert False

def interrupt():
    raise KeyboardInterrupt

@pytest.mark.parametrize("end", [str, fail, plain._spin, lambda: time.sleep(10**8), sys.exit, pytest.skip, interrupt])
def test_it(before, chaos, end):
    chaos.tool(tool)
    chaos.model.call("lookup_order", order_id="A1").say("Hi.")
    plain.loop(chaos.job())
    end()
"""


def test_after_the_fixture(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("TMPDIR", str(pytester.mkdir("tmp")))
    pytester.makepyprojecttoml("[tool.agentchaos]\nwatchdog_seconds = 1")
    pytester.makepyfile(SNAPSHOT)
    result = pytester.runpytest_subprocess("-p", "agentchaos.plugin")
    result.assert_outcomes(passed=1, failed=4, skipped=1)
    assert (result.ret, result.errlines, os.listdir(pytester.path / "tmp")) == (pytest.ExitCode.INTERRUPTED, [], [])
