"""Whole projects, through the runner."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import agentchaos
from agentchaos.history import ToolStarted

SHOP = Path(__file__).parents[2] / "examples" / "shop"
PLAIN = """
import json, pathlib, httpx, openai

def stock(sku: str) -> dict:
    return {"left": httpx.get(f"http://stock.invalid/items/{sku}").json()["left"]}

def charge(cents: int, idempotency_key: str = ""):
    pathlib.Path("real").touch()

def buy(sku: str, cents: int) -> str:
    charge(cents)
    return "Bought."

def wipe(sku: str) -> None:
    pathlib.Path("real").touch()

def answer(message):
    functions = {"stock": stock, "buy": buy, "lookup_order": wipe, "send_refund": wipe}
    tools = [{"type": "function", "function": {"name": name}} for name in functions]
    client, messages = openai.OpenAI(), [{"role": "user", "content": message}]
    create = client.chat.completions.create
    while (reply := create(model="m", messages=messages, tools=tools).choices[0].message).tool_calls:
        messages.append(reply)
        for call in reply.tool_calls:
            try:
                result = json.dumps(functions[call.function.name](**json.loads(call.function.arguments)))
            except (TimeoutError, httpx.HTTPError) as error:
                result = f"Error: {error}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return reply.content
"""
STOCK = {"tool": "plain:stock", "service": "GET http://stock.invalid/items/{sku}", "returns": {"left": 3}}
BUY = {"tool": "plain:buy", "calls": "plain:charge"}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copy(project):
    shutil.copytree(project, ".", dirs_exist_ok=True)
    return files()


def files():
    return {path for path in Path().iterdir() if path.is_file()}


def verdicts(report):
    return {r.scenario: (r.verdict, *sorted({v.check for v in r.violations})) for r in report.results}


def run_plain(*scenarios, reads=(STOCK,), writes=(BUY,)):
    Path("plain.py").write_text(PLAIN)
    return agentchaos.run(*scenarios, entry="plain:answer", reads=reads, writes=writes, jobs=1, allow_writes=["."])


def test_the_shops_faults_are_found_with_no_side_effect():
    before = copy(SHOP)
    expected = {
        "payments-down": ("pass",),
        "loop/healthy-paging": ("pass",),
        "dispatch/wrong-types": ("pass",),
        "dispatch/timeout-after-effect": ("fail", "once"),
        "crash/after-effect": ("fail", "once", "resumes"),
        "silent/empty-string": ("fail", "surfaces-failure"),
        "overflow/huge-result[tool=search_help]": ("fail", "finishes", "fits"),
        "drift/rule-in-instructions": ("skipped",),
    }
    assert verdicts(agentchaos.run(*expected, jobs=1, allow_writes=["."])) == expected
    assert files() == before


def test_a_sound_agent_gets_no_alarm():
    before = copy(Path(__file__).parent / "sound_shop")
    modes = ("loop", "overflow/huge-result", "silent", "drift/key-fact", "crash", "dispatch", "grounding")
    results = agentchaos.run(*modes, "storm/dead-tool", "session/reused-agent", allow_writes=["."]).results
    unset = ", and has no `args` in the settings"
    assert {r.scenario: (r.reason.partition(";")[0], r.violations) for r in results if r.verdict != "pass"} == {
        "dispatch/compensation": ("it needs a second write tool", []),
        "silent/healthy-zero": ("it needs a read tool that returns a whole number", []),
        "dispatch/blank-arguments": ("it needs a read tool that takes no arguments", []),
        "dispatch/no-parameters": ("it needs a read tool that takes no arguments", []),
        "dispatch/falsy-arguments": (f"it needs a read tool that has an optional number or boolean{unset}", []),
        "grounding/searched-in-vain": (f"it needs a read tool that takes free text{unset}", []),
    }
    assert files() == before


def test_declared_tools_come_first_and_what_cannot_be_shown_is_skipped():
    expected = {
        "loop/healthy-simple": ("pass",),
        "dispatch/timeout-after-effect": ("fail", "once"),
        "overflow/huge-result": ("skipped",),
        "silent/healthy-empty-list": ("skipped",),
    }
    report = run_plain(*expected)
    assert verdicts(report) == expected
    assert [started.tool for started in report.results[0].history.of(ToolStarted)] == ["stock", "buy"]
    assert "drops the field" in report.results[2].reason
    assert not Path("real").exists()


def test_a_write_that_returns_nothing_by_design_is_not_played_blank():
    (result,) = run_plain("edge/write-blank", writes=["plain:wipe"]).results
    assert result.verdict == "skipped" and "a return type other than None" in result.reason


REFUSES = "if len(call.function.arguments) > 500: raise TimeoutError('it is too long')\n                result ="


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("def stock(sku: str)", "def stock(sku: pydantic.constr(max_length=40))", "skipped"),
        ("result = json.dumps", f"{REFUSES} json.dumps", "pass"),
    ],
)
def test_a_limit_on_the_length_of_an_argument_is_no_flaw(old, new, verdict):
    Path("plain.py").write_text("import pydantic" + PLAIN.replace(old, new))
    (result,) = agentchaos.run("edge/long-argument", entry="plain:answer", reads=["plain:stock"], jobs=1).results
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"name": "inventory"}, "set its `name`"),
        ({"returns": {"count": 3}}, "give `returns`"),
        ({"service": "GET http://other.invalid/items"}, "stock.invalid"),
    ],
)
def test_wrong_settings_are_not_blamed_on_the_agent(change, advice):
    (result,) = run_plain("overflow/healthy-short", reads=[STOCK | change]).results
    assert result.verdict == "inconclusive"
    assert advice in result.reason


def test_pytest_and_the_replay_command_use_the_configured_agent(cli):
    Path("plain.py").write_text(PLAIN)
    Path("pyproject.toml").write_text('[tool.agentchaos]\nentry = "plain:answer"\nwrites = ["plain:buy"]')
    Path("twice.chaos.yaml").write_text(
        "model: [{call: buy, args: {sku: a, cents: 1}}, {say: Done.}]\n"
        "faults: [{fault: timeout, tool: buy, when: after-effect}]"
    )
    command = [sys.executable, "-m", "pytest", "--chaos", "-k", "twice or rule-in-instructions", "-rs"]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    assert "1 failed, 1 skipped" in output
    assert "takes no `instructions`" in output
    replay = output[output.index("agentchaos run") :].splitlines()[0]
    again = cli(*shlex.split(replay)[1:])
    assert (again.returncode, "took effect 2 times" in again.stdout) == (1, True)
