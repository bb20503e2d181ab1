import gc
import os
import signal
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from agentchaos.runner.runner import Runner
from agentchaos.settings import Project
from tests.fork_server import ForkServer

ROOT = Path(__file__).parents[1]
# A worker takes a file at a time. These start first, so that none of them is left running alone at the end.
_LONGEST_FILES = (
    "tests/server/test_command.py",
    "tests/server/test_mcp_examples.py",
    "tests/examples/test_hardened.py",
    "tests/examples/test_stock.py",
    "tests/server/test_node_examples.py",
    "tests/runner/",
    "tests/explore/",
    "tests/examples/",
    "tests/snapshots/",
    "tests/server/",
    "tests/test_",
    "tests/world/",
    "tests/plugin/",
    "tests/own/",
)
_WAITING_WORKERS = 2


def pytest_configure():
    # The tests start hundreds of interpreters, which must not each compile what they import.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # Nor need each pytest that they start load these, which takes longer than pytest itself.
    os.environ["PYTEST_ADDOPTS"] = "-p no:faker -p no:langsmith_plugin"
    # Under `&` or nohup these are ignored, and the commands that tests interrupt would inherit that.
    for stop, default in ((signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, signal.SIG_DFL)):
        if signal.getsignal(stop) == signal.SIG_IGN:
            signal.signal(stop, default)


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Some tests sit out real timeouts, and meanwhile the cores can run others."""
    return (yield) + _WAITING_WORKERS


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The SDKs that collection imports are never garbage, so the collector need not keep searching them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    def place(item):
        return next((n for n, start in enumerate(_LONGEST_FILES) if item.nodeid.startswith(start)), len(_LONGEST_FILES))

    items.sort(key=place)


@pytest.fixture(scope="session", autouse=True)
def fork_server():
    with closing(ForkServer()) as server, pytest.MonkeyPatch.context() as patch:
        if sys.platform == "linux":
            patch.setattr("agentchaos.runner.worker_process.subprocess", server)
        yield server


@pytest.fixture(scope="module")
def shared_runner():
    """Starting a runner costs more than most scenarios, so a file's tests share one for the same settings."""
    runners = {}
    with ExitStack() as stack:

        def runner(**settings):
            if (key := repr(settings)) not in runners:
                runners[key] = stack.enter_context(Runner(Project(jobs=1, **settings)))
            return runners[key]

        yield runner


@pytest.fixture
def cli(tmp_path, monkeypatch, fork_server):
    """Runs the real command line in an empty folder, from which this checkout's test agents can be imported."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return lambda *arguments: fork_server.run_cli(arguments, cwd=tmp_path, env=os.environ)
