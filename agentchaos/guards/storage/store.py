"""Durable state for each session: an append-only log, and records that change by compare-and-swap."""

import json
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from agentchaos.guards.storage.database import Database, Statement
from agentchaos.guards.storage.shared_state import StoreError
from agentchaos.guards.storage.sqlite import SqliteDatabase

_TABLES = ("agentchaos_log", "agentchaos_records")
_APPEND = (
    'INSERT INTO agentchaos_log (body, checksum, written_at, session, "position") VALUES (?, ?, ?, ?, ?)'
    " ON CONFLICT DO NOTHING"
)
_READ = 'SELECT session, body, checksum, "position", written_at FROM agentchaos_log WHERE session = ? ORDER BY 4'
_RECORDS = 'SELECT session, body, checksum, revision, "key" FROM agentchaos_records WHERE session = ?'
_GET = f'{_RECORDS} AND "key" = ?'
_CREATE = (
    'INSERT INTO agentchaos_records (body, checksum, written_at, session, "key", revision) VALUES (?, ?, ?, ?, ?, 1)'
    " ON CONFLICT DO NOTHING"
)
_REPLACE = (
    "UPDATE agentchaos_records SET body = ?, checksum = ?, written_at = ?, revision = revision + 1"
    ' WHERE session = ? AND "key" = ? AND revision = ?'
)
_WRITES = " UNION ALL ".join(f"SELECT session, written_at FROM {table}" for table in _TABLES)
_IDLE = f"SELECT session FROM ({_WRITES}) AS writes GROUP BY session HAVING max(written_at) < ?"

_to_json = json.JSONEncoder(separators=(",", ":")).encode


class Record(NamedTuple):
    value: Any
    revision: int


class Log(NamedTuple):
    entries: list[Any]
    written_at: float
    """When the last entry was added; 0 for an empty log."""


class Store:
    """`location` is the path of a SQLite file, a `postgresql://` URL, or None for memory.

    Every failure is a `StoreError`. One store may be shared by any number of threads and sessions,
    and by the children of a fork.
    """

    def __init__(self, location: str | Path | None = None) -> None:
        self._database = _database_at(":memory:" if location is None else str(location))
        self.remote = self._database.remote
        self.in_memory = self._database.in_memory

    def close(self) -> None:
        self._database.close()

    def read(self, session: str) -> Log:
        rows = self._database.query(_READ, session)
        *_, position, written_at = rows[-1] if rows else (-1, 0.0)
        if position != len(rows) - 1:
            raise StoreError(f"{self._database} is corrupt: steps of session {session!r} are missing")
        return Log([self._decode(session, *row[:3]) for row in rows], written_at)

    def append(self, session: str, position: int, entries: Sequence[Any]) -> bool:
        """Add entries after the first `position`. False if another writer got there first."""
        rows = [(_APPEND, (*_encode(entry), session, at)) for at, entry in enumerate(entries, position)]
        return self._database.change(rows, contested=True)

    def get(self, session: str, key: str) -> Record | None:
        for *stored, revision, _ in self._database.query(_GET, session, key):
            return Record(self._decode(session, *stored), revision)
        return None

    def with_prefix(self, session: str, prefix: str) -> dict[str, Record]:
        """The session's records whose keys begin with `prefix`."""
        rows = self._database.query(f'{_RECORDS} AND substr("key", 1, ?) = ?', session, len(prefix), prefix)
        return {key: Record(self._decode(session, *stored), revision) for *stored, revision, key in rows}

    def put(
        self,
        session: str,
        key: str,
        value: Any,
        *,
        replacing: Record | None = None,
        flush: bool = False,
        beside: Sequence[tuple[str, Any, Record | None]] = (),
    ) -> Record | None:
        """Create a record or replace the one that was read. None if another writer got there first.

        Every write survives a killed process. With `flush`, it and all before it survive a power cut too.
        `beside` has the key, value and `replacing` of other records: either all are written, or none is.
        """
        rows = [_put(session, *record) for record in (*beside, (key, value, replacing))]
        if not self._database.change(rows, flush=flush, contested=True):
            return None
        return Record(value, replacing.revision + 1 if replacing else 1)

    def forget(self, session: str) -> None:
        self._database.change([(f"DELETE FROM {table} WHERE session = ?", (session,)) for table in _TABLES])

    def forget_idle(self, since: float) -> int:
        """Delete the sessions that have written nothing since this time, and count them."""
        sessions = self._database.query(_IDLE, since)
        # The time is checked again, to spare a conversation that has begun since.
        deletes = [f"DELETE FROM {table} WHERE session = ? AND written_at < ?" for table in _TABLES]
        self._database.change([(delete, (session, since)) for (session,) in sessions for delete in deletes])
        return len(sessions)

    def _decode(self, asked: str, session: str, body: Any, checksum: int) -> Any:
        if session != asked:
            raise StoreError(f"{self._database} answered session {asked!r} with the data of another")
        if not isinstance(body, str) or zlib.crc32(body.encode()) != checksum:
            raise StoreError(f"{self._database} is corrupt: data of session {session!r} fails its checksum")
        return json.loads(body)


def _database_at(location: str) -> Database:
    scheme, is_url, rest = location.partition("://")
    if not is_url:
        return SqliteDatabase(location)
    if (backend := scheme.partition("+")[0]) == "sqlite":
        return SqliteDatabase(unquote(rest.partition("?")[0][1:]) or ":memory:")
    if backend not in ("postgres", "postgresql"):
        raise ValueError(f"a store is a SQLite path or a postgresql:// URL, not {scheme}://")
    # SQLAlchemy takes longer to import than all of the guards.
    from agentchaos.guards.storage.postgres import PostgresDatabase

    return PostgresDatabase(location)


def _put(session: str, key: str, value: Any, replacing: Record | None) -> Statement:
    row = (*_encode(value), session, key)
    return (_REPLACE, (*row, replacing.revision)) if replacing else (_CREATE, row)


def _encode(value: Any) -> tuple[str, int, float]:
    body = _to_json(value)
    return body, zlib.crc32(body.encode()), time.time()
