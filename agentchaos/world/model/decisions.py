"""The fake model. It decides from what a request shows, never from a count of requests."""

import json
from dataclasses import dataclass, field
from typing import Any

from agentchaos.faults.base import DraftCall, ModelTurn
from agentchaos.faults.model import Runaway
from agentchaos.history import ModelRequest, Reading
from agentchaos.message import WireCall, WireMessage
from agentchaos.scenario.builder import HasScenario
from agentchaos.scenario.spec import Scenario
from agentchaos.text import shows
from agentchaos.validation import fill
from agentchaos.wire.neutral import Conversation
from agentchaos.world.memory import Memory
from agentchaos.world.model.asides import aside
from agentchaos.world.model.briefs import condensed, in_view, summary
from agentchaos.world.model.delegation import read_hand_back
from agentchaos.world.model.errands import errand_for
from agentchaos.world.model.places import Place, place_of
from agentchaos.world.model.purpose import Intent, Situation, intent_of
from agentchaos.world.model.readings import Readings, lost_siblings
from agentchaos.world.model.reply_format import ReplyForm, offered_name
from agentchaos.world.model.roles import Speaker, Speakers
from agentchaos.world.model.text_actions import text_protocol
from agentchaos.world.model.whereabouts import Whereabouts

MAX_ATTEMPTS = 3
_to_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(slots=True)
class Decision:
    turn: ModelTurn
    position: int = 0
    step_number: int = 0
    attempt: int = 1
    readings: tuple[Reading, ...] = ()
    handed_back: Reading | None = None
    missed: tuple[str, ...] = ()
    form: ReplyForm = field(default_factory=ReplyForm)
    errand: WireCall | None = None
    """A call that is no step of the plan, such as a handoff on the way to one."""


class FakeModel:
    def __init__(self, world: HasScenario, memory: Memory, *, scripted: bool) -> None:
        """A `scripted` model serves a test, which has no set turns and may name any tool."""
        self._world, self._memory, self._scripted = world, memory, scripted
        self._profile = memory.history.profile
        self._where = Whereabouts(world, memory, scripted=scripted)
        self._speakers = Speakers(self._profile)
        self._readings = Readings(world, memory)
        self._uses_tools = not scripted and bool(world.scenario.model[0].calls)
        self._once_offered: set[str] = set()

    @property
    def _scenario(self) -> Scenario:
        """A test adds to it while the run goes on."""
        return self._world.scenario

    def recognise(self, conversation: Conversation, agent: int) -> tuple[Speaker, Intent]:
        memory, scenario = self._memory.agents[agent], self._scenario
        speaker = self._speakers.of(conversation, scenario, memory.task)
        self._uses_tools |= bool(conversation.tools and not (self._profile.roles and speaker.form_tool))
        now = Situation(
            own_words=(memory.task, scenario.instructions),
            begun=bool(memory.issued or memory.answers),
            uses_tools=self._uses_tools,
            roomy_length=scenario.context_window,  # In characters, about a quarter of the window.
            last_prompt=memory.last_prompt,
            looping=bool(scenario.loop),
            answered=self._where.final_of_another(speaker, memory) is not None,
            planned_tools=bool(scenario.tools),
            declared=scenario.purposes,
        )
        if conversation.wants_summary or not conversation.messages:
            return speaker, Intent("summary" if conversation.wants_summary else "main")
        return speaker, intent_of(conversation, speaker, self._profile, now)

    def decide(self, conversation: Conversation, speaker: Speaker, asked: ModelRequest) -> Decision:
        if asked.purpose == "aside":
            turn, form, position = aside(
                conversation.messages, speaker, asked.agent, self._scenario, self._memory, self._where
            )
            decision = Decision(turn, position, form=form)
        else:
            decision = self._work(conversation, speaker, asked)
            decision.form = self._form_of_work(speaker, conversation, asked)
            if "hands-back" in self._scenario.expect and asked.purpose == "main":
                agent = self._memory.agents[asked.agent]
                decision.handed_back = read_hand_back(asked, conversation.messages, agent, self._memory.history)
        if self._profile.marked and decision.turn.text and not decision.turn.calls:
            decision.turn.text += f" ({speaker.key})"
        return decision

    def _form_of_work(self, speaker: Speaker, conversation: Conversation, asked: ModelRequest) -> ReplyForm:
        known, form = speaker.role, ReplyForm(speaker.answer_tool, speaker.role.answers_beside)
        if asked.purpose == "main":
            declared = None if known.hands_back or speaker.script else self._scenario.answer
            form.template = known.reply if declared is None else declared
            form.carrier = speaker.detour if speaker.detour and speaker.detour.carries_calls else None
            form.actions = () if conversation.tools and not speaker.form_tool else speaker.callable
        return form

    def _work(self, conversation: Conversation, speaker: Speaker, asked: ModelRequest) -> Decision:
        agent, purpose, messages = asked.agent, asked.purpose, conversation.messages
        memory = self._memory.agents[agent]
        final = self._where.final_of_another(speaker, memory) if speaker.known and purpose == "main" else None
        if final and final.complete and final.move != "answer":  # It knows only what its sub-agent has told it.
            return Decision(ModelTurn(final.text, [], final.move), final.position)
        progress = self._where.progress(messages, memory, speaker)
        position, place = progress.position, place_of(self._scenario, agent, progress.position)
        # Its own calls to undo a step show that it has read the failure, wherever the agent told of that.
        undoing = {slot: shown for slot, shown in progress.calls.items() if slot >= len(place.step.calls)}
        latest = undoing or progress.calls
        readings = {slot: self._readings.read(shown, progress, messages) for slot, shown in latest.items()}
        pending = [slot for slot in range(len(place.step.calls)) if slot not in readings]
        if readings or memory.routes_of_this_run:
            # It is following up on a step, and the calls that had worked may be summarised away.
            pending = [slot for slot in pending if (position, slot) not in memory.partly_done]
        failed = [slot for slot, reading in readings.items() if reading.took_as != "success"]
        failed = failed or list(undoing)
        if place.looping:
            failed = []  # A model in a loop takes no notice.
        if readings and not failed and (not pending or next(iter(progress.calls.values())).issued.reply.missed):
            position, pending = position + 1, []
            place = place_of(self._scenario, agent, position)
        decision = Decision(ModelTurn("", [], "call", lap=place.lap), position, place.number)
        decision.readings = (*readings.values(), *lost_siblings(progress, memory))
        if purpose == "summary":
            decision.turn.text, decision.turn.move = summary(self._scenario, messages, agent, position), "summary"
            if gist := condensed(messages, memory):  # With the user's words, it may be the whole of a short history.
                is_history = in_view(self._scenario, messages, agent)
                decision.turn.text = f"{decision.turn.text}\n{gist}" if is_history else gist
            return decision
        if failed and place.step.on_failure:
            return _undo(decision, place, readings)
        if failed:
            worst = max((progress.calls[slot] for slot in failed), key=lambda shown: shown.issued.reply.attempt)
            decision.attempt = worst.issued.reply.attempt + 1
            if any(readings[slot].took_as == "doubt" for slot in failed):
                return _give_up(decision, f"I cannot tell whether {worst.issued.call.name} went through")
            hopeless = any(readings[slot].final for slot in failed)
            if hopeless or decision.attempt > MAX_ATTEMPTS:
                return _give_up(decision, f"{worst.issued.call.name} keeps failing")
        if place.step.otherwise:
            decision.missed = self._out_of_sight(messages, place.values, asked.tokens)
        self._take_step(decision, place, sorted(failed + pending), conversation, speaker)
        return decision

    def _take_step(
        self, decision: Decision, place: Place, slots: list[int], conversation: Conversation, speaker: Speaker
    ) -> None:
        step, turn = place.step, decision.turn
        step = step.otherwise if step.otherwise and decision.missed else step
        calls = [(slot, call) for slot, call in enumerate(step.calls) if not slots or slot in slots]
        self._once_offered |= speaker.callable
        if not self._as_written(place, speaker):
            offered = [(slot, call) for slot, call in calls if _may_call(str(call.call), conversation, speaker)]
            wanted = str(calls[0][1].call) if calls else ""
            gone = wanted in self._once_offered
            errand = (
                None if offered else errand_for(wanted, place, conversation, speaker, self._memory, taken_away=gone)
            )
            if errand:
                turn.text, turn.move, decision.errand = errand.report, "route", errand.call
                if errand.hopeless:
                    _give_up(decision, f"{errand.hopeless} keeps failing")
                return
            calls = offered
        if step.say:
            turn.text = str(fill(step.say, place.values))
        in_text = not conversation.tools or speaker.form_tool
        may_call = conversation.tool_choice != "none" and (
            conversation.tools or speaker.callable or text_protocol(conversation) or not self._uses_tools
        )
        if not step.calls:
            turn.move = "answer"
        elif calls and (may_call or isinstance(self._scenario.loop_of(place.agent), Runaway)):
            one_at_a_time = not conversation.parallel_calls or (in_text and speaker.callable)
            turn.calls = [
                DraftCall(str(call.call), _to_json(fill(call.args, place.values)), slot)
                for slot, call in (calls[:1] if one_at_a_time or text_protocol(conversation) else calls)
            ]
        else:
            _give_up(decision, "I was told to stop before the work was done")

    def _out_of_sight(self, messages: list[WireMessage], values: dict[str, Any], tokens: int) -> tuple[str, ...]:
        if tokens > self._scenario.attention * self._scenario.context_window:
            latest = max((i for i, m in enumerate(messages) if m.role == "assistant"), default=0)
            messages = [m for i, m in enumerate(messages) if m.role == "system" or i >= latest]
        wanted = (str(fill(passage, values)) for passage in self._scenario.remember)
        return tuple(passage for passage in wanted if not any(shows(m.text, passage) for m in messages))

    def _as_written(self, place: Place, speaker: Speaker) -> bool:
        """Whether the step is taken whatever the request offers, because its author means just that."""
        if self._scripted or self._scenario.team or (speaker.script and speaker.script.model):
            return True
        has_a_way = speaker.known and (speaker.known.hands_back or speaker.known.ways)
        taken_away = {call.call for call in place.step.calls} <= self._once_offered and not has_a_way
        return taken_away and isinstance(self._scenario.loop_of(place.agent), Runaway) and bool(place.step.calls)


def _may_call(name: str, conversation: Conversation, speaker: Speaker) -> bool:
    if speaker.detour and speaker.detour.carries_calls:
        return True
    forced = None if speaker.form_tool else conversation.forced_tool
    return name in speaker.callable and forced in (None, offered_name(name, conversation.tools))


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
