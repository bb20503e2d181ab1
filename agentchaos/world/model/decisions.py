"""The fake model. It decides from what a request shows, never from a count of requests."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

from agentchaos.errors import Unsuitable
from agentchaos.faults.base import DraftCall, ModelTurn
from agentchaos.faults.model import Runaway
from agentchaos.history import ModelReply, ModelRequest, Reading
from agentchaos.message import WireCall, WireMessage
from agentchaos.profile.roles import Way
from agentchaos.scenario.builder import HasScenario
from agentchaos.scenario.plan import OWN_PLAN_SPAN
from agentchaos.scenario.spec import HANDOFF_PREFIX, Scenario
from agentchaos.text import excerpt, shows
from agentchaos.validation import fill
from agentchaos.wire.neutral import Conversation
from agentchaos.world.memory import AgentMemory, Memory
from agentchaos.world.model.places import Place, place_of
from agentchaos.world.model.progress import Progress, ShownResult, find_progress, summary_mark
from agentchaos.world.model.purpose import Purpose, Situation, purpose_of
from agentchaos.world.model.readings import Readings, acting_as, lost_siblings
from agentchaos.world.model.reply_format import ReplyForm, arguments_for, offered_name
from agentchaos.world.model.roles import Speaker, speaker_of
from agentchaos.world.model.routes import as_listed, way_to
from agentchaos.world.model.text_actions import text_protocol

MAX_ATTEMPTS = 3
_to_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(slots=True)
class Decision:
    turn: ModelTurn
    position: int = 0
    step_number: int = 0
    attempt: int = 1
    readings: tuple[Reading, ...] = ()
    missed: tuple[str, ...] = ()
    form: ReplyForm = field(default_factory=ReplyForm)
    errand: WireCall | None = None
    """A call that is no step of the plan, such as a handoff on the way to one."""


class FakeModel:
    def __init__(self, world: HasScenario, memory: Memory, *, scripted: bool) -> None:
        """A `scripted` model serves a test, which has no set turns and may name any tool."""
        self._world, self._memory, self._scripted = world, memory, scripted
        self._profile = memory.history.profile
        self._readings = Readings(world, memory)
        self._uses_tools = not scripted and bool(world.scenario.model[0].calls)
        self._once_offered: set[str] = set()

    @property
    def _scenario(self) -> Scenario:
        """A test adds to it while the run goes on."""
        return self._world.scenario

    def recognise(self, conversation: Conversation, agent: int) -> tuple[Speaker, Purpose]:
        memory, scenario = self._memory.agents[agent], self._scenario
        speaker = speaker_of(conversation, scenario, self._profile, memory.task)
        self._uses_tools |= bool(conversation.tools and not (self._profile.roles and speaker.form_tool))
        now = Situation(
            own_words=(memory.task, scenario.instructions),
            begun=bool(memory.issued or memory.answers),
            uses_tools=self._uses_tools,
            # A quarter of the window. In a loop, what an agent wants is an end.
            roomy_length=math.inf if scenario.loop else scenario.context_window,
            answered=self._final_of_another(speaker, memory) is not None,
            planned_tools=bool(scenario.tools),
        )
        return speaker, purpose_of(conversation, speaker, self._profile, now) if conversation.messages else "main"

    def decide(self, conversation: Conversation, speaker: Speaker, asked: ModelRequest) -> Decision:
        if asked.purpose == "aside":
            decision = self._aside(conversation.messages, speaker, asked.agent)
        else:
            decision = self._work(conversation, speaker, asked)
            decision.form = self._form_of_work(speaker, conversation, asked)
        if self._profile.marked and decision.turn.text and not decision.turn.calls:
            decision.turn.text += f" ({speaker.key})"
        return decision

    def _form_of_work(self, speaker: Speaker, conversation: Conversation, asked: ModelRequest) -> ReplyForm:
        known, form = speaker.known or speaker.shown, ReplyForm()
        form.tool = speaker.form_tool.name if speaker.form_tool else known.answer_tool
        if asked.purpose == "main":
            declared = None if known.hands_back or speaker.script else self._scenario.answer
            form.template = known.reply if declared is None else declared
            form.carrier = speaker.detour if speaker.detour and speaker.detour.carries_calls else None
            form.actions = () if conversation.tools and not speaker.form_tool else speaker.callable
        return form

    def _aside(self, messages: list[WireMessage], speaker: Speaker, agent: int) -> Decision:
        """What a guardrail, a router, a planner or a formatter says."""
        memory, known = self._memory.agents[agent], speaker.known or speaker.shown
        decision = Decision(ModelTurn("OK.", [], "aside"))
        tool = speaker.form_tool.name if speaker.form_tool else known.answer_tool
        form = decision.form = ReplyForm(tool, known.reply, unrehearsed=not (speaker.known or self._profile.marked))
        if final := self._final_of_another(speaker, memory):
            form.template = known.reply if known.closing is None else known.closing or None
            if known.job != "aside" or not speaker.known:
                decision.turn.text = final.text.removesuffix(f" ({self._role_of(final)})")
                decision.position = final.position
            if known.job == "writes" and final.complete:
                decision.turn.move = final.move
        elif known.ways or known.job == "briefs":
            progress = self._progress(messages, memory, speaker)
            position = progress.position + bool(progress.calls)
            if known.job == "briefs":
                decision.turn.text = self._brief(messages, agent, position)
            for call in place_of(self._scenario, agent, position).step.calls[:1]:
                later = [as_listed(str(c.call), self._scenario) for step in self._scenario.model for c in step.calls]
                way = way_to(as_listed(str(call.call), self._scenario), known, self._profile, later)
                form.template = way.reply if way and not way.call else form.template
        if speaker.script:
            form.template = speaker.script.reply
        return decision

    def _work(self, conversation: Conversation, speaker: Speaker, asked: ModelRequest) -> Decision:
        agent, purpose, messages = asked.agent, asked.purpose, conversation.messages
        memory = self._memory.agents[agent]
        final = self._final_of_another(speaker, memory) if speaker.known and purpose == "main" else None
        if final and final.complete and final.move != "answer":  # It knows only what its sub-agent has told it.
            return Decision(ModelTurn(final.text, [], final.move), final.position)
        progress = self._progress(messages, memory, speaker)
        readings = {slot: self._readings.read(shown, progress, messages) for slot, shown in progress.calls.items()}
        position, place = progress.position, place_of(self._scenario, agent, progress.position)
        pending = [slot for slot in range(len(place.step.calls)) if slot not in readings]
        if (
            readings or memory.routes_of_this_run
        ):  # It is following up on a step, and the calls that had worked may be summarised away.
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
            if not offered and self._go_round(decision, place, wanted, conversation, speaker):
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

    def _as_written(self, place: Place, speaker: Speaker) -> bool:
        """Whether the step is taken whatever the request offers, because its author means just that."""
        spelt_out = self._scripted or self._scenario.team or (speaker.script and speaker.script.model)
        runaway = isinstance(self._scenario.loop_of(place.agent), Runaway)
        taken_away = all(call.call in self._once_offered for call in place.step.calls) and not self._errand_known(
            speaker
        )
        return bool(spelt_out or (runaway and taken_away and place.step.calls))

    def _errand_known(self, speaker: Speaker) -> bool:
        return bool(speaker.known and (speaker.known.hands_back or speaker.known.ways))

    def _go_round(
        self, decision: Decision, place: Place, wanted: str, conversation: Conversation, speaker: Speaker
    ) -> bool:
        """Make a move that the plan does not have, if one is needed. `wanted` is empty at the final answer."""
        memory, known = self._memory.agents[place.agent], speaker.known or speaker.shown
        listed = as_listed(wanted, self._scenario)
        if conversation.tool_choice == "none" or not conversation.tools or speaker.form_tool:
            return False
        earlier = [reply for reply in memory.routes_of_this_run if self._role_of(reply) == speaker.key]
        way = speaker.detour if speaker.detour and not speaker.detour.carries_calls else None
        if conversation.forced_tool:
            planned = (call for step in self._scenario.model for call in step.calls)
            same = (
                c.args for c in planned if offered_name(str(c.call), conversation.tools) == conversation.forced_tool
            )
            way = Way(call=conversation.forced_tool, reply=fill(next(same, None), place.values))
        elif not wanted:
            way = None if earlier or memory.final else way
        elif way is None and listed not in known.tools:
            way = way_to(listed, speaker.shown, self._profile)
        if way is None and (not wanted or listed in known.tools):
            return False  # The agent has taken the tool away, as it may to end a loop.
        tries = [reply for reply in earlier if reply.position == place.position]
        if way is None and (not known.hands_back or len(tries) >= MAX_ATTEMPTS):
            if speaker.known is None and (wanted in self._once_offered or not self._profile.roles):
                return False
            raise Unsuitable(f"the model found no way to {wanted} from the role that begins {excerpt(known.opening)}")
        # Work that was begun and never reported on must not be done again.
        unreported = (
            tries and memory.handed is tries[-1] and memory.issued and memory.issued[-1].reply.seq > tries[-1].seq
        )
        if way and (len(tries) >= MAX_ATTEMPTS or (unreported and not conversation.forced_tool)):
            _give_up(decision, f"{way.call} keeps failing")
            return True
        brief = self._brief(conversation.messages, place.agent, place.position)
        decision.turn.move = "route"
        if way is None:
            decision.turn.text = f"I have done my part, and {wanted} is next. {summary_mark(place.position)}"
        else:
            decision.errand = WireCall("", way.call, arguments_for(way, brief, conversation, tool=wanted))
        return True

    def _role_of(self, reply: ModelReply) -> str:
        return self._memory.history.get(reply.request, ModelRequest).role

    def _final_of_another(self, speaker: Speaker, memory: AgentMemory) -> ModelReply | None:
        """A test's plan has no roles, and a role's own plan no part in the scenario's."""
        if memory.final is None or self._scripted or (speaker.script and speaker.script.model):
            return None
        return memory.final if self._role_of(memory.final) != speaker.key else None

    def _progress(self, messages: list[WireMessage], memory: AgentMemory, speaker: Speaker) -> Progress:
        scripts = self._scenario.roles
        if any(script.model for script in scripts):
            plan = scripts.index(speaker.script) + 1 if speaker.script and speaker.script.model else 0
            memory = memory.of_plan(plan)
            if plan:
                start = Progress(plan * OWN_PLAN_SPAN)
                return max(find_progress(messages, memory, by_answers=True), start, key=lambda found: found.rank)
        progress = find_progress(messages, memory, by_answers=self._scripted)
        # Whoever is handed the work may begin a new conversation.
        taking_over = self._final_of_another(speaker, memory) and (speaker.known or self._profile.marked)
        handed = memory.handed if memory.routes_of_this_run or (taking_over and not self._scenario.team) else None
        if handed and (handed.position, False) > progress.rank:
            progress = Progress(handed.position, since=len(messages))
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
        kept = self._in_view(messages, agent) if self._scenario.summaries == "faithful" else []
        return "\n".join((f"Several steps of the work are complete. {summary_mark(position)}", *kept))

    def _brief(self, messages: list[WireMessage], agent: int, position: int) -> str:
        """What one role tells another that is to carry on."""
        return "\n".join((*self._in_view(messages, agent), *[summary_mark(position)] * bool(position))) or "Carry on."

    def _in_view(self, messages: list[WireMessage], agent: int) -> list[str]:
        shown = "\n".join(message.text for message in messages)
        remembered = fill(self._scenario.remember, self._scenario.placeholders(agent))
        tasks = [self._scenario.task_for(agent, turn) for turn in range(len(self._scenario.turns) + 1)]
        return [passage for passage in (*tasks, *remembered) if shows(shown, passage)]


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
