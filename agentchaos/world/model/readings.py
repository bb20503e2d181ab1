"""What the fake model makes of each call that a request shows."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from agentchaos.history import Reading, ToolEnded
from agentchaos.message import WireMessage
from agentchaos.scenario.builder import HasScenario
from agentchaos.scenario.spec import HANDOFF_PREFIX, Scenario
from agentchaos.text import shows
from agentchaos.world.memory import AgentMemory, CallRecord, Memory
from agentchaos.world.model.progress import Progress, ShownResult

if TYPE_CHECKING:
    from agentchaos.world.model.outcome import Outcome, Reader


class Readings:
    def __init__(self, world: HasScenario, memory: Memory) -> None:
        self._world, self._memory = world, memory

    @property
    def _scenario(self) -> Scenario:
        return self._world.scenario

    @cached_property
    def _reader(self) -> "Reader":
        from agentchaos.world.model.outcome import (
            Reader,  # Its patterns take longer to compile than a short test to run.
        )

        return Reader()

    def forbids_retry(self, shown: ShownResult) -> bool:
        return shown.issued.sound and self._reader.forbids_retry(shown.text)

    def read(self, shown: ShownResult, progress: Progress, messages: list[WireMessage]) -> Reading:
        issued, ended = shown.issued, shown.issued.ended
        took: Outcome
        if self._scenario.team and issued.call.name.startswith(HANDOFF_PREFIX):
            took = "success" if acting_as(self._scenario, messages) == issued.call.name else "failure"
        elif not issued.sound:
            took = "failure" if shown.text.strip() else "success"
        elif issued.call.name not in self._scenario.tools:
            took = self._reader.read_unseen_outcome(shown.text, flagged=shown.flagged)
        else:
            ended, write = ended or self._cached(shown), self._scenario.tools[issued.call.name].write
            aside = "" if ended and ended.outcome == "ok" else self._newly_said(messages[progress.since :], issued)
            took = self._reader.read(
                shown.text,
                ended,
                flagged=shown.flagged,
                in_prose=not shown.exact,
                write=write,
                took_effect=issued.took_effect,
                aside=aside,
                call=f"{issued.call.name} {issued.call.arguments}",
            )
        if ended is None or ended.outcome != "ok":
            return Reading(issued.call.id, issued.slot, took, shown=shown.text[:200] if issued.executed else "")
        others = [s.issued.ended for s in progress.calls.values() if s is not shown and s.issued.ended]
        return Reading(
            issued.call.id,
            issued.slot,
            took,
            self._reader.conveys(shown.text, ended, [] if shown.in_prose else others[:20]),
        )

    def _cached(self, shown: ShownResult) -> ToolEnded | None:
        """The earlier result that an agent shows in place of running a call again, if it does."""
        for earlier in reversed(self._memory.agents[shown.issued.reply.agent].issued):
            same = earlier.call.name == shown.issued.call.name and earlier.arguments == shown.issued.arguments
            if same and earlier.ended and earlier.ended.outcome != "raised" and shows(shown.text, earlier.ended.text):
                return earlier.ended
        return None

    def _newly_said(self, messages: list[WireMessage], issued: CallRecord) -> str:
        """Notes that follow the results, without the reminders that every request carries."""
        memory = self._memory.agents[issued.reply.agent]
        step_began = next(i.reply.seq for i in memory.issued if i.reply.position == issued.reply.position)
        return " ".join(m.text for m in messages if memory.first_said.get(m.text, 0) > step_began)


def acting_as(scenario: Scenario, messages: list[WireMessage]) -> str:
    system = " ".join(message.text for message in messages if message.role == "system")
    roles = [role.name for role in scenario.team if shows(system, role.instructions)]
    return HANDOFF_PREFIX + roles[0] if len(roles) == 1 else ""


def lost_siblings(progress: Progress, memory: AgentMemory) -> Iterator[Reading]:
    """Calls that worked, yet are missing from a request that shows the failure of another in their reply."""
    shown = [shown.issued for shown in progress.calls.values()]
    for reply in {i.reply.seq: i.reply for i in shown if i.ended and i.ended.outcome == "raised"}.values():
        for slot in reply.slots:
            sibling = memory.results.get((reply.position, slot))
            worked = sibling and sibling.reply is reply and sibling.ended and sibling.ended.outcome == "ok"
            if sibling and worked and slot not in progress.calls:
                yield Reading(sibling.call.id, slot, "success", saw_result=False)
