"""Makes a write take effect once, across retries, restarts, workers and turns."""

from __future__ import annotations

import subprocess
import time
import uuid
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from traceback import walk_tb
from typing import TYPE_CHECKING, Any

from agentchaos.guards.calls.base import IDEMPOTENCY_KEY, Call, CallGuard, Proceed, read_out
from agentchaos.guards.calls.write_records import WriteRecord, WriteRecords, WriteState, release_doubts
from agentchaos.guards.confirmation import repeat_mark, retry_mark, times_meant
from agentchaos.guards.events import Stopped, fire
from agentchaos.guards.failures import (
    IN_DOUBT,
    CallFailed,
    Doubted,
    ErrorResult,
    Stalled,
    describe,
    is_of_a_read,
    is_transient,
    nothing_was_sent,
    status_of,
    tells_of_outage,
)
from agentchaos.guards.frameworks import is_control_flow
from agentchaos.guards.messages import as_text, parse_json
from agentchaos.guards.scope import Scope, current_scope
from agentchaos.guards.storage.shared_state import StoreError

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Store

_HELD_BACK = "[This repeats an earlier call, so it was held back and did nothing. This is that call's result.]"
_IF_MEANT = (
    "It has run {} time(s) in this turn. Only if the user wants it done again, make the call again and write {} in "
    "the text of each reply that makes it. The number is how many times it is to run in all."
)
_IF_SURE = "The one exception: if you are sure that {}, make the call again and write {} in the text of that reply."
_SAME_KEY = "[This was sent as the same request as the one in an earlier turn, so it took effect once in all.]"
# A tool says no with these, though perhaps after its effect. Subclasses, such as KeyError, come of reading a reply.
_OBJECTIONS = (ValueError, LookupError, PermissionError, FileNotFoundError)


@dataclass(frozen=True)
class EffectJournal(CallGuard):
    """Records the intent before a write and the result after it. Put it inside any retry.

    A call with the tool and arguments of an earlier one in its turn is answered from the journal, unless the run has
    seen that one finish and has written something else since. A write that may have happened, in any turn, is sent
    again with the same idempotency key or, if the tool takes no key, is reported as in doubt and not sent. Where only
    the meaning of a call or of its error can tell a slip from a new write, the model is asked to confirm it.
    """

    store: Store
    _: KW_ONLY
    session: str | None = None
    turn: str = ""
    """With `session`, for a journal that serves one run and needs no `session_scope`."""
    keyed: bool = False
    """The tools accept `idempotency_key=` even though their signatures do not show it."""
    repeatable: bool = False
    """The same call twice in a row is meant twice, as a key press is."""
    undeclared: bool = False
    """The tools may be reads. A call runs again after a success, and after a doubt if the model confirms it."""
    lease_seconds: float = 60.0
    """How long a write may be in flight before its worker is presumed dead."""
    _seen: dict[str, None] = field(default_factory=dict, init=False, repr=False, compare=False)

    supplies_key = True

    async def around(self, call: Call, proceed: Proceed) -> Any:
        scope = self._scope()
        # Most writes have no equal before them, and need nothing of the store but their two commits.
        seen, records = scope.seen, WriteRecords(self.store, call, scope, presume_none=True)
        call_id = call.id or uuid.uuid4().hex
        keyed = self.keyed or call.takes_key

        while True:
            before = await records.read(resending=keyed)
            if cleared := self._is_cleared(before, call, call_id):
                fire("effect-journal", f"the model confirmed that the earlier call to {call.name} changed nothing")
                before = before._replace(state="not-sent", until=0.0)
            number = self._number(before, call, call_id, scope)
            is_new = number > before.total and not cleared
            if is_new and (left_open := await records.left_by_another_turn(resending=keyed)):
                result = left_open.result if left_open.state == "done" else None
                before = left_open._replace(total=number, calls=before.calls, result=result)
                if keyed and before.may_have_happened:
                    call.notes.append(_SAME_KEY)
            repeat, calls = number <= before.total, {**before.calls, call_id: number}
            if repeat and (before.state == "done" or not keyed):
                if call_id not in before.calls and not await records.write(before._replace(calls=calls)):
                    continue
                # A record with no calls does not say whose it is, so this call may be its own.
                sender = next((earlier for earlier, its in before.calls.items() if its == number), None)
                replay = not before.calls or (call_id == sender and call_id not in seen)
                self._note_seen(call_id, seen)
                return self._answer(call, before, replay)
            key = before.key if repeat else records.key_of(number)
            total = max(number, before.total)
            intent = WriteRecord("started", call.name, key, total, calls, time.time() + self.lease_seconds)
            if await records.write(intent):
                break
        if repeat:
            fire("effect-journal", f"sent {call.name} again with the same idempotency key")

        try:
            sent = replace(call, added={**call.added, IDEMPOTENCY_KEY: key}) if keyed else call
            result = await read_out(call, await proceed(sent))
        except GeneratorExit:
            raise
        except BaseException as error:
            if not isinstance(error, Exception) or isinstance(error, Stopped):
                with suppress(StoreError):  # The intent alone says the same, once its lease has run out.
                    await records.write(intent._replace(state="in-doubt"))
                raise
            # A read that was refused, as of a receipt, says nothing of the request that writes.
            beside_the_write = not (keyed or self.undeclared) and nothing_was_sent(error) and is_of_a_read(error)
            outcome = _after_error(before, intent, "raised") if beside_the_write else _after(error, before, intent)
            await records.write(outcome)
            if outcome is not before:
                self._note_seen(call_id, seen)
            if (outcome.in_doubt or beside_the_write) and not is_control_flow(error):
                # Retry stops at a CallFailed, which is what keeps a write with no key from being sent again.
                if is_transient(error) and not keyed:
                    raise self._in_doubt(call, outcome, describe(error)) from error
                if outcome is before and not is_transient(error):
                    raise self._in_doubt(call, outcome, describe(error)) from error
                error.add_note(IN_DOUBT)
            elif repeat and outcome is not before and (way_out := self._way_out(outcome, call)):
                # A service may answer a key with its first refusal for good.
                raise CallFailed("effect-journal", f"{describe(error)} {IN_DOUBT} {way_out}") from error
            raise
        stored = result if isinstance(result, str) else parse_json(as_text(result))
        outcome = intent._replace(state="done", until=0.0, result=stored)
        if isinstance(result, Doubted) and result.complaint:
            # The model judges what the words mean. A repeat of the call must be safe if they are an error.
            outcome = _after_error(before, outcome, "in-doubt" if tells_of_outage(result.complaint) else "failed")
            if repeat and (way_out := self._way_out(outcome, call)):
                call.notes[:] = [f"[{IN_DOUBT} {way_out}]"]
        await records.write(outcome)
        self._note_seen(call_id, seen)
        return result

    async def outcome(self, call: Call) -> WriteRecord:
        """What became of a call that another worker began. It waits while that may be running, and sends nothing."""
        return await WriteRecords(self.store, call, self._scope()).read(resending=False)

    def release(self, session: str, tool: str) -> int:
        """Let a tool's writes in doubt be sent anew, once a person has checked them. Returns their number."""
        return release_doubts(self.store, session, tool)

    def _scope(self) -> Scope:
        return current_scope(None) if self.session is None else Scope(self.session, self.turn, self._seen)

    def _note_seen(self, call_id: str, seen: dict[str, None]) -> None:
        if not self.undeclared:
            seen.pop(call_id, None)
            seen[call_id] = None

    def _number(self, record: WriteRecord, call: Call, call_id: str, scope: Scope) -> int:
        """Which of the turn's equal writes this call is, from 1. A run that starts over meets them in order again."""
        if record.state == "not-sent":
            return record.total + 1
        if record.in_doubt or record.state == "raised":
            return record.total
        if call_id in record.calls:
            return record.calls[call_id]
        if self.undeclared:
            latest = (earlier for earlier, number in record.calls.items() if number == record.total)
            unheard = call.id and not any(map(scope.has_heard_of, latest))
            nothing_mended = not call.follows or call.follows in record.calls
            return record.total if unheard or (record.state == "failed" and nothing_mended) else record.total + 1
        seen = scope.seen
        reached = max((number for earlier, number in record.calls.items() if earlier in seen), default=0)
        straight_after = reached and next(reversed(seen)) in record.calls
        if not straight_after or self.repeatable:
            return reached + 1
        return reached + (record.state == "done" and times_meant(call.said, call.name) > reached)

    def _model_may_clear(self, record: WriteRecord, call: Call) -> bool:
        """It can judge an error, and whether a tool only reads. Nothing that it has seen tells of a lost reply."""
        may_be_a_read = self.undeclared and not (self.keyed or call.takes_key)
        return call.said is not None and (record.ended_in_error or (record.in_doubt and may_be_a_read))

    def _is_cleared(self, record: WriteRecord, call: Call, call_id: str) -> bool:
        confirms = self._model_may_clear(record, call) and call_id not in record.calls
        return confirms and retry_mark(call.name, record.total + 1) in (call.said or "")

    def _way_out(self, record: WriteRecord, call: Call) -> str:
        if not self._model_may_clear(record, call):
            return ""
        reasons = [f"{call.name} only reads"] if self.undeclared else []
        if record.ended_in_error:
            reasons.append("the earlier call failed before it changed anything")
        return _IF_SURE.format(", or that ".join(reasons), retry_mark(call.name, record.total + 1))

    def _answer(self, call: Call, earlier: WriteRecord, replay: bool) -> Any:
        if earlier.state != "done" and not (replay and earlier.result):
            cause = "It was not sent, because an equal call before it did not report success."
            raise self._in_doubt(call, earlier, cause)
        fire("effect-journal", f"answered a {'replay' if replay else 'repeat'} of {call.name} from the journal")
        if not replay:
            call.notes[:] = [_HELD_BACK]
            if call.said is not None:
                call.notes.append(_IF_MEANT.format(earlier.total, repeat_mark(call.name, earlier.total + 1)))
        return earlier.result

    def _in_doubt(self, call: Call, record: WriteRecord, cause: str) -> CallFailed:
        fire("effect-journal", f"{call.name} may have taken effect, and cannot safely be sent again")
        return CallFailed("effect-journal", f"{cause} {IN_DOUBT} {self._way_out(record, call)}".rstrip())


def _after(error: Exception, before: WriteRecord, intent: WriteRecord) -> WriteRecord:
    if nothing_was_sent(error) or (is_control_flow(error) and not _follows_lost_reply(error)):
        return before
    if _is_refusal(error):
        return _after_error(before, intent, "failed" if isinstance(error, subprocess.CalledProcessError) else "raised")
    # An abandoned call may still be running, so it keeps its lease.
    return intent._replace(state="in-doubt", until=intent.until if isinstance(error, Stalled) else 0.0)


def _follows_lost_reply(signal: Exception) -> bool:
    """Whether a timeout or the like was caught inside the call, and made into a signal such as `ModelRetry`."""
    behind = signal.__cause__
    if behind is None and (context := signal.__context__) and (caught := context.__traceback__):
        # One that was caught outside the call is an earlier failure.
        behind = context if any(frame is caught.tb_frame for frame, _ in walk_tb(signal.__traceback__)) else None
    return behind is not None and is_transient(behind) and not nothing_was_sent(behind)


def _after_error(before: WriteRecord, sent: WriteRecord, state: WriteState) -> WriteRecord:
    """A second answer does not lessen the doubt that the first one left."""
    if before.in_doubt or (before.state, state) == ("raised", "failed"):
        state = "in-doubt" if before.in_doubt else "raised"
    return sent._replace(state=state, until=0.0)


def _is_refusal(error: Exception) -> bool:
    """Whether the tool, its service or its command answered, and the answer was no."""
    if isinstance(error, CallFailed):
        return isinstance(error, ErrorResult) and not tells_of_outage(error.reason)
    said_no = isinstance(error, subprocess.CalledProcessError) or 400 <= (status_of(error) or 0) < 500
    return (said_no or type(error) in _OBJECTIONS) and not is_transient(error)
