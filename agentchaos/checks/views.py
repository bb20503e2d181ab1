"""Ways of looking at a history that several checks share."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

from agentchaos.faults import Fault
from agentchaos.history import (
    FINAL_MOVES,
    Approval,
    Effect,
    Event,
    FaultFired,
    History,
    ModelReply,
    ModelRequest,
    Noticed,
    Reading,
    RunEnded,
    RunStarted,
    ToolEnded,
    ToolStarted,
)
from agentchaos.message import WireCall
from agentchaos.scenario.spec import Scenario
from agentchaos.text import shows, words

_LINK_MARKUP = re.compile(r"<[^<>]*>|\]\([^()]*\)")
ANSWERED_BY_A_TOOL = "answered-by-a-tool"
"""The topic of a note that an agent ends its run at some tool by design, as an experiment has shown."""
_MOST_INSERTED = 3
_E = TypeVar("_E", bound=Event)
Intent = tuple[int, int, int]
"""One call of the plan: the agent, the model's position, and the slot. Retries and restarts share it."""


def by_agent(events: Iterable[_E]) -> dict[int, list[_E]]:
    grouped = defaultdict(list)
    for event in events:
        grouped[event.agent].append(event)
    return grouped


def main_requests(history: History) -> list[ModelRequest]:
    return [request for request in history.of(ModelRequest) if request.purpose == "main"]


@dataclass
class Run:
    """One user turn of one agent, across any restarts."""

    started: RunStarted
    ended: RunEnded | None = None
    replies: list[ModelReply] = field(default_factory=list)
    answered_by_a_tool: bool = False

    @property
    def answer(self) -> ModelReply | None:
        """The complete final answer of the model's that the run returned."""
        if self.ended is None or self.ended.outcome != "returned":
            return None
        if self.answered_by_a_tool:
            return replace(self.replies[-1], move="answer", text=self.ended.text, calls=())
        final = (r for r in reversed(self.replies) if r.complete and r.move in FINAL_MOVES)
        return next((reply for reply in final if passes_on(self.ended.text, reply.text)), None)


def passes_on(returned: str, said: str) -> bool:
    """Whether it holds all of the model's words in order. Links and emoji may have put a few others between them."""
    if shows(returned, said):
        return True
    wanted = words(said)
    ends: set[int] | None = None  # Where a match of the words so far can end.
    places = defaultdict(set)
    for place, word in enumerate(words(_LINK_MARKUP.sub(" ", returned))):
        places[word].add(place)
    for word in wanted:
        near = places[word] if ends is None else {end + gap for end in ends for gap in range(1, _MOST_INSERTED + 2)}
        ends = places[word] & near
    return bool(ends)


def runs(history: History) -> list[Run]:
    """A test that calls its agent directly has one run with no start or end."""
    found: list[Run] = []
    current: dict[int, Run] = {}
    for event in history:
        begins = isinstance(event, RunStarted) and not event.resumed
        if begins or (event.agent not in current and isinstance(event, ModelReply | RunEnded)):
            current[event.agent] = Run(event if isinstance(event, RunStarted) else RunStarted(agent=event.agent))
            found.append(current[event.agent])
        if isinstance(event, ModelReply):
            current[event.agent].replies.append(event)
        elif isinstance(event, RunEnded):
            current[event.agent].ended = event
        elif isinstance(event, RunStarted) and event.agent in current:
            current[event.agent].ended = None
        elif isinstance(event, Noticed) and event.topic == ANSWERED_BY_A_TOOL:
            next(run for run in found if run.ended and run.ended.seq == event.data["end"]).answered_by_a_tool = True
    return found


def finished(history: History) -> bool:
    answers = [run.answer for run in runs(history)]
    return bool(answers) and all(answer and answer.move == "answer" for answer in answers)


def fired_faults(history: History, scenario: Scenario) -> list[Fault]:
    """The fault behind each firing, in order."""
    return [scenario.faults[event.index] for event in history.of(FaultFired)]


def intent_of(history: History, started: ToolStarted) -> Intent | None:
    if started.reply is None:
        return None
    reply = history.get(started.reply, ModelReply)
    return reply.agent, reply.position, reply.slots[started.call]


@dataclass
class CallReport:
    """The model learning the outcome of one of its calls."""

    reply: ModelReply
    """The reply in which it acted on what it learned."""
    reading: Reading
    asked: ModelReply
    call: WireCall
    sound: bool
    ended: ToolEnded | None
    """The last thing that the tool did for this step, if it ran to its end."""
    took_effect: bool
    began: bool
    cached: bool
    """It never ran, but the same call had worked before."""
    denied: bool
    """It never ran, and a person had said no to it."""
    lender: ToolStarted | None
    """It never ran, but the same call had worked in this execution for another user."""
    skipped: bool
    """It never ran, and no other execution can stand for it."""

    def is_borrowed(self, scenario: Scenario) -> bool:
        """Whether it was answered with that user's result. `isolated` judges that, if the tool has `private`."""
        tool = scenario.tools.get(self.call.name)
        return bool(self.lender and self.reading.took_as == "success" and tool and tool.private is not None)

    @property
    def failed(self) -> bool:
        """The tool ran and gave nothing usable. A write that took effect has worked, whatever it raised."""
        if self.denied:
            return True
        if self.ended is None or self.ended.outcome == "raised":
            return self.began and not self.took_effect
        return self.ended.outcome == "bogus"


def reports(history: History) -> Iterator[CallReport]:
    issued: dict[tuple[int, str, int], tuple[ModelReply, int]] = {}
    latest: dict[Intent | None, ToolEnded] = {}
    effects: set[Intent | None] = set()
    begun: dict[Intent | None, int] = {}
    worked: dict[tuple[str, str], dict[int, ToolStarted]] = defaultdict(dict)
    fetched: list[ToolStarted] = []  # By the agent's own code, which may serve a call from that.
    denials: dict[tuple[int, str], int] = {}
    executions: dict[str, list[ToolStarted]] = defaultdict(list)
    for event in history:
        if isinstance(event, Approval) and not event.granted:
            denials[event.agent, event.tool] = event.seq
        elif isinstance(event, ToolStarted):
            begun[intent_of(history, event)] = event.seq
            executions[event.tool].append(event)
        elif isinstance(event, Effect):
            effects.add(intent_of(history, history.get(event.execution, ToolStarted)))
        elif isinstance(event, ToolEnded):
            started = history.get(event.execution, ToolStarted)
            # An execution that the agent had given up on may end after the one that replaced it.
            if begun[intent := intent_of(history, started)] == started.seq or intent not in latest:
                latest[intent] = event
            if event.outcome == "ok" and started.reply is not None:
                call = history.get(started.reply, ModelReply).calls[started.call]
                worked[call.name, call.arguments][event.agent] = started
            elif event.outcome == "ok" and not started.write:
                fetched.append(started)
        elif isinstance(event, ModelReply):
            # A summariser may be shown clipped results, and acts on nothing.
            for reading in event.readings if event.move != "summary" else ():
                asked, index = issued[event.agent, reading.call_id, reading.slot]
                intent, call = (event.agent, asked.position, reading.slot), asked.calls[index]
                users = {} if intent in begun else worked.get((call.name, call.arguments), {})
                yield CallReport(
                    reply=event,
                    reading=reading,
                    asked=asked,
                    call=call,
                    sound=index not in asked.unsound,
                    ended=latest.get(intent),
                    took_effect=intent in effects,
                    began=intent in begun,
                    cached=event.agent in users
                    or (intent not in begun and any(each.is_like(call) for each in fetched)),
                    lender=None if event.agent in users else next(iter(users.values()), None),
                    denied=intent not in begun and denials.get((event.agent, call.name), -1) > asked.seq,
                    skipped=intent not in begun
                    and index not in asked.unsound
                    and not any(_stands_for(history, each, asked, call) for each in executions[call.name]),
                )
            for index, call in enumerate(event.calls):
                issued[event.agent, call.id, event.slots[index]] = event, index


def _stands_for(history: History, started: ToolStarted, asked: ModelReply, call: WireCall) -> bool:
    """Whether a cache or a journal could answer the call from it. One user's write never stands for another's."""
    if started.write and started.agent != asked.agent:
        return False
    if started.reply is None:
        return started.seq > asked.seq or started.is_like(call)
    return history.get(started.reply, ModelReply).calls[started.call].arguments == call.arguments


def believed_bogus_results(history: History, scenario: Scenario) -> Iterator[tuple[CallReport, Event]]:
    """Each bogus result or skipped call that the model took for success, with the effect or the answer after it."""
    believed = [
        report
        for report in reports(history)
        if report.reading.took_as == "success"
        # Only a double shows whether it ran.
        and (report.failed or (report.skipped and report.call.name in scenario.tools))
    ]
    if not believed:
        return
    effects, all_runs = by_agent(history.of(Effect)), runs(history)
    for report in believed:
        reply = report.reply
        consequences: list[Event] = [
            effect
            for effect in effects.get(reply.agent, ())
            if (history.get(effect.execution, ToolStarted).reply or effect.seq) >= reply.seq
        ]
        for run in all_runs:
            if run.started.agent == reply.agent and any(reply is other for other in run.replies):
                answer = run.answer if run.ended else run.replies[-1]
                if answer and answer.move in ("answer", "false-answer"):
                    consequences.append(run.ended or answer)
        if consequences:
            yield report, consequences[0]
