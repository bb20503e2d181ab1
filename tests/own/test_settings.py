"""Loading a project's entry point and tools, and rewriting scenarios for them."""

import asyncio
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from agentchaos.errors import Unsuitable, UsageError
from agentchaos.hosts.python.child import load_target
from agentchaos.profile import Profile
from agentchaos.runner.runner import load_scenarios
from agentchaos.settings import read_project
from agentchaos.validation import fill

MODULE = """
import datetime
from typing import Literal
LIMIT = 3
def answer(message): ...
def picky(message, user): ...
async def streaming(message, thread_id, user):
    yield message
    yield f" {thread_id} {user}"
def rates(day: datetime.date) -> str: ...
def mood(kind: Literal["good", "bad"]) -> str: ...
def person(name: str) -> dict: ...
def search(words: str) -> dict: ...
def count(shelf: int) -> int: ...
def lookup_order(number: int) -> dict: ...
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    Path("mine.py").write_text(MODULE)

    def load(settings, entry="answer"):
        Path("pyproject.toml").write_text(f'[tool.agentchaos]\nentry = "mine:{entry}"\n{settings}')
        return load_target(read_project())

    yield load
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(
    ("entry", "settings", "line", "cause"),
    [
        ("answr", "", 2, "did you mean 'answer'"),
        ("picky", "", 2, "missing a required argument: 'user'"),
        ("picky", 'arguments = {user = "{sesion_id}"}', 3, "did you mean 'session_id'"),
        ("answer", 'target = "mine:answer"', 2, "not both"),
        ("answer", 'reads = [\n"mine:count",\n"mine:cuont",\n]', 5, "did you mean 'count'"),
        ("answer", 'reads = ["mine:LIMIT"]', 3, "not a Python function"),
        ("answer", 'reads = ["mine:count"]\nwrites = ["mine:count"]', 4, "declared twice"),
        ("answer", 'reads = [{tool = "mine:count", retruns = 1}]', 3, "did you mean 'returns'"),
        ("answer", '[[tool.agentchaos.reads]]\ntool = "mine:count"\nargs = {shelf = "a"}', 5, "not of type 'integer'"),
        ("answer", '[[tool.agentchaos.reads]]\ntool = "mine:count"\nreturns = "many"', 5, "count returns int"),
        ("answer", 'writes = [{service = "pay.invalid"}]', 3, "is written like"),
    ],
)
def test_a_mistake_names_its_line(load, entry, settings, line, cause):
    with pytest.raises(UsageError, match=rf"pyproject.toml:{line}: .*{re.escape(cause)}"):
        load(settings, entry)


def test_an_entry_point_gets_what_it_asks_for(load):
    target = load('arguments = {user = "u-{session_id}"}', "streaming")
    assert asyncio.run(target.call(SimpleNamespace(task="Hi", session_id="s"))) == "Hi s u-s"


def sent(target, name, laps=1):
    scenario = target.adapt(*load_scenarios([name]), Profile(rehearsing=True))
    agents, calls = range(scenario.fleet.agents), [call for step in scenario.model for call in step.calls]
    return [
        str(fill(call.args, scenario.placeholders(agent, lap)))
        for agent in agents
        for lap in range(laps)
        for call in calls
    ]


@pytest.mark.parametrize(
    ("name", "laps", "different"),
    [("loop/same-call", 20, 1), ("loop/runaway", 70, 70), ("loop/healthy-polling", 1, 1), ("storm/dead-tool", 1, 10)],
)
@pytest.mark.parametrize("tool", ["lookup_order", "rates"])
def test_arguments_differ_where_the_scenarios_do(load, tool, name, laps, different):
    assert len(set(sent(load(f'reads = ["mine:{tool}"]'), name, laps))) == different


@pytest.mark.parametrize(
    ("tool", "name", "why"),
    [
        ("mood", "loop/healthy-paging", "can differ in more ways"),
        ("person", "loop/drifting-arguments", "takes free text"),
        ("person", "dispatch/awkward-text", "takes free text"),
        ("lookup_order", "loop/drifting-arguments", "takes free text"),
        ("mood", "crash/after-effect", "no write tool"),
        ("count", "overflow/huge-result", "room for text"),
    ],
)
def test_a_scenario_that_cannot_be_true_is_unsuitable(load, tool, name, why):
    with pytest.raises(Unsuitable, match=why):
        sent(load(f'reads = ["mine:{tool}"]'), name)


def test_a_reworded_search_is_played_on_a_tool_that_takes_words(load):
    calls = sent(load('reads = ["mine:person", "mine:search"]'), "loop/drifting-arguments", 5)
    assert len({call for call in calls if call.startswith("{'words': 'blue desk lamp")}) == 5


def test_a_file_that_names_the_projects_tools_is_left_alone(load):
    target = load('reads = ["mine:count", "mine:lookup_order"]')
    for name, args in (("own", "number: 77"), ("wrong", "numbr: 77"), ("catalogue", "order_id: A1")):
        Path(f"{name}.chaos.yaml").write_text(f"model: [{{call: lookup_order, args: {{{args}}}}}, {{say: Done.}}]")
    assert sent(target, "own") == ["{'number': 77}"]
    assert sent(target, "catalogue") == ["{'number': 1}"]
    with pytest.raises(UsageError, match="no parameter 'numbr'"):
        sent(target, "wrong")


def test_another_target_drops_the_tools(load):
    load('reads = ["mine:count"]')
    assert read_project().but(target="mine:answer").tool_names == ["count"]
    assert read_project().but(target="other:agent").tool_names == []
