"""The world's state. All of it is folded from the history, so it survives the agent's death."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agentchaos.history import (
    EMBEDDING,
    FINAL_MOVES,
    AnyEvent,
    Crash,
    Effect,
    FaultFired,
    History,
    ModelReply,
    ModelRequest,
    RunEnded,
    RunStarted,
    ToolEnded,
    ToolStarted,
)
from agentchaos.message import WireCall, WireMessage
from agentchaos.scenario.plan import OWN_PLAN_SPAN


@dataclass(slots=True, eq=False)
class CallRecord:
    """A call that the model made, and what became of it."""

    reply: ModelReply
    index: int
    call: WireCall
    prompt: Callable[[], list[WireMessage]] = list
    """Gives the messages that the model had when it made the call."""
    executed: bool = False
    execution: int = -1
    """The latest. One that the agent gave up on may end after it, and does not count."""
    ended: ToolEnded | None = None
    took_effect: bool = False

    @property
    def sound(self) -> bool:
        return self.index not in self.reply.unsound

    @property
    def slot(self) -> int:
        return self.reply.slots[self.index]

    @property
    def arguments(self) -> dict[str, Any] | None:
        return parse_arguments(self.call.arguments)


@dataclass(slots=True)
class AgentMemory:
    turn: int = 0
    task: str = ""
    last_run_event: RunStarted | RunEnded | None = None
    requests: int = 0
    executions: int = 0
    lap: int = 0
    issued: list[CallRecord] = field(default_factory=list)
    by_id: dict[str, list[CallRecord]] = field(default_factory=dict)
    answers: dict[str, ModelReply] = field(default_factory=dict)
    partly_done: set[tuple[int, int]] = field(default_factory=set)
    """The position and slot of calls that the model saw succeed, in a step that had others left to do."""
    first_said: dict[str, int] = field(default_factory=dict)
    """For each user or system message, the request that first carried it."""
    results: dict[tuple[int, int], CallRecord] = field(default_factory=dict)
    """For each position and slot, the call that last ran there."""
    final: ModelReply | None = None
    """The model's last word on the task, for other roles to pass on. A restart forgets it, and the next two."""
    handed: ModelReply | None = None
    """The latest reply with which one role left the work to another."""
    routes_of_this_run: list[ModelReply] = field(default_factory=list)
    has_routed: bool = False
    last_prompt: str = ""
    """The first message of the latest request for a step."""
    last_asked: int = -1
    """The latest request for a step."""
    asked_before_this_run: int = -1
    """The latest before the current turn or restart. The replies before it were done with by then."""

    def of_plan(self, plan: int) -> "AgentMemory":
        """Without what belongs to other plans. The scenario's is 0, and then come the roles' own."""

        def within(reply: ModelReply) -> bool:
            return reply.position // OWN_PLAN_SPAN == plan

        return replace(
            self,
            issued=[issued for issued in self.issued if within(issued.reply)],
            by_id={key: same for key, same in self.by_id.items() if within(same[0].reply)},
            answers={text: reply for text, reply in self.answers.items() if within(reply)},
            results={key: issued for key, issued in self.results.items() if within(issued.reply)},
        )

    def was_made_to_call(self, tool: str) -> bool:
        """Whether the model's last move was a call outside the plan, as when the agent forces one."""
        sent = self.handed.sent_as if self.handed and self.handed.move == "route" else None
        return bool(sent and any(call.name.endswith(tool) for call in sent.calls))

    def follow(self, step: ModelReply) -> None:
        self.final = step if step.move in FINAL_MOVES else None
        if step.move == "route":
            self.routes_of_this_run.append(step)
            self.has_routed = True
        if self.final or step.move == "route":
            self.handed = step


class Memory:
    def __init__(self) -> None:
        self.history = History()
        self.agents: defaultdict[int, AgentMemory] = defaultdict(AgentMemory)
        self.firings: Counter[tuple[int, int]] = Counter()
        self.spent_keys: set[tuple[str, str]] = set()
        self.restarts = 0
        self._executions: dict[int, CallRecord] = {}

    def absorb(self, event: AnyEvent) -> None:
        self.history.events.append(event)
        agent = self.agents[event.agent]
        match event:
            case ModelRequest():
                agent.requests += event.role != EMBEDDING
                agent.last_asked = event.seq if event.purpose == "main" else agent.last_asked
                if event.purpose == "main" and event.added and not event.kept:
                    agent.last_prompt = event.added[0].text
                for message in event.added:
                    if message.role in ("user", "system"):
                        agent.first_said.setdefault(message.text, event.seq)
            case ModelReply():
                agent.lap = event.lap if event.move == "call" else agent.lap
                for reading in event.readings:
                    position = agent.by_id[reading.call_id][-1].reply.position
                    if reading.took_as == "success" and reading.saw_result and position == event.position:
                        agent.partly_done.add((position, reading.slot))
                request = self.history.get(event.request, ModelRequest)
                for index, call in enumerate(event.calls):
                    issued = CallRecord(event, index, call, partial(self.history.messages, request))
                    agent.issued.append(issued)
                    agent.by_id.setdefault(call.id, []).append(issued)
                if event.move == "answer" and event.complete:
                    agent.answers[event.text] = event
                if request.purpose == "main" and event.position < OWN_PLAN_SPAN:
                    agent.follow(event)
            case ToolStarted():
                agent.executions += 1
                if event.reply is not None:
                    call_id = self.history.get(event.reply, ModelReply).calls[event.call].id
                    issued = next(
                        i for i in agent.by_id[call_id] if (i.reply.seq, i.index) == (event.reply, event.call)
                    )
                    issued.executed, issued.ended, issued.execution = True, None, event.seq
                    self._executions[event.seq] = agent.results[issued.reply.position, issued.slot] = issued
            case ToolEnded() if event.execution in self._executions:
                issued = self._executions.pop(event.execution)
                if issued.execution == event.execution or issued.ended is None:
                    issued.ended = event
            case Effect():
                started = self.history.get(event.execution, ToolStarted)
                if event.execution in self._executions:
                    self._executions[event.execution].took_effect = True
                if started.key is not None:
                    self.spent_keys.add((started.tool, started.key))
            case FaultFired():
                self.firings[event.index, event.agent] += 1
            case RunStarted():
                agent.turn, agent.task, agent.last_run_event = event.turn, event.task, event
                agent.final, agent.handed, agent.routes_of_this_run = None, None, []
                agent.asked_before_this_run = agent.last_asked
            case RunEnded():
                agent.last_run_event = event
            case Crash():
                self.restarts += 1


def parse_arguments(text: str) -> dict[str, Any] | None:
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None
