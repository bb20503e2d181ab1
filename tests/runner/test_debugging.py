"""From a finding to its cause: replay commands, tracebacks and the debugger."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from agentchaos.errors import UsageError, users_traceback
from agentchaos.runner.runner import load_scenarios
from agentchaos.settings import Project

AGENT = """\
import threading, time, urllib.request, json, os

def ask(job):
    messages = [{"role": "user", "content": job.task}]
    tools = [{"type": "function", "function": {"name": tool.__name__}} for tool in job.tools]
    while True:
        body = json.dumps({"model": "gpt-4o", "messages": messages, "tools": tools}).encode()
        request = urllib.request.Request("https://api.openai.com/v1/chat/completions", body)
        messages.append(reply := json.load(urllib.request.urlopen(request))["choices"][0]["message"])
        if not reply.get("tool_calls"):
            return reply["content"]
        for call in reply["tool_calls"]:
            tool = next(tool for tool in job.tools if tool.__name__ == call["function"]["name"])
            result = tool(**json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})

def parse(answer):
    clue = answer.upper()
    return json.loads(answer)

def agent(job):
    answer = ask(job)
    if "stop" in job.task:
        timer = threading.Timer(5, print, ["too early"])
        timer.start()
        breakpoint()
        assert timer.is_alive()
        timer.cancel()
    return parse(answer) if "raise" in job.task else answer
"""
VARIANTS = "id: chosen\neach: {word: ['raise a/b [c]', calm, stop]}\ntask: '{word}'\nmodel: [{say: hello}]\n"


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "mine.py").write_text(AGENT)
    (tmp_path / "loop.chaos.yaml").write_text(VARIANTS)

    def run(command, keys=""):
        arguments = [sys.executable, "-m", *shlex.split(command)]
        return subprocess.run(arguments, cwd=tmp_path, input=keys, capture_output=True, text=True, timeout=200)

    return run


def test_a_finding_has_a_traceback_and_replays_under_the_debugger_beside_the_report(shell, tmp_path):
    first = shell("agentchaos run loop.chaos.yaml --target mine:agent")
    saved = (tmp_path / "reports/latest/report.json").read_text()
    # With nobody at the keyboard, the breakpoint is passed.
    assert [result["verdict"] for result in json.loads(saved)["results"]] == ["fail", "pass", "pass"]
    lines = [line[12:] for line in first.stdout.partition("  Traceback")[2].replace(" ", " " * 12, 1).splitlines()]
    assert lines[:4] == [
        'File "mine.py", line 29, in agent',
        '  return parse(answer) if "raise" in job.task else answer',
        'File "mine.py", line 19, in parse',
        "  return json.loads(answer)",
    ]
    assert lines[4].startswith("JSONDecodeError: ")
    again = shell(f"{lines[5]} --pdb", keys="p clue[:5]\nup\np job.task\nc\n")
    assert again.returncode == 1
    for seen in ("Running 1 scenario", "The agent raised JSONDecodeError", "(Pdb) 'HELLO'", "(Pdb) 'raise a/b [c]'"):
        assert seen in again.stdout
    assert (tmp_path / "reports/latest/report.json").read_text() == saved


@pytest.mark.parametrize(("fork", "last", "code"), [("true", "c", 0), ("false", "q", 3)])
def test_time_stands_still_at_a_breakpoint(shell, tmp_path, fork, last, code):
    (tmp_path / "pyproject.toml").write_text(f"[tool.agentchaos]\nfork = {fork}\n")
    wait = "!__import__('ctypes').CDLL(None).usleep(600_000)"
    done = shell(
        "agentchaos run loop.chaos.yaml[word=stop] --target mine:agent", f"{wait}\np timer.is_alive()\n{last}\n"
    )
    assert (done.returncode, done.stdout.count("[chosen[word=stop], at "), "(Pdb) True" in done.stdout) == (
        code,
        1,
        True,
    )


def test_an_agent_that_cannot_be_rehearsed_shows_its_traceback_and_can_be_debugged(shell, tmp_path):
    (tmp_path / "mine.py").write_text("def agent(job):\n    key = 'absent'\n    return {}[key]\n")
    done = shell("agentchaos run loop --target mine:agent --pdb --jobs 1", "p key\nc\n")
    assert (done.returncode, done.stdout.count("The agent raised KeyError")) == (3, 1)
    assert "(Pdb) 'absent'" in done.stdout
    assert 'File "mine.py", line 3, in agent\n      return {}[key]' in done.stdout


def test_every_address_names_its_scenario_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["loop.chaos.yaml", "-x.yaml", "odd[1].chaos.yml"]
    for name in names:
        (tmp_path / name).write_text(VARIANTS)
    (tmp_path / "tools.chaos.yaml").write_text("each: {tool: [a, b]}\ntools: {}\nmodel: [{say: '{tool}'}]\n")
    project = Project(entry="mine:agent")
    plain = load_scenarios([*names, "storm", "edge"], project)
    for scenario in [*plain, *(each.focused_on("pay") for each in plain), *load_scenarios(["tools"], project)]:
        assert not scenario.address.startswith("-")
        assert load_scenarios([scenario.address], project) == [scenario]
    with pytest.raises(UsageError, match=r"no variant \[word=clam\]; did you mean '\[word=calm\]'"):
        load_scenarios(["loop.chaos.yaml[word=clam]"], project)


def test_a_traceback_follows_causes_through_the_users_code(monkeypatch):
    monkeypatch.chdir(os.path.dirname(__file__))

    def inner():
        json.loads("{")

    try:
        try:
            inner()
        except ValueError as error:
            raise ExceptionGroup("tasks", [error]) from None
    except ExceptionGroup as group:
        wrapped = RuntimeError("gave up")
        wrapped.__cause__ = group
    lines = users_traceback(wrapped)
    assert lines[:2] == ("RuntimeError: gave up", "It was caused by:")
    assert [line for line in lines if line.startswith("  ")] == ["  inner()", '  json.loads("{")']
