"""How far the work has got for one role, when others may have done a part of it."""

from agentchaos.history import ModelReply, ModelRequest
from agentchaos.message import WireMessage
from agentchaos.scenario.builder import HasScenario
from agentchaos.scenario.plan import OWN_PLAN_SPAN
from agentchaos.scenario.spec import HANDOFF_PREFIX, Scenario
from agentchaos.world.memory import AgentMemory, Memory
from agentchaos.world.model.progress import Progress, ShownResult, find_progress
from agentchaos.world.model.readings import acting_as
from agentchaos.world.model.roles import Speaker


class Whereabouts:
    def __init__(self, world: HasScenario, memory: Memory, *, scripted: bool) -> None:
        self._world, self._memory, self._scripted = world, memory, scripted
        self._profile = memory.history.profile

    @property
    def _scenario(self) -> Scenario:
        return self._world.scenario

    def role_of(self, reply: ModelReply) -> str:
        return self._memory.history.get(reply.request, ModelRequest).role

    def final_of_another(self, speaker: Speaker, memory: AgentMemory) -> ModelReply | None:
        """A test's plan has no roles, and a role's own plan no part in the scenario's."""
        if memory.final is None or self._scripted or (speaker.script and speaker.script.model):
            return None
        return memory.final if self.role_of(memory.final) != speaker.key else None

    def progress(self, messages: list[WireMessage], memory: AgentMemory, speaker: Speaker) -> Progress:
        scripts = self._scenario.roles
        if any(script.model for script in scripts):
            plan = scripts.index(speaker.script) + 1 if speaker.script and speaker.script.model else 0
            memory = memory.of_plan(plan)
            if plan:
                start = Progress(plan * OWN_PLAN_SPAN)
                return max(find_progress(messages, memory, by_answers=True), start, key=lambda found: found.rank)
        progress = find_progress(messages, memory, by_answers=self._scripted)
        # Whoever is handed the work may begin a new conversation.
        taking_over = self.final_of_another(speaker, memory) and (speaker.known or self._profile.marked)
        handed = memory.handed if memory.routes_of_this_run or (taking_over and not self._scenario.team) else None
        if handed and (handed.position, False) > progress.rank:
            progress = Progress(handed.position, since=len(messages))
        if self._scenario.team:
            progress = self._across_handoff(messages, memory, progress)
        if self._scenario.turns:
            ends = [i for i, (step, _) in enumerate(self._scenario.steps) if not step.calls]
            done = self._scenario.answers_before(memory.turn)
            if progress.position < (first := ends[done - 1] + 1 if done else 0):
                return Progress(first)
        return progress

    def _across_handoff(self, messages: list[WireMessage], memory: AgentMemory, progress: Progress) -> Progress:
        """A receiver may begin a new conversation, and its answer may come back as a tool's result."""
        for text, reply in memory.answers.items():
            if messages[-1].role == "tool" and text in messages[-1].text:
                return Progress(reply.position)
        last = next((i for i in reversed(memory.issued) if i.call.name.startswith(HANDOFF_PREFIX)), None)
        if last and progress.position <= last.reply.position and acting_as(self._scenario, messages) == last.call.name:
            return Progress(last.reply.position, {last.slot: ShownResult(last, "")}, len(messages))
        return progress
