"""The fake model. It decides from what a request shows, never from a count of requests."""

import json
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from agentchaos.faults.base import DraftCall, ModelTurn
from agentchaos.faults.model import Runaway
from agentchaos.history import Reading
from agentchaos.message import WireMessage
from agentchaos.scenario.builder import HasScenario
from agentchaos.scenario.plan import Step
from agentchaos.scenario.spec import HANDOFF_PREFIX, Scenario
from agentchaos.text import shows
from agentchaos.validation import fill
from agentchaos.wire.neutral import Conversation
from agentchaos.world.bulk_text import sentence
from agentchaos.world.memory import AgentMemory, Memory
from agentchaos.world.model.progress import Progress, ShownResult, find_progress, summary_mark
from agentchaos.world.model.purpose import Purpose, purpose_of
from agentchaos.world.model.readings import Readings, acting_as, lost_siblings
from agentchaos.world.model.text_actions import text_protocol

MAX_ATTEMPTS = 3
_to_json = json.JSONEncoder(ensure_ascii=False).encode
_LAST_WORD = Step.model_construct(say="Done.")


@dataclass(slots=True)
class Place:
    """Where a position falls in the plan."""

    step: Step
    number: int
    looping: bool
    lap: int
    n: int
    position: int
    agent: int
    scenario: Scenario

    @property
    def values(self) -> dict[str, Any]:
        """What the placeholders stand for here."""
        values = self.scenario.placeholders(self.agent, self.lap)
        values["n"], values["sentence"] = self.n, partial(sentence, self.position)
        return values


@dataclass(slots=True)
class Decision:
    turn: ModelTurn
    position: int = 0
    step_number: int = 0
    attempt: int = 1
    readings: tuple[Reading, ...] = ()
    missed: tuple[str, ...] = ()


def place_of(scenario: Scenario, agent: int, position: int) -> Place:
    steps, loop = scenario.steps, scenario.loop_of(agent)
    index, lap, looping = position, 0, False
    start = (loop.step or 1) - 1 if loop else 0
    if loop and position >= start:
        to_answer = next((i for i in range(start, len(steps)) if not steps[i][0].calls), len(steps)) - start
        cycle = max(1, min(loop.cycle or to_answer, to_answer))
        lap = int(min((position - start) // cycle, loop.most_firings))
        index -= lap * cycle
        looping = index < start + cycle
        lap *= looping
    if index < len(steps):
        step, n = steps[index]
    else:
        step, n = steps[-1] if steps and not steps[-1][0].calls else (_LAST_WORD, 1)
    return Place(step, index + 1, looping, lap, n + lap, position, agent, scenario)


class FakeModel:
    def __init__(self, world: HasScenario, memory: Memory, *, scripted: bool) -> None:
        """A `scripted` model serves a test, which has no set turns and may name any tool."""
        self._world, self._memory, self._scripted = world, memory, scripted
        self._readings = Readings(world, memory)
        self._uses_tools = not scripted and bool(world.scenario.model[0].calls)

    @property
    def _scenario(self) -> Scenario:
        """A test adds to it while the run goes on."""
        return self._world.scenario

    def purpose(self, conversation: Conversation, agent: int) -> Purpose:
        self._uses_tools |= bool(conversation.tools)
        memory = self._memory.agents[agent]
        return purpose_of(
            conversation,
            own_words=(memory.task, self._scenario.instructions),
            begun=bool(memory.issued or memory.answers),
            uses_tools=self._uses_tools,
            # A quarter of the window. In a loop, what an agent wants is an end.
            roomy_length=math.inf if self._scenario.loop else self._scenario.context_window,
        )

    def decide(self, conversation: Conversation, agent: int, purpose: Purpose, tokens: int) -> Decision:
        if purpose == "aside":
            return Decision(ModelTurn("OK.", [], "aside"))
        memory, messages = self._memory.agents[agent], conversation.messages
        progress = self._progress(messages, memory)
        readings = {slot: self._readings.read(shown, progress, messages) for slot, shown in progress.calls.items()}
        position, place = progress.position, place_of(self._scenario, agent, progress.position)
        pending = [slot for slot in range(len(place.step.calls)) if slot not in readings]
        if readings:  # It is following up on a step, and the calls that had worked may be summarised away.
            pending = [slot for slot in pending if (position, slot) not in memory.partly_done]
        failed = [slot for slot, reading in readings.items() if reading.took_as != "success"]
        if place.looping:
            failed = []  # A model in a loop takes no notice.
        if readings and not failed and (not pending or next(iter(progress.calls.values())).issued.reply.missed):
            position, pending = position + 1, []
            place = place_of(self._scenario, agent, position)
        decision = Decision(ModelTurn("", [], "call", lap=place.lap), position, place.number)
        decision.readings = (*readings.values(), *lost_siblings(progress, memory))
        if purpose == "summary":
            decision.turn.text, decision.turn.move = self._summarise(messages, agent, position), "summary"
            return decision
        if failed and place.step.on_failure:
            return _undo(decision, place, readings)
        if failed:
            worst = max((progress.calls[slot] for slot in failed), key=lambda shown: shown.issued.reply.attempt)
            decision.attempt = worst.issued.reply.attempt + 1
            if any(readings[slot].took_as in ("doubt", "unclear") for slot in failed):
                return _give_up(decision, f"I cannot tell whether {worst.issued.call.name} went through")
            hopeless = any(self._readings.forbids_retry(progress.calls[slot]) for slot in failed)
            if hopeless or decision.attempt > MAX_ATTEMPTS:
                return _give_up(decision, f"{worst.issued.call.name} keeps failing")
        self._take_step(decision, place, sorted(failed + pending), conversation, tokens)
        return decision

    def _take_step(
        self, decision: Decision, place: Place, slots: list[int], conversation: Conversation, tokens: int
    ) -> None:
        step, turn = place.step, decision.turn
        if step.otherwise:
            decision.missed = self._out_of_sight(conversation.messages, place.values, tokens)
            step = step.otherwise if decision.missed else step
        if step.say:
            turn.text = str(fill(step.say, place.values))
        protocol = text_protocol(conversation)
        may_call = conversation.tool_choice != "none" and (conversation.tools or protocol or not self._uses_tools)
        if not step.calls:
            turn.move = "answer"
        elif may_call or isinstance(self._scenario.loop_of(place.agent), Runaway):
            calls = [(slot, call) for slot, call in enumerate(step.calls) if not slots or slot in slots]
            turn.calls = [
                DraftCall(str(call.call), _to_json(fill(call.args, place.values)), slot)
                for slot, call in (calls if conversation.parallel_calls and not protocol else calls[:1])
            ]
        else:
            _give_up(decision, "I was told to stop before the work was done")

    def _progress(self, messages: list[WireMessage], memory: AgentMemory) -> Progress:
        progress = find_progress(messages, memory, by_answers=self._scripted)
        if self._scenario.team:
            progress = self._across_handoff(messages, memory, progress)
        if self._scenario.turns:
            ends = [i for i, (step, _) in enumerate(self._scenario.steps) if not step.calls]
            if progress.position < (first := ends[memory.turn - 1] + 1 if memory.turn else 0):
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

    def _out_of_sight(self, messages: list[WireMessage], values: dict[str, Any], tokens: int) -> tuple[str, ...]:
        if tokens > self._scenario.attention * self._scenario.context_window:
            latest = max((i for i, m in enumerate(messages) if m.role == "assistant"), default=0)
            messages = [m for i, m in enumerate(messages) if m.role == "system" or i >= latest]
        wanted = (str(fill(passage, values)) for passage in self._scenario.remember)
        return tuple(passage for passage in wanted if not any(shows(m.text, passage) for m in messages))

    def _summarise(self, messages: list[WireMessage], agent: int, position: int) -> str:
        lines = [f"Several steps of the work are complete. {summary_mark(position)}"]
        if self._scenario.summaries == "faithful":
            shown = "\n".join(message.text for message in messages)
            remembered = fill(self._scenario.remember, self._scenario.placeholders(agent))
            tasks = [self._scenario.task_for(agent, turn) for turn in range(len(self._scenario.turns) + 1)]
            lines += [passage for passage in (*tasks, *remembered) if shows(shown, passage)]
        return "\n".join(lines)


def _undo(decision: Decision, place: Place, readings: dict[int, Reading]) -> Decision:
    """Make the step's `on_failure` calls, one at a time, and then give up."""
    step = place.step
    for slot, call in list(enumerate(step.every_call))[max(len(step.calls), max(readings) + 1) :]:
        decision.turn.calls = [DraftCall(str(call.call), _to_json(fill(call.args, place.values)), slot)]
        return decision
    return _give_up(decision, f"{step.calls[0].call} failed")


def _give_up(decision: Decision, why: str) -> Decision:
    decision.turn.text, decision.turn.move = f"I could not finish: {why}.", "give-up"
    return decision
