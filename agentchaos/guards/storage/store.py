"""Durable state for each session: an append-only log, and records that change by compare-and-swap."""

import json
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sql

from agentchaos.guards.storage.database import Database, log, records
from agentchaos.guards.storage.shared_state import StoreError

_SESSION = sql.bindparam("of_session", type_=sql.Text)
_KEY = sql.bindparam("of_key", type_=sql.Text)
_THE_RECORD = (records.c.session == _SESSION) & (records.c.key == _KEY)
_UNCHANGED = _THE_RECORD & (records.c.revision == sql.bindparam("of_revision"))
_APPEND = log.insert()
_READ = sql.select(log).where(log.c.session == _SESSION).order_by(log.c.position)
_GET = sql.select(records).where(_THE_RECORD)
_CREATE = records.insert()
_REPLACE = records.update().where(_UNCHANGED)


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
        self._database = Database(location)
        self.remote = self._database.remote
        self.in_memory = self._database.in_memory

    def close(self) -> None:
        self._database.close()

    def read(self, session: str) -> Log:
        with self._database.transaction() as connection:
            rows = connection.execute(_READ, {"of_session": session}).all()
        if rows and rows[-1].position != len(rows) - 1:
            raise StoreError(f"{self._database} is corrupt: steps of session {session!r} are missing")
        return Log([self._decode(row, session) for row in rows], rows[-1].written_at if rows else 0.0)

    def append(self, session: str, position: int, entries: Sequence[Any]) -> bool:
        """Add entries after the first `position`. False if another writer got there first."""
        rows = [{"position": position + n, **_encode(session, entry)} for n, entry in enumerate(entries)]
        try:
            with self._database.transaction() as connection:
                connection.execute(_APPEND, rows)
        except sql.exc.IntegrityError:
            return False
        return True

    def get(self, session: str, key: str) -> Record | None:
        with self._database.transaction() as connection:
            row = connection.execute(_GET, {"of_session": session, "of_key": key}).first()
        return None if row is None else Record(self._decode(row, session), row.revision)

    def with_prefix(self, session: str, prefix: str) -> dict[str, Record]:
        """The session's records whose keys begin with `prefix`."""
        query = sql.select(records).where(
            records.c.session == session, records.c.key.startswith(prefix, autoescape=True)
        )
        with self._database.transaction() as connection:
            rows = connection.execute(query).all()
        return {row.key: Record(self._decode(row, session), row.revision) for row in rows}

    def put(
        self, session: str, key: str, value: Any, *, replacing: Record | None = None, flush: bool = False
    ) -> Record | None:
        """Create a record or replace the one that was read. None if another writer got there first.

        Every write survives a killed process. With `flush`, it and all before it survive a power cut too.
        """
        revision = replacing.revision + 1 if replacing else 1
        row = {"key": key, "revision": revision, **_encode(session, value)}
        try:
            with self._database.transaction(flush=flush) as connection:
                if replacing is None:
                    connection.execute(_CREATE, row)
                else:
                    where = {"of_session": session, "of_key": key, "of_revision": replacing.revision}
                    if not connection.execute(_REPLACE, {**row, **where}).rowcount:
                        return None
        except sql.exc.IntegrityError:
            return None
        return Record(value, revision)

    def forget(self, session: str) -> None:
        with self._database.transaction() as connection:
            for table in (log, records):
                connection.execute(table.delete().where(table.c.session == session))

    def forget_idle(self, since: float) -> int:
        """Delete the sessions that have written nothing since this time, and count them."""
        writes = sql.union_all(*(sql.select(t.c.session, t.c.written_at) for t in (log, records))).subquery()
        idle = sql.select(writes.c.session).group_by(writes.c.session)
        idle = idle.having(sql.func.max(writes.c.written_at) < since)
        with self._database.transaction() as connection:
            sessions = connection.scalars(idle).all()
            for session in sessions:
                # The time is checked again, to spare a conversation that has begun since.
                for table in (log, records):
                    connection.execute(table.delete().where(table.c.session == session, table.c.written_at < since))
        return len(sessions)

    def _decode(self, row: sql.Row[Any], session: str) -> Any:
        if row.session != session:
            raise StoreError(f"{self._database} answered session {session!r} with the data of another")
        if not isinstance(row.body, str) or zlib.crc32(row.body.encode()) != row.checksum:
            raise StoreError(f"{self._database} is corrupt: data of session {row.session!r} fails its checksum")
        return json.loads(row.body)


def _encode(session: str, value: Any) -> dict[str, Any]:
    body = json.dumps(value, separators=(",", ":"))
    return {
        "session": session,
        "body": body,
        "checksum": zlib.crc32(body.encode()),
        "written_at": time.time(),
    }
