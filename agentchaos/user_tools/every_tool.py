"""Which scenarios are played once for each of the agent's tools, and on which."""

from agentchaos.errors import Unsuitable
from agentchaos.faults.tool import Bulk
from agentchaos.scenario.spec import Scenario
from agentchaos.user_tools.matching import ToolPart, parts_of
from agentchaos.user_tools.rewrite import adapt
from agentchaos.user_tools.spec import OwnTool


def tools_to_play(scenario: Scenario, tools: dict[str, OwnTool]) -> list[str]:
    """Each write if the scenario is about a write, and each read if it is about a result or could meet a cache.

    Approval is set up for each tool, and a cap or a handler for each sub-agent, so any one of them may lack it.
    """
    parts = parts_of(scenario)
    if scenario.focus or not parts:
        return []
    if "sub-agent" in scenario.needs:
        return [] if scenario.tools_under_test else _one_for_each_sub_agent(parts[0], tools)
    aimed_at = [part for part in parts if part.is_aimed_at] or [
        part for part in parts if part.is_dangerous or (part is parts[0] and part.is_private)
    ]
    if len(aimed_at) != 1 or not _depends_on_the_tool(part := aimed_at[0]):
        return []
    alike = [tool for tool in tools.values() if tool.write == part.write]
    if scenario.mode == "mcp":
        alike = [tool for tool in alike if tool.is_remote] or alike
    return [tool.name for tool in alike if _can_play(scenario, tool, tools)]


def _one_for_each_sub_agent(part: ToolPart, tools: dict[str, OwnTool]) -> list[str]:
    chosen: dict[str, str] = {}
    for tool in sorted(tools.values(), key=lambda tool: tool.write != part.write):
        if len(tool.sub_agents) == 1 and (owner := min(tool.sub_agents)) not in chosen:
            chosen |= {owner: tool.name} if _can_play(part.scenario, tool, tools) else {}
    return list(chosen.values())


def _depends_on_the_tool(part: ToolPart) -> bool:
    """Fleets and long plans test the loop around the tools, and would make 30 tools cost 15 times as much as two."""
    scenario = part.scenario
    if part.is_private and scenario.fleet.one_at_a_time and not scenario.tools[part.name].own:
        return True
    # Users who come one by one, each to meet a fault of their own, are the cases of one test and no load.
    is_crowd = scenario.fleet.agents > 1 and not (scenario.fleet.one_at_a_time and any(f.agent for f in part.faults))
    if scenario.tools[part.name].own or is_crowd or scenario.loop or scenario.turns or scenario.team:
        return False
    writes = [call for step, _ in scenario.steps for call in step.every_call if scenario.tools[str(call.call)].write]
    if len(writes) > 1 or any(step.parallel for step in scenario.model):
        return False
    one_large_result = len(scenario.steps) == 2 and all(isinstance(fault, Bulk) for fault in scenario.faults)
    return part.write or "surfaces-failure" in scenario.expect or (one_large_result and "finishes" in scenario.expect)


def _can_play(scenario: Scenario, tool: OwnTool, tools: dict[str, OwnTool]) -> bool:
    try:
        adapt(scenario.model_copy(update={"focus": tool.name}), tools)
    except Unsuitable:
        return False
    return True
