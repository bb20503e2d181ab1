"""What the model is offered at each step of a turn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from agentchaos.guards import Tool
from agentchaos.guards.tools import ToolDefinition
from agentchaos.loop.guard_set import Guards
from agentchaos.loop.team import Role
from agentchaos.loop.transcript import Transcript

READ_RESULT = "read_result"
RESULT_SHARE = 0.3
"""The share of the window that one result may take."""


class Toolbox:
    def __init__(
        self,
        tools: Mapping[str, Tool],
        team: Sequence[Role],
        window: int,
        guards: Guards,
        transcript: Transcript,
    ) -> None:
        if narrowing := guards.tool_narrowing:
            # Earlier turns count, since "yes, do it" has no keywords of its own.
            tools = {name: tools[name] for name in narrowing.select("\n".join(transcript.tasks), list(tools))}
        self._tools = tools
        self._team = {role.name: role for role in team}
        self._offloading = guards.offloading
        self._window = window
        self._transcript = transcript
        self._searched = 0
        self._has_offloaded = False

    @property
    def role(self) -> Role | None:
        handoffs = self._transcript.turn.handoffs
        return self._team[handoffs[-1].receiver] if handoffs else next(iter(self._team.values()), None)

    def tools(self) -> dict[str, Tool]:
        role = self.role
        tools = {name: tool for name, tool in self._tools.items() if role is None or name in role.tools}
        fresh = self._transcript.exchanges[self._searched :]
        self._searched += len(fresh)
        self._has_offloaded |= any(f"{READ_RESULT}(reference=" in exchange.result for exchange in fresh)
        if self._has_offloaded and self._reader:
            tools[READ_RESULT] = self._reader
        return tools

    def transfers(self) -> dict[str, Role]:
        role = self.role
        return {other.transfer.name: other for other in self._team.values() if role and role.reaches(other)}

    def specs(self) -> list[ToolDefinition]:
        return [tool.spec for tool in self.tools().values()] + [r.transfer for r in self.transfers().values()]

    @cached_property
    def _reader(self) -> Tool | None:
        if self._offloading is None:
            return None
        max_tokens = min(self._offloading.max_tokens, int(RESULT_SHARE * self._window))
        return Tool.of(replace(self._offloading, max_tokens=max_tokens).read_result, writes=False)
