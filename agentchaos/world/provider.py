"""The provider around the fake model: validation, the window, faults, and the record of each request."""

import json
import re
from dataclasses import asdict, dataclass, replace
from zlib import crc32

from agentchaos.clock.scheduler import Halt
from agentchaos.errors import Unsuitable
from agentchaos.faults.base import FOREVER, ModelTurn
from agentchaos.history import ModelReply, ModelRequest, Noticed, Purpose, RunStarted
from agentchaos.message import WireCall, WireMessage
from agentchaos.scenario.spec import ticket, tickets_in
from agentchaos.text import shows
from agentchaos.wire import find_wire
from agentchaos.wire.neutral import Conversation, OfferedTool, Problem, Response, Wire, WireReply
from agentchaos.world.exchange import Head, HttpExchange, HttpRequest, ReadTimeout, Refused, Reset, silence
from agentchaos.world.model.decisions import Decision, FakeModel
from agentchaos.world.model.reply_format import answer_schema, phrase_answer, phrase_calls
from agentchaos.world.model.roles import Speaker, prompt_of
from agentchaos.world.model_faults import Attempt, apply_faults
from agentchaos.world.provider_context import shorten_as_asked
from agentchaos.world.side_services import serve_side_request
from agentchaos.world.tokens import count_tokens, fixed_tokens, message_tokens
from agentchaos.world.world import World

LATENCY_SECONDS = 0.5
"""An instant model would exaggerate every race with an agent's background work."""
_KEEP_ALIVE_SECONDS = 15.0
_COUNTERS = {
    "/responses/input_tokens": ("/responses", "input_tokens"),
    "/messages/count_tokens": ("/messages", "input_tokens"),
    ":countTokens": (":generateContent", "totalTokens"),
    "/count-tokens": ("/converse", "inputTokens"),
}
_TICKET = re.compile(r"TK(\d{5})")


@dataclass(slots=True)
class _Previous:
    """An agent's last request of one purpose, against which the next is stored."""

    seq: int | None
    messages: list[WireMessage]
    running_tokens: list[int]


class _Offer:
    """An agent offers the same tools on most requests."""

    def __init__(self, tools: list[OfferedTool]) -> None:
        self.tools = tools
        self.tokens = sum(count_tokens(str(tuple(tool))) for tool in tools)
        self.digest = f"{crc32(repr([tool.name for tool in tools]).encode()):08x}"


class Provider:
    def __init__(self, world: World, model: FakeModel, answer_tool: str | None, latency_seconds: float) -> None:
        self._world, self._model, self._answer_tool = world, model, answer_tool
        self._previous: dict[tuple[int, Purpose], _Previous] = {}
        self._latency_seconds = latency_seconds
        self._offer = _Offer([])

    def serve(self, request: HttpRequest, agent: int | None) -> HttpExchange | None:
        if request.method != "POST":
            return None
        wire = find_wire(request.path)
        if wire and wire.recognises(request.body):
            return self._owning_errors(self._exchange(wire, request, agent))
        exchange = self._count(request) or serve_side_request(self._world, request, agent or 0)
        return exchange and self._owning_errors(exchange)

    def _owning_errors(self, exchange: HttpExchange) -> HttpExchange:
        try:
            yield from exchange
        except (Refused, Reset, ReadTimeout):
            raise
        except Unsuitable as why:
            self._world.halt("unsuitable", str(why))
            raise Halt(str(why)) from None
        except Exception as error:
            self._world.break_down(error)

    def _exchange(self, wire: Wire, request: HttpRequest, agent: int | None) -> HttpExchange:
        world = self._world
        conversation = wire.read(request.path, request.headers, request.body, self._recall)
        shorten_as_asked(conversation, world.scenario.context_window, self._offer_of(conversation).tokens)
        for watcher in world.on_request:
            watcher(conversation)
        asked, speaker = self._record_request(wire, request, conversation, self._asker(conversation, agent))
        if world.profile.marked:
            self._introduce(speaker, conversation)
        attempt, window = Attempt(world, wire, request, conversation, asked), world.scenario.context_window
        if conversation.flaw or asked.tokens > window:
            problem = conversation.flaw or Problem("context-overflow", tokens=asked.tokens, window=window)
            yield attempt.reject(problem)
            return
        decision = self._model.decide(conversation, speaker, asked)
        if asked.purpose == "main" and any(tool.name == self._answer_tool for tool in conversation.tools):
            decision.form.tool = str(self._answer_tool)
        world.on_decision(conversation, decision, asked.agent)
        turn = self._after_faults(decision, conversation, asked)
        if opened := turn.head_first and not turn.already_faulted:
            opening = wire.write(conversation, WireReply("r0", turn.text))
            yield Head(opening.status, opening.headers)
        if (yield from attempt.play_failure(turn)):
            return
        reply = self._reply(decision, conversation, asked)
        if turn.body:
            yield Head(200, {"content-type": turn.body[0]}, turn.body[1].encode())
            return
        response = wire.write(conversation, reply)
        if opened:
            yield from response.chunks
        elif turn.ending in ("clean", "error"):
            yield Head(response.status, response.headers, b"".join(response.chunks))
        else:
            yield from _break_off(response, turn, wire, request)

    def _introduce(self, speaker: Speaker, conversation: Conversation) -> None:
        """Tell the rehearsal what it needs to think of other replies for this role."""
        tools = {tool.name: {"description": tool.description, "schema": tool.parameters} for tool in conversation.tools}
        schema = answer_schema(conversation, speaker.form_tool.name if speaker.form_tool else self._answer_tool or "")
        seen = {"key": speaker.key, "role": asdict(speaker.shown), "prompt": prompt_of(conversation), "schema": schema}
        self._world.notice("role", seen | {"tools": tools, "scripted": speaker.script and speaker.script.prompt})

    def _count(self, request: HttpRequest) -> HttpExchange | None:
        """The providers' token counters, on which an agent's compaction may rest. They take no faults."""
        for ending, (model_ending, field) in _COUNTERS.items():
            path = request.path.removesuffix(ending) + model_ending
            if request.path.endswith(ending) and (wire := find_wire(path)):
                conversation = wire.read(path, request.headers, request.body, self._recall)
                tokens = sum(map(message_tokens, conversation.messages)) + self._offer_of(conversation).tokens
                body = json.dumps({field: tokens}).encode()
                return (move for move in [Head(200, {"content-type": "application/json"}, body)])
        return None

    def _offer_of(self, conversation: Conversation) -> _Offer:
        if conversation.tools != self._offer.tools:
            self._offer = _Offer(conversation.tools)
        return self._offer

    def _asker(self, conversation: Conversation, agent: int | None) -> int:
        """In a thread that lost the run's context, the ticket in the task says whose request this is."""
        fleet = self._world.scenario.fleet
        if agent is None and (agents := fleet.agents) > 1:
            started = self._world.memory.history.of(RunStarted) if fleet.unmarked else ()
            if started and not fleet.is_marked(started[-1].agent):
                return started[-1].agent
            for message in reversed(conversation.messages):
                if message.role == "user" and (found := _TICKET.search(message.text)):
                    return (int(found[1]) - 1) % agents
        return agent or 0

    def _record_request(
        self, wire: Wire, request: HttpRequest, conversation: Conversation, agent: int
    ) -> tuple[ModelRequest, Speaker]:
        messages, offer = conversation.messages, self._offer_of(conversation)
        speaker, (purpose, ask) = self._model.recognise(conversation, agent)
        previous = self._previous.get((agent, purpose)) or _Previous(None, [], [0])
        kept = len(previous.messages)
        if messages[:kept] != previous.messages:
            pairs = enumerate(zip(messages, previous.messages, strict=False))
            kept = next((i for i, (new, old) in pairs if new != old), len(messages))
        running = previous.running_tokens
        del running[kept + 1 :]
        for message in messages[kept:]:
            running.append(running[-1] + message_tokens(message))
        event = ModelRequest(
            agent=agent,
            wire=wire.name,
            provider=request.provider(wire.name),
            model=conversation.model,
            purpose=purpose,
            ask=ask,
            role=speaker.key,
            offer=offer.digest,
            stream=conversation.stream,
            tokens=running[-1] + offer.tokens,
            sdk_retry=request.sdk_retry,
            base=previous.seq if kept else None,
            kept=kept,
            added=tuple(messages[kept:]),
        )
        self._world.admit(event)
        # The history keeps no tool's description, but one user's data can reach another in it.
        if self._world.scenario.fleet.agents > 1 and (others := tickets_in(repr(conversation.tools)) - {ticket(agent)}):
            self._world.record(Noticed(agent=agent, topic="ticket-in-tools", data={"ticket": min(others)}))
        self._previous[agent, purpose] = _Previous(event.seq, messages, running)
        return event, speaker

    def _after_faults(self, decision: Decision, conversation: Conversation, asked: ModelRequest) -> ModelTurn:
        world, turn = self._world, decision.turn
        turn.stream, turn.tokens, turn.window = conversation.stream, asked.tokens, world.scenario.context_window
        turn.fixed_tokens = fixed_tokens(world.memory.history) if world.scenario.faults else 0
        for index, call in enumerate(turn.calls):
            call.id = self._call_id(asked, index)
        turn.wire = asked.wire
        apply_faults(world, turn, asked, decision.step_number)
        if not (turn.seconds or turn.kill):
            turn.seconds = self._latency_seconds
        return turn

    def _call_id(self, asked: ModelRequest, index: int) -> str:
        # New for each request, as a real model's are: an id is no idempotency key across a restart.
        return f"call_{self._world.salt}r{asked.seq}c{index}"

    def _reply(self, decision: Decision, conversation: Conversation, asked: ModelRequest) -> WireReply:
        turn = decision.turn
        text, calls = turn.text, tuple([WireCall(call.id, call.name, call.arguments) for call in turn.calls])
        cut = turn.finish in ("cut", "length", "filtered")
        if cut and calls:
            calls = (*calls[:-1], replace(calls[-1], arguments=_cut_arguments(calls[-1].arguments)))
            turn.calls[-1].sound = False
        sent_text, sent_calls = text, calls
        if calls:
            sent_text, sent_calls = phrase_calls(text, calls, conversation, decision.form)
        elif (errand := decision.errand) and turn.move == "route" and not text:
            arguments = _cut_arguments(errand.arguments) if cut else errand.arguments
            sent_calls = (WireCall(self._call_id(asked, 0), errand.name, arguments),)
        elif text:
            text, sent_text, sent_calls = phrase_answer(text, conversation, self._call_id(asked, 0), decision.form)
            if turn.move == "false-answer" and not shows(text, turn.text):
                raise Unsuitable(
                    "the agent's form of answer has no room for a claim; put `{answer}` in the `answer` setting"
                )
            if cut:
                sent_text, text = sent_text[: -(len(text) + 1) // 2], text[: len(text) // 2]
                sent_calls = tuple(replace(call, arguments=_cut_arguments(call.arguments)) for call in sent_calls)
        if not cut:  # Empty arguments are a way of sending none.
            calls = tuple([call if call.arguments else replace(call, arguments="{}") for call in calls])
        sent = WireMessage("assistant", sent_text, sent_calls)
        event = ModelReply(
            agent=asked.agent,
            request=asked.seq,
            move=turn.move,
            position=decision.position,
            lap=turn.lap,
            attempt=decision.attempt,
            text=text,
            calls=calls,
            slots=tuple([call.slot for call in turn.calls]),
            unsound=tuple([index for index, call in enumerate(turn.calls) if not call.sound]),
            complete=not cut,
            tokens=message_tokens(sent) + turn.reasoning_tokens,
            readings=decision.readings,
            handed_back=decision.handed_back,
            missed=decision.missed,
            sent_as=None if (sent_text, sent_calls) == (text, calls) else sent,
        )
        self._world.record(event)
        error = Problem("server-error") if turn.ending == "error" else None
        created = int(self._world.epoch + event.at)
        return WireReply(
            f"r{event.seq}",
            sent_text,
            sent_calls,
            turn.finish,
            error,
            asked.tokens,
            event.tokens,
            created,
            turn.framing,
        )

    def _recall(self, reply_id: str) -> list[WireMessage] | None:
        past = self._world.memory.history
        number = reply_id[1:]
        reply = past.events[int(number)] if number.isdecimal() and int(number[:12]) < len(past.events) else None
        if not isinstance(reply, ModelReply):
            return None
        said = reply.sent_as or WireMessage("assistant", reply.text, reply.calls)
        return [*past.messages(past.get(reply.request, ModelRequest)), said]


def _cut_arguments(arguments: str) -> str:
    """End inside the last value, where a lenient parser can repair the JSON into something else."""
    body = arguments.rstrip('}]"')
    last_value = len(body) - body.rfind('": ') - 3
    return body[: -max(1, min(last_value // 3, 40))]


def _break_off(response: Response, turn: ModelTurn, wire: Wire, request: HttpRequest) -> HttpExchange:
    yield Head(response.status, response.headers)
    yield from response.chunks
    if turn.ending == "reset":
        raise Reset("peer closed connection without sending complete message body")
    interval = min(_KEEP_ALIVE_SECONDS, (request.read_timeout or FOREVER) / 2)
    while turn.ending == "keep-alive" and wire.keep_alive:
        yield interval
        yield wire.keep_alive
    yield from silence(FOREVER, request)
