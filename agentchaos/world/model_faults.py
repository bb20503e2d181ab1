"""Which faults hit a model request, and what an agent then gets in place of a reply."""

from collections.abc import Generator
from fnmatch import fnmatchcase

from agentchaos.faults.base import INSTANT, Fault, ModelTurn
from agentchaos.history import EMBEDDING, History, ModelError, ModelRequest
from agentchaos.profile.roles import sub_agents
from agentchaos.scenario.plan import OWN_PLAN_SPAN
from agentchaos.wire.neutral import Conversation, Problem, Wire
from agentchaos.world.exchange import Head, HttpRequest, ReadTimeout, Refused, Reset, silence
from agentchaos.world.raw_reply import holds_reply
from agentchaos.world.world import World


def apply_faults(world: World, turn: ModelTurn, asked: ModelRequest, step_number: int) -> None:
    for index, fault in enumerate(world.scenario.faults):
        if turn.already_faulted:
            break
        if fault.request == "sub-agent" and not _is_delegated(world, asked, step_number):
            continue
        if takes(fault, asked) and _is_aimed_at(fault, asked, world.memory.history):
            turn.fired = world.memory.firings[index, asked.agent]
            if fault.suits(turn) and world.fire(index, asked, step_number) is not None:
                fault.on_model(turn)
    if turn.problem:
        turn.seconds = turn.seconds or INSTANT


def takes(fault: Fault, asked: ModelRequest) -> bool:
    """Whether the fault is for this kind of request."""
    if asked.role == EMBEDDING:
        return fault.hits_model and (fault.request == EMBEDDING or (fault.request == "any" and fault.of_the_provider))
    return fault.hits_model and ("main" if fault.request == "sub-agent" else fault.request) in ("any", asked.purpose)


def _is_delegated(world: World, asked: ModelRequest, step_number: int) -> bool:
    """A role with a plan of its own is a sub-agent, even where nothing was rehearsed."""
    return step_number > OWN_PLAN_SPAN or asked.role in sub_agents(world.profile.roles)


def _is_aimed_at(fault: Fault, asked: ModelRequest, history: History) -> bool:
    if not (fault.provider or fault.model):
        return True
    # An agent may build an index before it starts work, and that says nothing of which model it prefers.
    candidates = (event for event in history if isinstance(event, ModelRequest) and takes(fault, event))
    first = next((each for each in candidates if fault.request == EMBEDDING or each.role != EMBEDDING), asked)
    provider = (fault.provider or "") in asked.provider
    if fault.provider == "first":
        provider = asked.provider == first.provider
    if fault.model == "first":
        return provider and (asked.provider, asked.model) == (first.provider, first.model)
    return provider and fnmatchcase(asked.model, fault.model or "*")


class Attempt:
    """One request, and the ways in which it can fail."""

    def __init__(
        self, world: World, wire: Wire, request: HttpRequest, conversation: Conversation, asked: ModelRequest
    ) -> None:
        self._world, self._wire, self._request = world, wire, request
        self._conversation, self._asked = conversation, asked

    def play_failure(self, turn: ModelTurn) -> Generator[float | Head | bytes, None, bool]:
        """Take the provider's time, and then fail as the turn says. False if a reply is still due."""
        if turn.cancel:
            self._world.cancel(self._asked.agent)
        try:
            yield from silence(turn.seconds, self._request)
        except (ReadTimeout, GeneratorExit):
            self._record("timeout", 0, "the client stopped waiting")
            raise
        if turn.kill:
            self._world.kill(self._asked.agent)
            raise Reset("the client was killed")
        if turn.problem == "refused":
            self._record("refused", 0, "connection refused")
            raise Refused("connection refused")
        if turn.problem:
            problem = Problem(turn.problem, retry_after=turn.retry_after, wording=turn.wording)
            problem.tokens, problem.window = self._asked.tokens, turn.window
            yield self.reject(problem)
        elif turn.body and not holds_reply(turn.body[1], turn):
            self._record("bad-body", 200, turn.body[1])
            yield Head(200, {"content-type": turn.body[0]}, turn.body[1].encode())
        elif turn.finish == "cut" and not self._conversation.stream:
            self._record("reset", 0, "connection reset")
            raise Reset("connection reset by peer")
        else:
            return False
        return True

    def reject(self, problem: Problem) -> Head:
        response = self._wire.write_problem(self._conversation, problem)
        overflow = f"{problem.tokens:,} tokens in a window of {problem.window:,}"
        message = overflow if problem.kind == "context-overflow" else problem.message
        self._record(problem.kind, response.status, message, response.retry_after)
        return Head(response.status, response.headers, b"".join(response.chunks))

    def _record(self, problem: str, status: int, message: str, wait: float | None = None) -> None:
        agent, seq = self._asked.agent, self._asked.seq
        self._world.record(
            ModelError(agent=agent, request=seq, problem=problem, status=status, message=message, retry_after=wait)
        )
