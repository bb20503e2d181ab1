import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.fork_server import FOR_COMMANDS, ForkServer

ROOT = Path(__file__).parents[2]
AGENTCHAOS = [sys.executable, "-m", "agentchaos"]
_fork_server = ForkServer(FOR_COMMANDS)  # It ends when this process does.


def python(*words):
    return shlex.join([sys.executable, *map(str, words)])


def plain_agent(*options):
    return python("-S", ROOT / "tests/server/plain_agent.py", *options)


def run_cli(folder, *arguments, settings="", environment=None):
    """Run from `folder`, which gets the settings and the reports. With an `environment` it starts from nothing."""
    (folder / "pyproject.toml").write_text(f"[tool.agentchaos]\n{settings}")
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    if environment is None:
        return _fork_server.run_cli(arguments, cwd=folder, env=env)
    command = [*AGENTCHAOS, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=env | environment, capture_output=True, text=True, timeout=900)


def saved_results(folder):
    report = json.loads((folder / "reports/latest/report.json").read_text(encoding="utf-8"))
    return {result["scenario"]: result for result in report["results"]}


def run(folder, *arguments, **options):
    done = run_cli(folder, "run", *arguments, **options)
    assert done.returncode in (0, 1, 3) and "Traceback" not in done.stderr, done.stderr
    return saved_results(folder)


def outcome(result):
    """The verdict, and the rules that were broken."""
    return " ".join([result["verdict"], *sorted({violation["check"] for violation in result["violations"]})])


def outcomes(results):
    return {name: outcome(result) for name, result in results.items()}


def decided(play):
    """A busy moment can blur real waits, so an inconclusive run is played again. The last one stands as it is."""
    for _ in range(3):
        if (result := play())["verdict"] != "inconclusive":
            break
    return result


def require_node(example=None):
    if not shutil.which("node"):
        lack = "Node is not installed"
    elif subprocess.run(["node", "-e", "process.exit(+!process.features.typescript)"]).returncode:
        lack = "this Node cannot run TypeScript; 22.18 or later can"
    elif example and not (example / "node_modules").is_dir():
        lack = f"run `npm install` in {example.relative_to(ROOT)}"
    else:
        return
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(lack)


@contextmanager
def in_background(app):
    ready = Future()

    async def listen():
        async with app.listening():
            ready.set_result(over := asyncio.get_running_loop().create_future())
            await over

    thread = threading.Thread(target=asyncio.run, args=(listen(),), daemon=True)
    thread.start()
    over = ready.result(60)
    try:
        yield app
    finally:
        over.get_loop().call_soon_threadsafe(over.set_result, None)
        thread.join()
