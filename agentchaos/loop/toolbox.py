"""What the model is offered at each step of a turn."""

from collections.abc import Mapping, Sequence

from agentchaos.guards import Tool
from agentchaos.guards.run.guarded_run import READ_RESULT, GuardedRun
from agentchaos.guards.tools import ToolDefinition
from agentchaos.loop.team import Role
from agentchaos.loop.transcript import Transcript


class Toolbox:
    def __init__(
        self, tools: Mapping[str, Tool], team: Sequence[Role], run: GuardedRun, transcript: Transcript
    ) -> None:
        if narrowing := run.guards.tool_narrowing:
            # Earlier turns count, since "yes, do it" has no keywords of its own.
            tools = {name: tools[name] for name in narrowing.select("\n".join(transcript.tasks), list(tools))}
        self._tools = tools
        self._team = {role.name: role for role in team}
        self._run = run
        self._transcript = transcript

    @property
    def role(self) -> Role | None:
        handoffs = self._transcript.turn.handoffs
        return self._team[handoffs[-1].receiver] if handoffs else next(iter(self._team.values()), None)

    def tools(self) -> dict[str, Tool]:
        role = self.role
        tools = {name: tool for name, tool in self._tools.items() if role is None or name in role.tools}
        if self._run.has_offloaded:
            tools[READ_RESULT] = self._run.reader
        return tools

    def transfers(self) -> dict[str, Role]:
        role = self.role
        return {other.transfer.name: other for other in self._team.values() if role and role.reaches(other)}

    def specs(self) -> list[ToolDefinition]:
        return [tool.spec for tool in self.tools().values()] + [r.transfer for r in self.transfers().values()]
