"""The guards of a run whose loop and history belong to a framework, or to code of your own."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from agentchaos.guards.calls.base import Call, Proceed, run_blocking
from agentchaos.guards.calls.timeouts import heartbeat
from agentchaos.guards.events import Stopped, stop
from agentchaos.guards.failures import CallFailed
from agentchaos.guards.messages import Message, Reply, ToolCall, as_text, parse_json
from agentchaos.guards.run.conversation import INTERRUPTED
from agentchaos.guards.run.deadline import Deadline
from agentchaos.guards.run.followed import FollowedHistory
from agentchaos.guards.run.formats import MessageFormat
from agentchaos.guards.run.guarded_run import GuardedRun
from agentchaos.guards.run.model_calls import Request
from agentchaos.guards.run.policy import RunPolicy
from agentchaos.guards.run.sender import Outgoing, Send, Sender
from agentchaos.guards.run.write_queue import WriteQueue
from agentchaos.guards.scope import Scope, within
from agentchaos.guards.steps.dispatch import Dispatch
from agentchaos.guards.steps.handoffs import Contract, Handoff
from agentchaos.guards.storage.shared_state import StoreError
from agentchaos.guards.threads import off_loop_if, settled

_T = TypeVar("_T")
_MOST_VETTINGS = 3
_REFUSED = "Your last reply was discarded, and nothing in it was run: {}. {}"
_READ_CUT_SHORT = "Error: it was interrupted."
_FIRST_AGENT = "the first agent"


Invoke = Callable[[Mapping[str, Any]], Any]
"""Runs a tool, with these keywords added to the model's arguments."""


class Told(NamedTuple):
    """What the model is to be told of a call: the tool's own result, unless a guard has replaced it."""

    value: Any
    failed: bool = False


class FrameworkRun(GuardedRun):
    """Made by `RunGuard.open`. Each `_sync` method is its namesake for sync code."""

    def __init__(self, policy: RunPolicy, session: str, form: MessageFormat, *, named: bool, part: str = "") -> None:
        self.session, self._policy, self._form, self._named = session, policy, form, named
        self.sessions = policy.guards.sessions if named and not part else None
        """What may keep the conversation. A sub-agent's is its own, and ends with it."""
        keeper = policy.guards.checkpoint or policy.guards.sessions or policy.guards.effect_journal
        self._store = keeper.store if keeper else None
        budget = policy.guards.budget
        metered = budget is not None and (budget.tokens, budget.usd) != (None, None)
        self._history = FollowedHistory(session, part, form, self._store, policy.is_write, metered=metered)
        super().__init__(policy.guards, self._history, policy.context_window)
        self._reading = threading.Lock()
        self._writes = WriteQueue()
        self._heard: dict[str, bool] = {}
        """For the calls of which the history may mislead: those that this run made, and those that were cut short."""
        self.sub_agents: list[FrameworkRun] = []
        """The runs of agents whose tools are called through this one."""
        self.pending: Sequence[ToolCall] = ()
        """After `restore`, the calls at which the turn was cut short. Run them before the model is asked again."""
        self._kept: int | None = None
        """How many items are saved, if the guards keep this conversation."""

    async def ask(
        self,
        history: Sequence[Any],
        send: Send,
        *,
        model: Any = "model",
        name_of: Callable[[Any], str] = str,
        address_of: Callable[[Any], object] = lambda model: None,
        system: str = "",
        tools: Sequence[Any] = (),
        vet: Callable[[Reply], object] = lambda reply: None,
        blocking: bool = False,
    ) -> Reply:
        """The model's next reply to the whole `history`, or `Stopped`. Use the ids that its calls come back with.

        `send` makes one try, with the SDK's retries off. `system` and the schemas in `tools` are only measured.
        `vet` is for a call that the framework acts on by itself: if it raises `CallFailed`, the model is asked again.
        """
        heartbeat()  # If another agent runs this one as a tool, that call is making progress.
        followed, self.pending = self._history, ()
        await self._keep(history, blocking)
        if not followed.follow_on(history):
            await self._off_loop(lambda: self._follow_anew(history, asking=True), blocking)
        followed.notes.ended = ""
        sender = Sender(model, self._policy.summary_model or model, name_of, address_of, blocking, send, self._outgoing)
        system = "\n".join([system, *(message.text for message in followed.instructions)])

        async def step(call: Call) -> Reply:
            await self._settle(blocking)
            for tries_left in reversed(range(_MOST_VETTINGS)):
                reply = await self.next_reply(sender, system, lambda: tools)
                try:
                    await settled(vet(reply))
                    break
                except CallFailed as refusal:
                    if sender.shown or not tries_left:
                        raise stop(refusal.guard, refusal.reason) from None
                    self._last_reply = Reply()
                    followed.add_note(
                        _REFUSED.format(
                            ", ".join(f"{each.name}({each.arguments})" for each in reply.calls), refusal.reason
                        )
                    )
            return reply

        reply: Reply = await self._in_turn(Call("the model", blocking=blocking), step)
        followed.notes.rejected = []
        if not reply.calls and self._kept is None:
            followed.notes.ended = "answer"
        if followed.notes.ended or followed.metered:  # A kill in the tool must not forget what the reply cost.
            await followed.save(blocking=blocking)
        return reply

    def ask_sync(self, history: Sequence[Any], send: Send, **request: Any) -> Reply:
        return run_blocking(self.ask(history, send, **request, blocking=True))

    async def call_tool(
        self,
        call: ToolCall,
        invoke: Invoke,
        *,
        history: Sequence[Any] | None = None,
        returns: Any = Any,
        takes_key: bool = False,
        passed: Mapping[str, Any] | None = None,
        blocking: bool = False,
    ) -> Told:
        """Run one of the model's calls. A failure is told, not raised; a stop or a framework's signal is raised.

        Give the `history` if the run may begin with this call, as it does after an interrupt. If the tool gets other
        arguments than the model's, give them as `passed`, so that those are the ones to be approved.
        """
        said, batch = None, self._last_reply.calls
        if call.id not in (asked.id for asked in batch):
            await self._off_loop(lambda: self._catch_up(call, history), blocking)
            await self._history.save(blocking=blocking)
            reply = self._reply_with(call)
            said, batch = (reply.text, reply.calls) if reply else (None, ())
        traits = self._policy.traits(call.name)
        if traits.writes is None:
            self._heard[call.id] = True

        async def invoked(sent: Call) -> Any:
            return await settled(invoke(sent.added))

        async def guarded(sent: Call) -> Any:
            self.check_budget()
            self.check_conflicts()
            if sent.name in self._policy.handoffs:
                self._check_handoff_tool(sent)
            return await self.execute(sent, traits, invoked, among=len(self._last_reply.calls) or 1)

        in_order: Proceed = guarded
        if traits.writes is not False and self.guards.dispatch:
            order = [each.id for each in batch if each.id == call.id or not self.is_read(each.name)]
            in_order = partial(self._writes.run, proceed=guarded, order=order)
        try:
            arguments = Dispatch().parse(call, [call.name])
            keyed = takes_key or self._policy.takes_key(call.name)
            sent = Call(call.name, arguments, returns, keyed, blocking=blocking, id=call.id, said=said, passed=passed)
            return Told(await self._in_turn(sent, in_order))
        except Exception as error:
            return Told(self.report(call.name, error, undeclared=traits.writes is None), failed=True)

    def call_tool_sync(self, call: ToolCall, invoke: Invoke, **tool: Any) -> Told:
        return run_blocking(self.call_tool(call, invoke, **tool, blocking=True))

    async def approve(self, call: ToolCall) -> None:
        """For a call that the framework runs by itself. If it is dangerous and is denied, this raises `CallFailed`."""
        if self.is_dangerous(call.name) and (approval := self.guards.approval):
            await self._off_loop(lambda: self._catch_up(call, None), False)
            sent = Call(call.name, Dispatch().parse(call, [call.name]), id=call.id)
            await self._in_turn(sent, partial(approval.around, proceed=settled))

    def is_dangerous(self, tool: str) -> bool:
        return self._policy.traits(tool).dangerous

    @property
    def latest_calls(self) -> Sequence[ToolCall]:
        return self._last_reply.calls

    def is_read(self, tool: str) -> bool:
        return self._policy.traits(tool).writes is False

    def hand_off(self, handoff: Handoff, accepts: Contract | None = None) -> None:
        """Check a handoff and count it. A breach of the contract raises `CallFailed`, for the model to be told."""
        self.check_handoff(handoff, accepts)
        self._history.turn.handoffs.append(handoff)

    async def restore(self, new: Sequence[Any] = (), *, blocking: bool = False) -> list[Any]:
        """Keep the conversation, for a framework that does not. Returns the history to start from.

        That is the session's saved items and then the `new` ones, unless those repeat the message of a turn that
        was cut short.
        """
        new, keeper = list(new), self.sessions
        saved = await self._off_loop(lambda: keeper.open(self.session), blocking) if keeper else []
        history, start = [self._form.load(data) for data in saved], self._after_instructions(new)
        self._kept = len(history) if keeper else None
        said = [message.text for message in map(self._form.read, new) if message.role == "user"]
        again = await self.is_cut_short(history, said[-1] if said else None, blocking=blocking)
        self.pending = self._history.open_calls() if again or not new[start:] else ()
        history = [*new[:start], *history, *([] if again else new[start:])]
        await self._keep(history, blocking)
        return history

    async def is_cut_short(self, history: Sequence[Any], message: str | None, *, blocking: bool = False) -> bool:
        """Whether the history ends in a turn for this same message that was neither answered nor stopped."""
        await self._off_loop(lambda: self._history.read_only(history), blocking)
        return message is not None and self._history.awaits_answer_to(message)

    def journals(self, tool: str) -> bool:
        """Whether calls to this tool go through the journal, which can give each a key."""
        return self.guards.effect_journal is not None and self._policy.traits(tool).writes is not False

    def restore_sync(self, new: Sequence[Any] = ()) -> list[Any]:
        return run_blocking(self.restore(new, blocking=True))

    async def save(self, history: Sequence[Any], *, blocking: bool = False) -> None:
        """After `restore`, save what is new in the history. `ask` does so too; call this before a reply's tools run."""
        await self._keep(history, blocking)

    def save_sync(self, history: Sequence[Any]) -> None:
        run_blocking(self._keep(history, True))

    async def finish(self, history: Sequence[Any] = (), *, blocking: bool = False) -> None:
        """The turn has its answer, so an equal write in the next one is a new write."""
        await self._keep(history, blocking)
        if self._named:
            self._history.notes.ended = "answer"
            await self._history.save(blocking=blocking)
        elif store := self._store:
            with suppress(StoreError):  # Nobody can come back to a session that has no name.
                await self._off_loop(lambda: store.forget(self.session), blocking)

    def finish_sync(self, history: Sequence[Any] = ()) -> None:
        run_blocking(self.finish(history, blocking=True))

    def _reply_with(self, call: ToolCall) -> Reply | Message | None:
        """A reply that is a sub-agent's, or that came before an interrupt."""
        replies: Sequence[Reply | Message] = (*(run._last_reply for run in self.sub_agents), *self._history.messages)
        return next((reply for reply in replies if any(call.id == its.id for its in reply.calls)), None)

    def _check_handoff_tool(self, call: Call) -> None:
        """The route is read from the history, which is all that the agents of a team share."""
        handoffs, turn = self._policy.handoffs, self._history.turn
        route = [_FIRST_AGENT, *(done.tool for done in turn.exchanges if done.tool in handoffs and not done.failed)]
        turn.handoffs = [Handoff(*pair) for pair in pairwise(route)]
        self.check_handoff(Handoff(route[-1], call.name, call.arguments), self._policy.contract(call.name))

    def _follow_anew(self, history: Sequence[Any], *, asking: bool = False) -> None:
        self._searched = 0
        if self._history.follow_anew(history, asking=asking):
            self._progress, self._last_reply = None, Reply()
            self._model_calls.started = time.monotonic()

    def _catch_up(self, call: ToolCall, history: Sequence[Any] | None) -> None:
        with self._reading:
            if history is not None and call.id not in self._history.calls:
                self._follow_anew(history)
                self._model_calls.started = time.monotonic()  # A person may have been asked meanwhile.
            elif not self._history.turn.id:
                self._follow_anew(())

    def _taken_ids(self) -> Sequence[str]:
        # The journal knows a call by its id, also once it has been compacted or trimmed away.
        return [*self._history.calls, *self._history.seen_writes]

    def _outgoing(self, model: Any, request: Request) -> Outgoing:
        lead = [] if request.summary else self._history.instructions
        items = self._history.items_of([*lead, *request.messages])
        return Outgoing(model, items, request.summary, self.has_offloaded and not request.summary)

    async def _in_turn(self, call: Call, work: Proceed) -> Any:
        followed, budget = self._history, self.guards.budget
        deadline = Deadline.of(budget, self._model_calls.started) if budget else None
        scope = Scope(self.session, followed.turn.id, followed.seen_writes, self._has_heard_of, under_way=[call])
        try:
            with within(scope):
                return await (deadline.around(call, work) if deadline else work(call))
        except Stopped as stopped:
            if stopped.guard not in ("sessions", "store"):
                followed.notes.ended = "stop"  # The same message is now a new try, with a new allowance.
                with suppress(StoreError):
                    await followed.save(blocking=call.blocking)
            raise
        finally:
            scope.under_way.clear()

    async def _settle(self, blocking: bool) -> None:
        """A call that was cut short is seen out, so that the model is told what really became of it."""
        for call in list(self._history.unanswered.values()):
            journal, arguments = self.guards.effect_journal, parse_json(call.arguments)
            if journal and not self.is_read(call.name) and isinstance(arguments, dict):
                record = await journal.outcome(Call(call.name, arguments, blocking=blocking))
                if record.state == "done" and call.id in record.calls:
                    self._history.fill_in(call, as_text(record.result), failed=False)
                    continue
            self._history.fill_in(call, _READ_CUT_SHORT if self.is_read(call.name) else INTERRUPTED, failed=True)
            self._heard[call.id] = False

    def _has_heard_of(self, call_id: str) -> bool:
        return self._heard.get(call_id, call_id in self._history.calls)

    def _after_instructions(self, items: Sequence[Any]) -> int:
        return next((n for n, item in enumerate(items) if self._form.read(item).role != "system"), len(items))

    async def _keep(self, history: Sequence[Any], blocking: bool) -> None:
        kept, keeper = self._kept, self.sessions
        if kept is None or keeper is None:
            return
        if new := [self._form.dump(item) for item in history[self._after_instructions(history) + kept :]]:
            await self._off_loop(lambda: keeper.save(self.session, kept, new), blocking)
            self._kept = kept + len(new)

    async def _off_loop(self, work: Callable[[], _T], blocking: bool) -> _T:
        return await off_loop_if(self._store is not None and self._store.remote and not blocking, work)
