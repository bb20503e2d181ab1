"""The effect journal's records in the store: one for each turn, tool and set of arguments."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from agentchaos.guards.calls.base import Call
from agentchaos.guards.scope import Scope

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Record, Store

_PREFIX = "effect:"

WriteState = Literal["not-sent", "started", "done", "failed", "raised", "in-doubt"]


class WriteRecord(NamedTuple):
    """The latest of a turn's equal writes."""

    state: WriteState = "not-sent"
    """A write that `failed` ran to its end and reported an error, as a test does. One that `raised` broke off."""
    tool: str = ""
    key: str = ""
    total: int = 0
    calls: Mapping[str, int] = {}
    """For each call's id, which of the `total` writes it stands for."""
    until: float = 0.0
    """It may be running until then."""
    result: Any = None

    @property
    def in_doubt(self) -> bool:
        return self.state in ("started", "in-doubt")

    @property
    def ended_in_error(self) -> bool:
        return self.state in ("failed", "raised")

    @property
    def may_have_happened(self) -> bool:
        return self.in_doubt or self.ended_in_error


def _decode(name: str, record: Record | None) -> WriteRecord:
    if record is None:
        return WriteRecord()
    # The first release kept one write to a record, and named the record after its key.
    first = {"key": name.removeprefix(_PREFIX), "total": int(record.value["state"] != "not-sent")}
    return WriteRecord(**{**first, **record.value})


class WriteRecords:
    def __init__(self, store: Store, call: Call, scope: Scope, *, presume_none: bool = False) -> None:
        """With `presume_none` the store is not read until it has refused a write, as it does if there is a record."""
        self._presume_none = presume_none
        self._store = store
        self._call = call
        self._scope = scope
        self._name = _PREFIX + call.fingerprint(scope.session, scope.turn)
        self._latest_name = f"latest:{call.fingerprint(scope.session)}"
        self._own: Record | None = None
        self._latest: Record | None = None
        """Names the record of the turn that last sent this write."""

    def key_of(self, number: int) -> str:
        if number == 1:
            return self._name.removeprefix(_PREFIX)
        return self._call.fingerprint(self._scope.session, self._scope.turn, str(number))

    async def read(self, *, resending: bool) -> WriteRecord:
        self._own, _ = await self._settled(self._name, resending)
        return _decode(self._name, self._own)

    async def left_by_another_turn(self, *, resending: bool) -> WriteRecord | None:
        """An equal write that may have happened, or that was in flight when this call came."""
        self._latest = await self._get(self._latest_name)
        if self._latest is None or self._latest.value == self._name:
            return None
        record, waited = await self._settled(self._latest.value, resending)
        other = _decode(self._latest.value, record)
        # Once this turn has been told of a failure, its own record says whether the cause has been seen to.
        binding = other.may_have_happened and not (other.state == "failed" and self._own)
        return other if binding or (waited and other.state == "done") else None

    async def write(self, write: WriteRecord) -> bool:
        """Replace the record that was read. False if another worker got there first."""
        session, starting = self._scope.session, write.state == "started"

        def put() -> Record | None:
            value, pointer = write._asdict(), self._pointer_here() if starting else ()
            # Only the intent is flushed. If a power cut loses the result, the write is merely in doubt.
            return self._store.put(session, self._name, value, replacing=self._own, flush=starting, beside=pointer)

        self._presume_none = False
        self._own = await self._call.run(put, slow=self._store.remote)
        return self._own is not None

    def _pointer_here(self) -> Sequence[tuple[str, str, Record | None]]:
        latest, self._latest, session = self._latest, None, self._scope.session
        if latest is None and self._own:  # A call that is sent again has not looked at other turns.
            latest = self._store.get(session, self._latest_name)
        return () if latest and latest.value == self._name else [(self._latest_name, self._name, latest)]

    async def _get(self, name: str) -> Record | None:
        if self._presume_none:
            return None
        return await self._call.run(lambda: self._store.get(self._scope.session, name), slow=self._store.remote)

    async def _settled(self, name: str, resending: bool) -> tuple[Record | None, bool]:
        """The record once no worker will add to it, and whether that took a wait.

        A call that its worker gave up on may still be running, which matters only to one that would send it again.
        """
        pause, waited = 0.05, False
        while True:
            record = await self._get(name)
            write = _decode(name, record)
            left = write.until - time.time()
            if left <= 0 or not (resending or write.state == "started"):
                return record, waited
            await self._call.sleep(min(pause, left + 0.001))
            pause, waited = min(pause * 2, 5.0), True


def release_doubts(store: Store, session: str, tool: str) -> int:
    released = set()
    for name, record in store.with_prefix(session, _PREFIX).items():
        write = _decode(name, record)
        if write.tool == tool and write.may_have_happened and (write.state != "started" or write.until <= time.time()):
            free = write._replace(state="not-sent", until=0.0)
            if store.put(session, name, free._asdict(), replacing=record):
                released.add(write.key)
    return len(released)
