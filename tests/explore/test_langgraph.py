from agentchaos import Scenario
from agentchaos.explore.explorer import explore
from agentchaos.explore.tasks import refund, task
from agentchaos.history import Effect, ToolStarted
from agentchaos.settings import Project


def test_finds_the_duplicate_effect_and_the_tool_run_on_cut_arguments(explore_only):
    explore_only("crash", "cut")
    found = {}

    def stop_at_both(finding):
        found.setdefault(finding.check, finding)
        if found.keys() >= {"once", "exact-arguments"}:
            raise KeyboardInterrupt

    project = Project(target="tests.explore.langgraph_agent:streaming", jobs=1)
    explore(project, Scenario(**task(refund("A1"))), max_runs=260, on_finding=stop_at_both)

    assert [fault.name for fault in found["once"].scenario.faults] == ["crash"]
    assert len(found["once"].result.history.of(Effect)) == 2
    assert found["exact-arguments"].result.history.of(ToolStarted)[0].arguments["amount"] == 4
