"""What is set up for each tool, or for each sub-agent, is tested on each."""

from pathlib import Path

import agentchaos
from agentchaos.profile import Profile
from agentchaos.profile.roles import KnownRole, Way
from agentchaos.profile.tools import FoundTool
from agentchaos.runner.runner import load_scenarios
from agentchaos.user_tools.every_tool import tools_to_play
from agentchaos.user_tools.rewrite import adapt
from agentchaos.user_tools.toolkit import Toolkit


def test_each_dangerous_tool_must_wait_for_approval(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "agents")
    settings = {"approval": {"tools": ["reboot", "erase"]}, "arguments": {"ask": "{approve}"}}
    report = agentchaos.run("approval/denied", entry="estate:asks_before_a_reboot", jobs=1, **settings)
    assert {result.scenario: result.verdict for result in report.results} == {
        "approval/denied[tool=reboot]": "pass",
        "approval/denied[tool=erase]": "inconclusive",  # Its replaced body might have asked.
    }


def test_each_sub_agent_takes_all_the_steps_of_a_play_of_its_own():
    teams = {"desk": ["get_ticket", "close_ticket"], "library": ["search_wiki", "get_page"]}
    roles = {key: KnownRole(tools=names, job="works", hands_back=True) for key, names in teams.items()}
    roles["lead"] = KnownRole(job="works", ways=[Way(call=f"ask_{key}", to=[key]) for key in teams])
    schema = {"type": "object", "properties": {"key": {"type": "string"}}, "required": ["key"]}
    found = {
        name: FoundTool(name=name, kind="function", bodies=[f"app:{name}:1"], parameters=schema)
        for names in teams.values()
        for name in names
    }
    tools = Toolkit().playable(Profile(tools=found, roles=roles))
    [fails] = load_scenarios(["handoff/sub-agent-fails"])
    plays = [adapt(fails.focused_on(name), tools) for name in tools_to_play(fails, tools)]
    assert [set(play.tools) for play in plays] == [set(names) for names in teams.values()]


def test_a_write_meets_each_failure_of_its_service_in_a_play_of_its_own():
    [scenario] = load_scenarios(["edge/write-error-status"])
    found = {name: FoundTool(name=name, kind="function", bodies=[f"app:{name}:1"]) for name in ("pay", "send")}
    tools = Toolkit().playable(Profile(tools=found))
    assert tools_to_play(scenario.changed(needs=[]), tools) == ["pay", "send"]


def test_a_made_up_name_is_close_to_the_agents_own_write():
    [scenario] = load_scenarios(["dispatch/near-name"])
    found = {
        name: FoundTool(name=name, kind="function", bodies=[f"app:{name}:1"]) for name in ("get_seat", "book_seat")
    }
    assert adapt(scenario, Toolkit().playable(Profile(tools=found))).faults[0].called == "book_seat_fee"
