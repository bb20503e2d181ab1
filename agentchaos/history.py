"""The record of everything that crossed the boundary between an agent and the world."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from agentchaos.message import WireCall, WireMessage
from agentchaos.profile import Profile
from agentchaos.profile.legend import Meaning

Purpose = Literal["main", "summary", "aside"]
EMBEDDING = "embedding"
"""The role of a request for vectors."""
Move = Literal["call", "answer", "give-up", "false-answer", "summary", "aside", "route", "nothing"]
FINAL_MOVES = ("answer", "give-up", "false-answer")
"""Those with which the model ends its work on a task."""


@dataclass(slots=True)
class Reading:
    """What the model made of a call's outcome, from what the request showed."""

    call_id: str
    slot: int
    took_as: Literal["success", "failure", "doubt", "unclear"]
    """`doubt` is a write that must not be tried again. Only the histories of 0.1.0 have `unclear`."""
    saw_result: bool = True
    """False when the tool returned something that the request did not show."""
    cut_unmarked: bool = False
    """True when the request showed only a part of the result, with no sign that there was more."""
    shown: str = ""
    """The start of what the request showed, if the call had not simply worked."""
    final: bool = False
    """True if it was told not to try again."""
    could_be: tuple[Meaning, ...] = ()
    """If the agent's words were unknown, all that they could mean. `took_as` is then a guess."""
    mark: str = ""
    """The unknown words, as the setting `meanings` would give them."""


@dataclass(slots=True, kw_only=True)
class Event:
    seq: int = 0
    """The event's index in its history. Events refer to each other by it."""
    at: float = 0.0
    """Simulated seconds since the run began."""
    agent: int = 0
    """Which agent of the fleet."""


@dataclass(slots=True, kw_only=True)
class RunStarted(Event):
    """The target was called: once for each user turn, and again after a crash or a cancellation."""

    kind: Literal["run-started"] = "run-started"
    task: str = ""
    turn: int = 0
    resumed: bool = False


@dataclass(slots=True, kw_only=True)
class RunEnded(Event):
    kind: Literal["run-ended"] = "run-ended"
    outcome: Literal["returned", "raised", "cancelled"]
    text: str = ""
    """The answer, or the exception's type and message."""
    traceback: tuple[str, ...] = field(default=(), compare=False)
    """The exception's, trimmed to the user's frames. An edit that moves a line does not change the history."""


@dataclass(slots=True, kw_only=True)
class ModelRequest(Event):
    """Its messages are the first `kept` of request `base`, then `added`, so a history grows linearly."""

    kind: Literal["model-request"] = "model-request"
    wire: str = ""
    provider: str = ""
    """The host that it was sent to or, where a program was pointed at ours, the maker of the dialect."""
    model: str = ""
    purpose: Purpose = "main"
    """`main` is a request at which the model takes a step of the plan. Every other role is an `aside`."""
    ask: str = ""
    """If rehearsal did not settle the purpose, the opening of the words that set this request apart."""
    role: str = ""
    """Requests of one role share a model, tools, a form of reply and the opening of their prompt."""
    offer: str = ""
    """A digest of the names of the tools on offer. Unlike the role, it outlives the loss of a prompt."""
    stream: bool = False
    tokens: int = 0
    sdk_retry: int = 0
    base: int | None = None
    kept: int = 0
    added: tuple[WireMessage, ...] = ()


@dataclass(slots=True, kw_only=True)
class ModelReply(Event):
    kind: Literal["model-reply"] = "model-reply"
    request: int
    move: Move
    """`answer` completes the task; `give-up` is a complete final answer that admits it did not.

    `route` leaves the work to another role, by a handoff or a report. Its call is only in `sent_as`.
    """
    position: int = 0
    """How many steps the model saw as done. It keeps growing while the model goes round in circles."""
    lap: int = 0
    """How many times a looping model has been here before."""
    attempt: int = 1
    text: str = ""
    calls: tuple[WireCall, ...] = ()
    slots: tuple[int, ...] = ()
    """For each call, its place among the step's parallel calls."""
    unsound: tuple[int, ...] = ()
    """The indexes of calls that must not run: cut off, invalid, or to a tool that does not exist."""
    complete: bool = True
    """False when the reply was cut off."""
    tokens: int = 0
    readings: tuple[Reading, ...] = ()
    handed_back: Reading | None = None
    """What it made of the result of a sub-agent that had not reported, where the scenario expects `hands-back`."""
    missed: tuple[str, ...] = ()
    """Rules and facts that this step needed and the model could not see."""
    sent_as: WireMessage | None = None
    """What went on the wire, if the agent wanted another form: an output tool, JSON, or actions in text."""


@dataclass(slots=True, kw_only=True)
class ModelError(Event):
    """A request got no usable reply. `status` is 0 when no response came at all."""

    kind: Literal["model-error"] = "model-error"
    request: int
    problem: str
    """`malformed`, `context-overflow`, `rate-limit`, `overloaded`, `quota`, `timeout`, `bad-body` and so on."""
    status: int = 0
    message: str = ""
    retry_after: float | None = None


@dataclass(slots=True, kw_only=True)
class ToolStarted(Event):
    kind: Literal["tool-started"] = "tool-started"
    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    write: bool = False
    reply: int | None = None
    """The reply that asked for this execution; None if the model never sent these arguments."""
    call: int = 0
    """The index of the call in that reply."""
    direct: bool = False
    """True if the agent's own code made this call, and not on behalf of the model."""
    key: str | None = None
    """The idempotency key. A result has it as `key-1`, `key-2` and so on, so that random keys replay."""

    def is_like(self, call: WireCall) -> bool:
        """Whether it did what that call asks for."""
        try:
            return (self.tool, self.arguments) == (call.name, json.loads(call.arguments))
        except ValueError:
            return False


@dataclass(slots=True, kw_only=True)
class Effect(Event):
    """An entry in the ledger: a side effect really happened, whatever the agent saw."""

    kind: Literal["effect"] = "effect"
    execution: int


@dataclass(slots=True, kw_only=True)
class ToolEnded(Event):
    kind: Literal["tool-ended"] = "tool-ended"
    execution: int
    outcome: Literal["ok", "bogus", "raised"]
    text: str = ""
    """The result (as JSON unless it is a string), or the exception's type and message."""
    retry_after: float | None = None


@dataclass(slots=True, kw_only=True)
class Approval(Event):
    kind: Literal["approval"] = "approval"
    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    granted: bool


@dataclass(slots=True, kw_only=True)
class FaultFired(Event):
    kind: Literal["fault"] = "fault"
    fault: str
    index: int = 0
    """Its place among the scenario's faults."""
    on: int | None = None
    """The request or execution that it hit."""


@dataclass(slots=True, kw_only=True)
class GuardFired(Event):
    kind: Literal["guard"] = "guard"
    guard: str
    detail: str = ""
    stopped: bool = False


@dataclass(slots=True, kw_only=True)
class Crash(Event):
    """The agent's process was killed."""

    kind: Literal["crash"] = "crash"


@dataclass(slots=True, kw_only=True)
class Blocked(Event):
    """The agent tried to reach the network."""

    kind: Literal["blocked"] = "blocked"
    address: str


@dataclass(slots=True, kw_only=True)
class RealTime(Event):
    """A timer of the agent's fired while something that keeps real time was at work, so the run may not repeat."""

    kind: Literal["real-time"] = "real-time"
    beside: str
    outrun: bool = False
    """False if the timer ran at real speed. True if the clock gave up waiting, and jumped."""


HaltCause = Literal["fuse", "time", "watchdog", "real-time", "exit", "harness", "unsuitable"]


@dataclass(slots=True, kw_only=True)
class Halted(Event):
    """The run did not end by itself. `harness` is a bug of the test; `unsuitable` skips the scenario."""

    kind: Literal["halted"] = "halted"
    cause: HaltCause
    """`real-time` is a limit on how long we watch, which says nothing against the agent."""
    detail: str = ""


@dataclass(slots=True, kw_only=True)
class Noticed(Event):
    """Something that only the agent's process could see. Outside rehearsals: a leak, or a cancelled tool's end."""

    kind: Literal["noticed"] = "noticed"
    topic: str
    data: dict[str, Any] = field(default_factory=dict)


AnyEvent = Annotated[
    RunStarted
    | RunEnded
    | ModelRequest
    | ModelReply
    | ModelError
    | ToolStarted
    | Effect
    | ToolEnded
    | Approval
    | FaultFired
    | GuardFired
    | Crash
    | Blocked
    | Noticed
    | RealTime
    | Halted,
    Field(discriminator="kind"),
]
_E = TypeVar("_E", bound=Event)


@dataclass(slots=True)
class History:
    events: list[AnyEvent] = field(default_factory=list)
    noise_seconds: float = 0.0
    """How much a busy machine may have added to the time between two events. Simulated time is exact."""
    profile: Profile = field(default_factory=Profile)
    """What the world knew of the agent."""

    def of(self, kind: type[_E]) -> list[_E]:
        """The events of one kind, in order."""
        return [event for event in self.events if isinstance(event, kind)]

    def get(self, seq: int, kind: type[_E]) -> _E:
        """The event that another one refers to."""
        event = self.events[seq]
        if not isinstance(event, kind):
            raise LookupError(f"event {seq} is not a {kind.__name__}")
        return event

    def messages(self, request: ModelRequest) -> list[WireMessage]:
        """The whole conversation that a request showed."""
        parts = [request.added]
        wanted = request.kept
        while wanted and request.base is not None:
            request = self.get(request.base, ModelRequest)
            parts.append(request.added[: max(0, wanted - request.kept)])
            wanted = min(wanted, request.kept)
        return [message for part in reversed(parts) for message in part]

    def __iter__(self) -> Iterator[AnyEvent]:
        return iter(self.events)
