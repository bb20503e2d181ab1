"""A conversation that a framework keeps. Its history stays whole: only what the model is shown is changed."""

from __future__ import annotations

import json
import uuid
import zlib
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from agentchaos.guards.failures import IN_DOUBT
from agentchaos.guards.messages import Exchange, Message, ToolCall
from agentchaos.guards.run.conversation import RunHistory, TurnState, withheld
from agentchaos.guards.run.formats import MessageFormat
from agentchaos.guards.steps.checkpoint import Checkpoint
from agentchaos.guards.steps.compaction import Shortening
from agentchaos.guards.steps.sessions import Sessions
from agentchaos.guards.threads import off_loop_if

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Record, Store

_Read = tuple[Message, tuple[Any, ...]]
"""A message, and the framework's items that it was read from."""


@dataclass
class RunNotes:
    """What a history does not show, and a restart must know. Messages go by their keys."""

    turn: str = ""
    """The journal's name for the turn."""
    task: str = ""
    after: str = ""
    """The last answer before the turn began."""
    ended: str = ""
    """How the turn ended: `answer` or `stop`."""
    spent: tuple[int, int, float, int] = (0, 0, 0.0, 0)
    """The turn's model calls, tokens, dollars and corrections."""
    replies: int = 0
    """How many of the turn's replies the history showed then. Each later one is another model call."""
    scale: float = 1.0
    rejected: list[str] = field(default_factory=list)
    rewritten: dict[str, str] = field(default_factory=dict)
    """The text that is shown in a message's place. If it is empty, nothing is."""
    cut_after: str = ""
    carried: list[tuple[Any, str, str]] = field(default_factory=list)
    cut_from: str = ""
    """The digests of the messages that the history had when it was cut."""


class FollowedHistory(RunHistory):
    def __init__(
        self,
        session: str,
        part: str,
        form: MessageFormat,
        store: Store | None,
        writes: Callable[[str], bool],
        *,
        metered: bool,
    ) -> None:
        """A `metered` run has a budget, so what each step spends is stored."""
        super().__init__(session)
        self.notes = RunNotes()
        self._form, self._store, self._writes, self.metered = form, store, writes, metered
        self._name = f"run:{part}"
        self._record: Record | None = None
        self._start_over()
        self._stored = self._essentials()

    def _start_over(self) -> None:
        self.messages, self.tasks, self.exchanges, self.turn.exchanges = [], [], [], []
        self.instructions: list[Message] = []
        self.calls: dict[str, ToolCall] = {}
        self.seen_writes: dict[str, None] = {}
        self.unanswered: dict[str, ToolCall] = {}
        self._items: list[Any] = []
        self._copies: dict[int, int] = {}
        self._last_task = self._last_answer = self._answer_before_task = ""
        self._last: Message | None = None
        self._replies = 0

    def load(self) -> None:
        """Take up what another run has stored. If none has, this one's own counts are the latest."""
        record = self._store.get(self.session, self._name) if self._store else None
        if record == self._record:
            return
        self._record, self.notes = record, RunNotes(**deepcopy(record.value) if record else {})
        self.turn.id, self.token_scale = self.notes.turn, self.notes.scale
        self.turn.model_calls, self.turn.tokens, self.turn.usd, self.turn.corrections = self.notes.spent
        self._replies = self.notes.replies
        self._stored = self._essentials()

    def follow_on(self, history: Sequence[Any]) -> bool:
        """Take in the steps that the turn has added. False if the history is not merely that."""
        known = len(self._items)
        if not known or len(history) <= known or list(history[:known]) != self._items:
            return False
        fresh = self._read(history[known:])
        if any(message.role == "user" for message, _ in fresh):
            return False
        self._items += history[known:]
        for read in fresh:
            self._take(*read)
        return True

    def follow_anew(self, history: Sequence[Any], *, asking: bool) -> bool:
        """Read the whole history and the stored notes, for `asking` the model or for a call. True at a new message."""
        turn, seen = self.notes.turn, self.seen_writes
        self.read_only(history)
        self._items = list(history)
        if self.notes.turn and self.notes.task == self._last_task:
            since = self._replies - self.notes.replies
            self.turn.model_calls = max(self.turn.model_calls, self.notes.spent[0] + since)
        spoke = self._last is not None and self._last.role == "user"
        # The application may have added to the user's message, as with a router's note or what it has retrieved.
        spoke |= asking and bool(self.notes.ended) and self._last_task not in ("", self.notes.task)
        if spoke or not self.notes.turn:
            self._open_turn()
        elif turn == self.notes.turn:
            # The application may have trimmed or summarised away writes that this run has seen.
            self.seen_writes = {call_id: None for call_id in seen if call_id not in self.calls} | self.seen_writes
        self._apply_notes()
        return spoke

    def awaits_answer_to(self, text: str) -> bool:
        """Whether this is the message of a turn that was cut short, and was neither answered nor stopped."""
        ended = self.notes.ended and self.notes.task == self._last_task
        return bool(self.tasks) and self.tasks[-1] == text and self.turn.answer is None and not ended

    def open_calls(self) -> list[ToolCall]:
        """Those of the turn's latest reply that have no result."""
        latest = next((each for each in reversed(self.messages) if each.role in ("assistant", "user")), None)
        return [call for call in latest.calls if call.id in self.unanswered] if latest else []

    def read_only(self, history: Sequence[Any]) -> None:
        self.load()
        self._start_over()
        for read in self._read(history):
            self._take(*read)

    def fill_in(self, call: ToolCall, text: str, *, failed: bool) -> None:
        """Give a result to a call that has none, since providers reject such a history."""
        del self.unanswered[call.id]
        if not failed:
            if wrote := self._writes(call.name):
                self.seen_writes[call.id] = None
            self.exchanges.append(Exchange(call.name, call.arguments, text, wrote=wrote))
        for index in reversed(range(len(self.messages))):
            if call in self.messages[index].calls:
                self.messages.insert(index + 1, Message("tool", text, call_id=call.id, failed=failed))
                return

    def items_of(self, messages: Sequence[Message]) -> list[Any]:
        return [
            item
            for message in messages
            for item in message.items or [self._form.write(message, self.calls.get(message.call_id))]
        ]

    def add_note(self, text: str, *, correction: bool = False) -> None:
        self.messages.append(Message("note", text))
        self.turn.corrections += correction

    def add_usage(self, tokens: int, usd: float) -> None:
        self.turn.model_calls += 1
        self.turn.tokens += tokens
        self.turn.usd += usd

    def set_token_scale(self, scale: float) -> None:
        self.token_scale = self.notes.scale = scale

    def mark_rejected(self) -> None:
        replied = max((index for index, each in enumerate(self.messages) if each.role == "assistant"), default=-1)
        self.notes.rejected = [message.key for message in self.messages[replied + 1 :] if message.key]

    def set_aside(self, index: int, preview: str) -> None:
        whole = self.messages[index]
        self.messages[index] = replace(whole, text=preview, items=())
        self.notes.rewritten[whole.key] = preview
        self.exchanges.append(Exchange("", "", preview, whole.failed))

    def cut(self, cut: Shortening) -> None:
        earlier = {key for _, _, key in self.notes.carried}
        dropped = [each.key for each in self.messages[: cut.dropped] if each.key and each.key not in earlier]
        self.messages = cut.apply(self.messages)
        if dropped:
            self.notes.cut_after, self.notes.cut_from = dropped[-1], " ".join(f"{each:x}" for each in self._copies)
            self.notes.carried = [(each.role, "" if each.key else each.text, each.key) for each in cut.carried]
            shown = {message.key for message in self.messages}
            self.notes.rewritten = {key: text for key, text in self.notes.rewritten.items() if key in shown or not text}

    async def save(self, keeper: Checkpoint | Sessions | None = None, *, blocking: bool = False) -> None:
        turn, store = self.turn, self._store
        if store is None or (essentials := self._essentials()) == self._stored:
            return
        self.notes.spent = (turn.model_calls, turn.tokens, turn.usd, turn.corrections)
        self.notes.replies = self._replies
        notes = json.loads(json.dumps(vars(self.notes)))  # As it will be read back.

        def put() -> None:
            # Another worker may have had the session meanwhile. The journal, not this, keeps their writes apart.
            while not (record := store.put(self.session, self._name, notes, replacing=self._record)):
                self._record = store.get(self.session, self._name)
            self._record, self._stored = record, essentials

        await off_loop_if(store.remote and not blocking, put)

    def _essentials(self) -> object:
        """What a restart could not work out from the history. An ordinary step changes none of it."""
        turn, notes = self.turn, self.notes
        unseen = turn.model_calls - self._replies, turn.corrections, self.metered and (turn.tokens, turn.usd)
        return {**vars(notes), "rewritten": dict(notes.rewritten), "spent": unseen, "replies": None}

    def _read(self, items: Sequence[Any]) -> list[_Read]:
        read: list[_Read] = []
        for item in items:
            message = self._form.read(item)
            if message.role == "assistant" and read and read[-1][0].role == "assistant":
                first, earlier = read.pop()
                whole = replace(first, text=first.text + message.text, calls=first.calls + message.calls)
                read.append((whole, (*earlier, item)))
            else:
                read.append((message, (item,)))
        return read

    def _take(self, message: Message, items: tuple[Any, ...]) -> None:
        if message.role == "system":
            if not self.messages:
                self.instructions.append(replace(message, items=items))
                return
            if not message.text:
                message = replace(message, role="note")
        # A key comes of the content, so it holds when the application trims the history.
        digest = zlib.crc32(repr((message.role, message.text, message.call_id, message.calls)).encode())
        copies = self._copies[digest] = self._copies.get(digest, 0) + 1
        failed = message.role == "tool" and (message.failed or message.text.startswith("Error:"))
        key = f"{digest:x}.{copies}"
        message = Message(message.role, message.text, message.calls, message.call_id, failed, None, items, key)
        self.messages.append(message)
        self._replies = 0 if message.role == "user" else self._replies + (message.role == "assistant")
        if message.role not in ("note", "system"):
            self._last, self.turn.answer = message, None
        if message.role == "user":
            self.tasks.append(message.text)
            self._answer_before_task = self._last_answer
            self.turn.task, self.turn.exchanges, self._last_task = message.text, [], message.key
        elif message.role == "tool" and (call := self.unanswered.pop(message.call_id, None)):
            writes = self._writes(call.name)
            self.exchanges.append(Exchange(call.name, call.arguments, message.text, failed, writes and not failed))
            self.turn.exchanges.append(self.exchanges[-1])
            if writes and (not failed or IN_DOUBT in message.text):
                self.seen_writes[call.id] = None
        elif message.calls:
            self.calls |= {call.id: call for call in message.calls}
            self.unanswered |= {call.id: call for call in message.calls}
        elif message.role == "assistant":
            self.turn.answer, self._last_answer = message.text, message.key

    def _open_turn(self) -> None:
        notes = self.notes
        # Until the user has heard what a turn did, a new message is still that turn to the journal.
        answered = not notes.turn or notes.ended == "answer" or self._answer_before_task not in ("", notes.after)
        if answered:
            notes.turn, notes.after = uuid.uuid4().hex, self._last_answer
        if answered or notes.ended or notes.task != self._last_task:
            self.turn = TurnState(notes.turn, self.turn.task, exchanges=self.turn.exchanges)
            for message in self.messages[:-1]:
                if message.key in notes.rejected:
                    notes.rewritten[message.key] = withheld(message) if message.role == "tool" else ""
            notes.rejected = []
        notes.task, notes.ended = self._last_task, ""

    def _cut_fits(self) -> bool:
        """Not if the conversation has been edited, or deleted and begun again. Its results may have been cleared."""
        known = self.notes.cut_from.split()
        replaced = takewhile(lambda message: message.key != self.notes.cut_after, self.messages)
        said = {message.key.partition(".")[0] for message in replaced if message.role in ("user", "assistant")}
        return not known or said.issubset(known)

    def _apply_notes(self) -> None:
        notes, by_key = self.notes, {message.key: message for message in self.messages}
        if notes.cut_after in by_key and notes.cut_after != self.messages[-1].key and self._cut_fits():
            carried = [by_key.get(key) if key else Message(role, text) for role, text, key in notes.carried]
            self.messages[: list(by_key).index(notes.cut_after) + 1] = filter(None, carried)
        shown = []
        for message in self.messages:
            if (text := notes.rewritten.get(message.key)) is None or message.key == self._last_task:
                shown.append(message)
            elif text:
                shown.append(replace(message, text=text, items=()))
                self.exchanges.append(Exchange("", "", text, message.failed))
        self.messages = shown
