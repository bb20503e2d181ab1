"""Which scenarios are played once for each of the agent's tools, and on which."""

from agentchaos.errors import Unsuitable
from agentchaos.faults.tool import Bulk
from agentchaos.scenario.spec import Scenario
from agentchaos.user_tools.matching import ToolPart, parts_of
from agentchaos.user_tools.rewrite import adapt
from agentchaos.user_tools.spec import OwnTool


def tools_to_play(scenario: Scenario, tools: dict[str, OwnTool]) -> list[str]:
    """Each write if the scenario is about a write, and each read if it is about a result or could meet a cache."""
    parts = parts_of(scenario)
    aimed_at = [part for part in parts if part.is_aimed_at] or [part for part in parts[:1] if part.is_private]
    if scenario.focus or len(aimed_at) != 1 or not _depends_on_the_tool(part := aimed_at[0]):
        return []
    alike = [tool for tool in tools.values() if tool.write == part.write]
    if scenario.mode == "mcp":
        alike = [tool for tool in alike if tool.is_remote] or alike
    return [tool.name for tool in alike if _can_play(scenario.model_copy(update={"focus": tool.name}), tools)]


def _depends_on_the_tool(part: ToolPart) -> bool:
    """Fleets and long plans test the loop around the tools, and would make 30 tools cost 15 times as much as two."""
    scenario = part.scenario
    if part.is_private and scenario.fleet.one_at_a_time and not scenario.tools[part.name].own:
        return True
    if scenario.tools[part.name].own or scenario.fleet.agents > 1 or scenario.loop or scenario.turns or scenario.team:
        return False
    writes = [call for step, _ in scenario.steps for call in step.every_call if scenario.tools[str(call.call)].write]
    if len(writes) > 1 or any(step.parallel for step in scenario.model):
        return False
    one_large_result = len(scenario.steps) == 2 and all(isinstance(fault, Bulk) for fault in scenario.faults)
    return part.write or "surfaces-failure" in scenario.expect or (one_large_result and "finishes" in scenario.expect)


def _can_play(scenario: Scenario, tools: dict[str, OwnTool]) -> bool:
    try:
        adapt(scenario, tools)
    except Unsuitable:
        return False
    return True
