"""The store's tables, and what it needs of a database. The statements are the same on SQLite and PostgreSQL."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Any

from agentchaos.guards.storage.shared_state import StoreError, store_deadline

FORMAT = 1
_BUSY_SECONDS = 10

_PAYLOAD = "body TEXT NOT NULL, checksum BIGINT NOT NULL, written_at DOUBLE PRECISION NOT NULL"
_TABLES = {
    "agentchaos_log": f'session TEXT NOT NULL, "position" INTEGER NOT NULL, {_PAYLOAD}, '
    'PRIMARY KEY (session, "position")',
    "agentchaos_records": f'session TEXT NOT NULL, "key" TEXT NOT NULL, revision INTEGER NOT NULL, {_PAYLOAD}, '
    'PRIMARY KEY (session, "key")',
    "agentchaos_format": "version INTEGER NOT NULL",
}

Statement = tuple[str, tuple[Any, ...]]
"""SQL, and a value for each `?` in it."""


def patience_ms() -> int:
    """How long to wait for a lock."""
    return max(1, int(1000 * min(_BUSY_SECONDS, store_deadline.get() - time.monotonic())))


class Database(ABC):
    """Every failure is a `StoreError`."""

    remote = in_memory = False

    @abstractmethod
    def query(self, sql: str, *values: Any) -> Sequence[Any]: ...

    @abstractmethod
    def change(self, statements: Sequence[Statement], *, flush: bool = False, contested: bool = False) -> bool:
        """Run them in one transaction. If they are `contested` and one changes no row, undo them and return False."""

    @abstractmethod
    def close(self) -> None: ...

    def _set_up(self, execute: Callable[[str], Any], tables: Collection[str]) -> None:
        missing = _TABLES.keys() - tables
        if len(missing) == len(_TABLES):
            for name, columns in _TABLES.items():
                execute(f"CREATE TABLE {name} ({columns})")
            execute(f"INSERT INTO agentchaos_format VALUES ({FORMAT})")
            return
        version = (execute("SELECT version FROM agentchaos_format").fetchall() or [[None]])[0][0]
        if version != FORMAT:
            raise StoreError(f"{self} has format {version}, but this version of agentchaos reads {FORMAT}")
        if missing:
            raise StoreError(f"{self} is corrupt: it has lost {', '.join(sorted(missing))}")
