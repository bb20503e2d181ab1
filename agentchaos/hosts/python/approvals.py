"""Answering an agent that pauses for approval: it returns with a call still to be made, and is called to go on."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from agentchaos.history import ModelRequest
from agentchaos.hosts.python.entry import EntryPoint
from agentchaos.job import Job
from agentchaos.scenario.plan import KEY_PARAMETER
from agentchaos.world.memory import CallRecord
from agentchaos.world.tools.execution import last_calls
from agentchaos.world.world import World


class PausingEntry:
    def __init__(self, entry: EntryPoint, resume: EntryPoint, tools: Collection[str]) -> None:
        self._entry, self._resume, self._tools = entry, resume, tools
        self.world: World | None = None

    def as_target(self) -> Callable[[Job], Any]:
        return self._run_async if self._entry.is_async else self._run

    def _run(self, job: Job) -> Any:
        answer = self._entry.call(job)
        for approved in self._decisions(job):
            answer = self._resume.call(job, approved=approved)
        return answer

    async def _run_async(self, job: Job) -> Any:
        answer = await self._entry.call(job)
        for approved in self._decisions(job):
            answer = await self._resume.call(job, approved=approved)
        return answer

    def _decisions(self, job: Job) -> Iterator[bool]:
        """Where a scenario is not about approval, the person says yes."""
        answered: set[int] = set()
        while paused := next((call for call in self._waiting() if id(call) not in answered), None):
            answered.add(id(paused))
            arguments = {name: value for name, value in (paused.arguments or {}).items() if name != KEY_PARAMETER}
            yield paused.call.name not in job.dangerous_tools or job.approve(paused.call.name, arguments)

    def _waiting(self) -> list[CallRecord]:
        assert self.world
        agent, events = self.world.caller() or 0, self.world.memory.history.events
        return [
            call
            for call in last_calls(self.world, agent)
            if call.call.name in self._tools and call.sound and not call.executed
            if not any(
                isinstance(event, ModelRequest) and (event.agent, event.purpose) == (agent, "main")
                for event in events[call.reply.seq :]
            )
        ]
