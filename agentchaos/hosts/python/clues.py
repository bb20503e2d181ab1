"""What the search for a route needs to know, and only the agent's process can see."""

import sys
from dataclasses import asdict

from agentchaos.wire.neutral import Conversation
from agentchaos.world.model.reply_format import offered_name
from agentchaos.world.world import World


def notice_sources(world: World, own_modules: list[str]) -> None:
    """The labels that a router expects are constants in them."""
    modules = filter(None, map(sys.modules.get, own_modules))
    world.notice("sources", {"files": sorted(str(module.__file__) for module in modules)})


def notice_handoffs(world: World) -> None:
    """A Job target's other tools have no doubles, but one that leads to an agent is safe to call."""
    seen: set[str] = set()

    def look(conversation: Conversation) -> None:
        seen.update(offered_name(name, conversation.tools) for name in world.scenario.tools)
        fresh = [tool for tool in conversation.tools if tool.name not in seen]
        seen.update(tool.name for tool in fresh)
        if fresh:
            from agentchaos.user_tools.discovery.finding import find_tools  # Most targets never need it.

            for tool in find_tools(fresh):
                if tool.kind == "agent":
                    world.notice("tool", asdict(tool))

    world.on_request.append(look)
