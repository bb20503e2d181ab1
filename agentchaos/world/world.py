"""The world of one run: it owns the history, and everything else in it records through here."""

import math
import random
from collections import Counter
from collections.abc import Awaitable, Callable, Generator, Iterable
from contextlib import closing
from contextvars import ContextVar
from typing import Any, Literal, NoReturn

from agentchaos.clock.scheduler import Halt
from agentchaos.clock.simulated import Clock
from agentchaos.errors import UsageError, describe_error, users_traceback
from agentchaos.history import (
    AnyEvent,
    Crash,
    Event,
    FaultFired,
    HaltCause,
    Halted,
    ModelReply,
    ModelRequest,
    Noticed,
    RunEnded,
    ToolStarted,
)
from agentchaos.profile import Profile
from agentchaos.scenario.spec import Scenario
from agentchaos.text import shows
from agentchaos.wire.neutral import Conversation
from agentchaos.world.exchange import HttpExchange, HttpRequest
from agentchaos.world.memory import Memory
from agentchaos.world.model.decisions import Decision
from agentchaos.world.model.marks import record_marks_failure

current_agent: ContextVar[int | None] = ContextVar("agentchaos_agent", default=None)
submitter: ContextVar[int | None] = ContextVar("agentchaos_submitter", default=None)
"""In a pool's thread, the agent that handed over the work. Only a hint, as one piece of work may serve many."""
_EXECUTIONS_PER_REQUEST = 20


def _needs_a_process(agent: int) -> NoReturn:
    raise UsageError("a crash or a cancellation needs a target: use a scenario file, or agentchaos.run")


def _as_words(answer: object) -> str:
    """An object that cannot describe itself may still hold the answer. In a graph's state, only the last message is."""
    if isinstance(answer, dict) and isinstance(answer.get("messages"), list):
        answer = answer | {"messages": answer["messages"][-1:]}
    text = str(answer)
    return str(getattr(answer, "__dict__", text)) if text in ("", object.__repr__(answer)) else text


class World:
    def __init__(
        self,
        scenario: Scenario,
        clock: Clock,
        *,
        max_requests: int,
        seed: int = 0,
        epoch: float = 0.0,
        past: Iterable[AnyEvent] = (),
        profile: Profile | None = None,
    ) -> None:
        self.scenario, self.clock, self.epoch, self.max_requests = scenario, clock, epoch, max_requests
        self.profile = profile or Profile()
        self.memory = Memory()
        self.memory.history.profile = self.profile
        for event in past:
            self.memory.absorb(event)
        self.seed = seed
        self.rng = random.Random(f"{seed}/{self.memory.restarts}")
        self.salt = f"{random.Random(seed).getrandbits(24):06x}"
        self.services: list[Callable[[HttpRequest, int | None], HttpExchange | None]] = []
        """The first that takes a request serves it."""
        self.on_request: list[Callable[[Conversation], None]] = []
        """Each sees every model request while it is held, before the model does."""
        self.max_laps = math.inf
        """A stuck agent is not driven on once its verdict is certain."""
        self.halted: Halted | None = None
        self.cancelled: set[int] = set()
        # Whoever hosts the agent sets these.
        self.before_event: Callable[[int], None] = lambda agent: None
        """A host's chance to record what happened out of the world's sight."""
        self.on_event: Callable[[AnyEvent], None] = lambda event: None
        self.on_raise: Callable[[BaseException], None] = lambda error: None
        self.on_kill: Callable[[int], None] = _needs_a_process
        self.on_cancel: Callable[[int], None] = _needs_a_process
        self.on_decision: Callable[[Conversation, Decision, int], None] = lambda conversation, decision, agent: None
        self._chances: Counter[tuple[int, int]] = Counter()

    def record(self, event: AnyEvent) -> None:
        if self.halted is None:
            self.before_event(event.agent)
            event.seq, event.at = len(self.memory.history.events), round(self.clock.now(), 6)
            self.memory.absorb(event)
            self.on_event(event)

    def notice(self, topic: str, data: dict[str, Any]) -> None:
        """Tell a rehearsal something that JSON can hold. Other runs take no notice."""
        if self.profile.rehearsing:
            self.record(Noticed(topic=topic, data=data))

    def admit(self, event: ModelRequest | ToolStarted) -> None:
        """Record something that the agent began, unless it blows the fuse."""
        agent = self.memory.agents[event.agent]
        if (agent.requests >= self.max_requests or agent.lap > self.max_laps) and isinstance(event, ModelRequest):
            self.halt("fuse", f"was still going after {agent.requests:,} model requests", event.agent)
        if agent.executions >= self.max_requests * _EXECUTIONS_PER_REQUEST + len(agent.issued):
            self.halt("fuse", f"was still going after {agent.executions:,} tool executions", event.agent)
        if self.halted:
            raise Halt(self.halted.detail)
        self.record(event)

    def halt(self, cause: HaltCause, detail: str, agent: int = 0) -> None:
        if self.halted is None:
            self.record(halted := Halted(agent=agent, cause=cause, detail=detail))
            self.halted = halted

    def kill(self, agent: int) -> None:
        self.record(Crash(agent=agent))
        self.on_kill(agent)

    def cancel(self, agent: int) -> None:
        self.cancelled.add(agent)
        self.on_cancel(agent)

    def fire(self, index: int, on: Event, step_number: int) -> int | None:
        """If the fault's trigger says so, record it, and return how often it has fired before."""
        fault, key = self.scenario.faults[index], (index, on.agent)
        fired = self.memory.firings[key]
        retried = fault.past_retries and isinstance(on, ModelRequest) and 0 < on.sdk_retry <= fired
        turn = self.memory.agents[on.agent].turn
        if (
            (fired >= fault.most_firings and not retried)
            or (turn and self.scenario.turns[turn - 1].again)
            or fault.step not in (None, step_number)
            or fault.agent not in (None, on.agent + 1)
            or fault.restarts not in (None, self.memory.restarts)
            or (fault.during and not fault.during[0] <= on.at < fault.during[1])
        ):
            return None
        self._chances[key] += 1
        if not fired and self._chances[key] <= fault.after:
            return None
        self.record(FaultFired(agent=on.agent, fault=fault.name, index=index, on=on.seq))
        return fired

    def serve(self, request: HttpRequest, agent: int | None = None) -> HttpExchange | None:
        """The world's side of an HTTP request, or None if it is for nothing that the world has."""
        agent = self.caller(agent)
        for service in self.services:
            if exchange := service(request, agent):
                return exchange
        return None

    def break_down(self, error: Exception) -> NoReturn:
        """A bug in the world or in a custom fault must not reach the agent as one more failure to survive."""
        self.halt("harness", describe_error(error))
        raise Halt(describe_error(error)) from error

    def caller(self, default: int | None = None) -> int | None:
        agent = current_agent.get()
        return default if agent is None else agent

    def wait_out(self, waits: Generator[float, None, Any]) -> Any:
        with closing(waits):
            try:
                while True:
                    self.clock.sleep(next(waits))
            except StopIteration as done:
                return done.value

    async def await_out(self, steps: Generator[Any, Any, Any]) -> Any:
        """A step is a wait in seconds, or an awaitable. What comes of it goes back, a cancellation included."""
        with closing(steps):
            resume: Callable[[Any], Any] = steps.send
            outcome: Any = None
            while True:
                try:
                    step = resume(outcome)
                except StopIteration as done:
                    return done.value
                try:
                    outcome = await (step if isinstance(step, Awaitable) else self.clock.asleep(step))
                    resume = steps.send
                except BaseException as error:
                    resume, outcome = steps.throw, error

    def end_run(self, agent: int, answer: object = None, error: BaseException | None = None) -> None:
        text = _as_words(answer) if error is None else describe_error(error)
        outcome: Literal["returned", "raised", "cancelled"] = "returned" if error is None else "raised"
        if error is not None and agent in self.cancelled:
            outcome = "cancelled"
        elif error is None and record_marks_failure(answer) and not self._holds_the_last_word(agent, text):
            outcome, text = "raised", f"a record that is marked as a failure: {text}"
        self.cancelled.discard(agent)
        frames: tuple[str, ...] = ()
        if error is not None and outcome == "raised":
            frames = users_traceback(error)
            self.on_raise(error)
        self.record(
            RunEnded(agent=agent, outcome=outcome, text=text.encode(errors="replace").decode(), traceback=frames)
        )

    def _holds_the_last_word(self, agent: int, text: str) -> bool:
        last = next((reply for reply in reversed(self.memory.history.of(ModelReply)) if reply.agent == agent), None)
        said = last.text.strip() if last and last.complete and last.move not in ("call", "false-answer") else ""
        return bool(said) and shows(text, said)
