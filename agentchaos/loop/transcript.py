"""A session's state, built only by applying entries. Replaying the saved entries rebuilds it exactly."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agentchaos.guards import Checkpoint, Exchange, Handoff, Message, Sessions, ToolCall
from agentchaos.guards.messages import Verbatim, well_formed
from agentchaos.guards.run.conversation import INTERRUPTED, RunHistory, TurnState, withheld
from agentchaos.guards.steps.compaction import Shortening
from agentchaos.guards.threads import off_loop_if


class Transcript(RunHistory):
    def __init__(self, session: str, saved: Sequence[Any] = ()) -> None:
        super().__init__(session)
        self.pending: dict[str, ToolCall] = {}
        """Calls that have no result yet, by id."""
        self._unanswered: list[Message] = []
        """What users and tools have said since the model last replied."""
        self._rejected = False
        self._saved = len(saved)
        self._unsaved: list[Any] = []
        self._saving = asyncio.Lock()
        for entry in saved:
            self._apply(*entry)

    def begin_turn(self, task: str, turn_id: str = "") -> None:
        for call in list(self.pending.values()):
            self.add_result(call, INTERRUPTED, failed=True)
        # The time keeps idempotency keys apart when an expired session's name is used again.
        self._add("turn", turn_id or f"{len(self.tasks)}@{time.time():.6f}", well_formed(task))

    def add_calls(self, text: str, calls: Sequence[ToolCall]) -> None:
        self._add("calls", text, calls)

    def add_result(
        self,
        call: ToolCall,
        text: str,
        *,
        failed: bool = False,
        wrote: bool = False,
        handoff: Handoff | None = None,
    ) -> None:
        self._add("result", call, text, failed, wrote, handoff)

    def add_note(self, text: str, *, correction: bool = False) -> None:
        self._add("note", text, correction)

    def add_answer(self, text: str) -> None:
        self._add("answer", text)

    def add_verbatim(self, verbatim: Verbatim | None) -> None:
        """It belongs to the reply that was just added."""
        if verbatim:
            self._add("verbatim", *verbatim)

    def mark_rejected(self) -> None:
        self._add("rejected")

    def set_token_scale(self, scale: float) -> None:
        self._add("scale", scale)

    def add_usage(self, tokens: int, usd: float) -> None:
        self._add("usage", tokens, usd)

    def set_aside(self, index: int, preview: str) -> None:
        self._add("aside", index, preview)

    def cut(self, cut: Shortening) -> None:
        self._add("cut", cut.dropped, [(message.role, message.text) for message in cut.carried])

    async def save(self, keeper: Checkpoint | Sessions | None, *, blocking: bool = False) -> None:
        if keeper is None:
            return
        async with self._saving:
            position, entries, self._unsaved = self._saved, self._unsaved, []
            if entries:
                await off_loop_if(keeper.store.remote, lambda: keeper.save(self.session, position, entries))
                self._saved += len(entries)

    def _add(self, *entry: Any) -> None:
        self._apply(*entry)
        self._unsaved.append(entry)

    def _append(self, message: Message) -> None:
        self.messages.append(message)
        if message.role == "assistant":
            self._unanswered, self._rejected = [], False
        else:
            self._unanswered.append(message)

    def _withdraw(self) -> None:
        for index, message in reversed(list(enumerate(self.messages))):
            if message in self._unanswered:
                self._unanswered.remove(message)
                stand_in = [replace(message, text=withheld(message))] if message.role == "tool" else []
                self.messages[index : index + 1] = stand_in
        self._unanswered, self._rejected = [], False

    def _apply(self, *entry: Any) -> None:
        match entry:
            case "turn", name, task:
                if self._rejected:
                    self._withdraw()
                self.turn = TurnState(name, task)
                self.tasks.append(task)
                self._append(Message("user", task))
            case "calls", text, calls:
                self._append(Message("assistant", text, tuple(ToolCall(*call) for call in calls)))
                self.pending = {call.id: call for call in self.messages[-1].calls}
            case "result", (call_id, tool, arguments), text, failed, wrote, handoff:
                self.pending.pop(call_id, None)
                self._append(Message("tool", text, call_id=call_id, failed=failed))
                self.exchanges.append(Exchange(tool, arguments, text, failed, wrote))
                self.turn.exchanges.append(self.exchanges[-1])
                if handoff:
                    self.turn.handoffs.append(Handoff(*handoff))
            case "note", text, correction:
                self.messages.append(Message("note", text))
                self.turn.corrections += correction
            case "answer", text:
                self._append(Message("assistant", text))
                self.turn.answer = text
            case "verbatim", model, content:
                self.messages[-1] = replace(self.messages[-1], verbatim=Verbatim(model, content))
            case ("rejected",):
                self._rejected = True
            case "scale", scale:
                self.token_scale = scale
            case "usage", tokens, usd:
                self.turn.model_calls += 1
                self.turn.tokens += tokens
                self.turn.usd += usd
            case "aside", index, preview:
                whole, self.messages[index] = self.messages[index], replace(self.messages[index], text=preview)
                self._unanswered = [self.messages[index] if each is whole else each for each in self._unanswered]
                # The toolbox offers its reader once an exchange holds a reference.
                self.exchanges.append(Exchange("", "", preview, whole.failed))
            case "cut", dropped, carried:
                self.messages[:dropped] = [Message(*message) for message in carried]
            case _:
                raise ValueError(f"session {self.session!r} holds an entry that this loop did not write")
