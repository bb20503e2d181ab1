"""All of an agent's own tools: those that its settings declare, and those that a rehearsal found."""

from collections.abc import Collection
from dataclasses import dataclass, field

from agentchaos.profile import Profile
from agentchaos.profile.roles import delegated_tools, sub_agents
from agentchaos.profile.tools import FoundTool
from agentchaos.user_tools.arguments import keep_to_offer
from agentchaos.user_tools.learnt import LearntTool
from agentchaos.user_tools.spec import OwnTool


@dataclass
class Toolkit:
    declared: list[OwnTool] = field(default_factory=list)
    """With their functions or services."""
    named: dict[str, OwnTool] = field(default_factory=dict)
    """Declared only by the name that the model is offered."""
    in_files: dict[str, OwnTool] = field(default_factory=dict)
    """The declared tools that the model calls, by the names that scenario files use."""
    needing_approval: Collection[str] = ()
    _learnt: dict[str, LearntTool] = field(default_factory=dict)

    def learnt(self, found: FoundTool) -> LearntTool:
        """The same one for each scenario, since its examples take time to generate."""
        known = self._learnt.get(found.name)
        if known is None or known.found != found:
            known = self._learnt[found.name] = LearntTool.of_found(found, self.named.get(found.name))
            known.needs_approval = found.name in self.needing_approval
            known.write |= known.needs_approval
        return known

    def playable(self, profile: Profile) -> dict[str, OwnTool]:
        """By the names that scenario files use, with the declared ones first."""
        found = [tool for tool in profile.tools.values() if (tool.bodies or tool.mcp_name) and not tool.obstacle]
        order = {name: index for index, name in enumerate(self.named)}
        found.sort(key=lambda tool: order.get(tool.name, len(order)))
        lost = {tool.declared_as or tool.name for tool in profile.tools.values() if tool.declared and tool.obstacle}
        declared = {name: tool for name, tool in self.in_files.items() if tool.name not in lost}
        offers = {tool.declared_as or tool.name: tool.parameters for tool in profile.tools.values() if tool.declared}
        for tool in declared.values():
            keep_to_offer(tool, offers.get(tool.name, {}))
        tools = declared | {tool.name: self.learnt(tool) for tool in found if tool.name not in self.in_files}
        passed_on = {tool.declared_as or tool.name: tool.passed_on for tool in profile.tools.values()}
        behind, delegated = sub_agents(profile.roles), delegated_tools(profile.roles)
        for tool in tools.values():
            tool.sub_agents = frozenset(key for key in behind if tool.name in delegated & {*profile.roles[key].tools})
            tool.passed_on = passed_on.get(tool.name, ())
        return tools
