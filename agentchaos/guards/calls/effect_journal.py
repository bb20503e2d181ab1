"""Makes a write take effect once, across retries, restarts and workers."""

from __future__ import annotations

import time
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic_core import to_jsonable_python

from agentchaos.guards.calls.base import IDEMPOTENCY_KEY, Call, CallGuard, Proceed
from agentchaos.guards.events import Stopped, fire
from agentchaos.guards.failures import CallFailed, NotSent, Stalled, describe, is_transient
from agentchaos.guards.scope import current_scope

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Record, Store

IN_DOUBT = "Its outcome is unknown: it may have taken effect. Do not retry; a person must check."


@dataclass(frozen=True)
class EffectJournal(CallGuard):
    """Records the intent before a write and the result after it. Put it inside any retry.

    Within one turn, the same tool with the same arguments is the same write. One that finished is answered
    from the journal. One that may have happened is sent again with the same idempotency key or, if the tool
    takes no key, is reported as in doubt and not sent.
    """

    store: Store
    _: KW_ONLY
    session: str | None = None
    keyed: bool = False
    """The tools accept `idempotency_key=` even though their signatures do not show it."""
    lease_seconds: float = 60.0
    """How long a write may be in flight before its worker is presumed dead."""

    supplies_key = True

    async def around(self, call: Call, proceed: Proceed) -> Any:
        scope = current_scope(self.session)
        key = call.fingerprint(*scope)
        keyed = self.keyed or call.takes_key

        async def put(value: dict[str, Any], replacing: Record | None) -> Record | None:
            # Only the intent is flushed. If a power cut loses the result, the write is merely in doubt.
            flush = value["state"] == "started"
            write = partial(self.store.put, scope.session, f"effect:{key}", value, replacing=replacing, flush=flush)
            return await call.run(write, slow=self.store.remote)

        claim = None
        while claim is None:
            earlier = await self._settled(call, scope.session, f"effect:{key}")
            if earlier and earlier.value["state"] == "done":
                fire("effect-journal", f"answered a repeat of {call.name} from the journal")
                return earlier.value["result"]
            doubtful = earlier is not None and earlier.value["state"] != "not-sent"
            if doubtful and not keyed:
                raise _in_doubt(call, "An earlier attempt did not report success.")
            started = {"state": "started", "tool": call.name, "until": time.time() + self.lease_seconds}
            claim = await put(started, earlier)
        if doubtful:
            fire("effect-journal", f"sent {call.name} again with the same idempotency key")

        try:
            result = await proceed(replace(call, added={**call.added, IDEMPOTENCY_KEY: key}) if keyed else call)
        except Stopped:
            raise
        except Exception as error:
            harmless = isinstance(error, NotSent | ConnectionRefusedError)
            if not isinstance(error, Stalled):  # An abandoned call may still be running, so it keeps its lease.
                state = "not-sent" if harmless and not doubtful else "in-doubt"
                await put({"state": state, "tool": call.name}, claim)
            # An error that ends the retries must not read as if nothing had happened.
            refused_repeat = doubtful and harmless and not is_transient(error)
            if refused_repeat or (not keyed and not harmless and is_transient(error)):
                raise _in_doubt(call, describe(error)) from error
            raise
        stored = to_jsonable_python(result, fallback=str, bytes_mode="base64")
        await put({"state": "done", "tool": call.name, "result": stored}, claim)
        return result

    async def _settled(self, call: Call, session: str, key: str) -> Record | None:
        """The write's record, once no other worker can still be running it."""
        pause = 0.05
        while True:
            record = await call.run(partial(self.store.get, session, key), slow=self.store.remote)
            left = record.value.get("until", 0) - time.time() if record else 0
            if left <= 0:
                return record
            await call.sleep(min(pause, left + 0.001))
            pause = min(pause * 2, 5.0)


def _in_doubt(call: Call, cause: str) -> CallFailed:
    fire("effect-journal", f"{call.name} may have taken effect, and cannot safely be sent again")
    return CallFailed("effect-journal", f"{cause} {IN_DOUBT}")
