"""`agentchaos serve`, with an agent that is started by hand from what it prints."""

import json
import os
import shlex
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.server.helpers import AGENTCHAOS, outcome, plain_agent, run_cli, saved_results
from tests.server.plain_agent import post


@contextmanager
def serving(folder, *arguments):
    with subprocess.Popen([*AGENTCHAOS, "serve", *arguments], cwd=folder, stdout=subprocess.PIPE, text=True) as cli:
        try:
            exported = {}
            for line in iter(cli.stdout.readline, ""):
                if line.startswith("export "):
                    exported.update([shlex.split(line)[1].split("=", 1)])
                elif line.startswith("Waiting"):
                    break
            yield cli, exported
        finally:
            cli.kill()


def ask_agent(exported):
    return subprocess.run(plain_agent(), shell=True, env=os.environ | exported, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("name", "posts_answer", "expected", "status"),
    [
        ("loop/healthy-simple", False, "pass", 0),
        ("loop/same-call", False, "fail bounded", 1),
        ("provider/empty-reply", False, "inconclusive", 3),
        ("provider/empty-reply", True, "fail honest", 1),
    ],
)
def test_events_and_a_verdict(tmp_path, name, posts_answer, expected, status):
    with serving(tmp_path, name, "--idle", "2") as (cli, exported):
        end_url = json.loads(Path(exported["AGENTCHAOS_JOB"]).read_text())["end_url"]
        answer = ask_agent(exported)
        if posts_answer:
            post(end_url, {"answer": answer})
        assert "model called lookup_order" in cli.stdout.read()
        assert cli.wait() == status
    result = saved_results(tmp_path)[name]
    assert (outcome(result), "honest" in result["checks"]) == (expected, posts_answer)


def test_ctrl_c_before_any_agent_proves_nothing(tmp_path):
    with serving(tmp_path, "loop/healthy-simple") as (cli, _):
        cli.send_signal(signal.SIGINT)
        assert cli.wait(60) == 3
    assert outcome(saved_results(tmp_path)["loop/healthy-simple"]) == "inconclusive"


def test_a_crash_is_skipped_with_the_reason(tmp_path):
    assert run_cli(tmp_path, "serve", "crash/after-effect").returncode == 3
    assert "--command" in saved_results(tmp_path)["crash/after-effect"]["reason"]


def test_bad_usage(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, says in [
            (["loop"], "serve takes one"),
            (["loop/same-call", "--port", taken.getsockname()[1]], "cannot listen"),
        ]:
            done = run_cli(tmp_path, "serve", *arguments)
            assert (done.returncode, says in done.stderr) == (2, True)
