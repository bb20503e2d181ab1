"""The scenarios about sub-agents go to the tools behind one, and are skipped where there is none."""

import pytest

from agentchaos.runner.runner import load_scenarios

FAILS, NOTHING = load_scenarios(["handoff/sub-agent-fails", "handoff/sub-agent-returns-nothing"])


@pytest.mark.parametrize(("entry", "missed", "handled"), [("stock", NOTHING, FAILS), ("swallowing", FAILS, NOTHING)])
def test_an_agent_as_a_tool(shared_runner, entry, missed, handled):
    run = shared_runner(entry=f"tests.agents.delegating:{entry}").run
    failed = run(missed)

    assert [violation.check for violation in failed.violations] == ["hands-back"]
    assert "get_weather" not in failed.tools
    assert run(handled).verdict == "pass"


def test_an_agent_with_no_sub_agent_is_skipped(shared_runner):
    result = shared_runner().run(FAILS)

    assert result.verdict == "skipped"
    assert "found no sub-agent" in result.reason
