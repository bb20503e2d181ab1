"""A store's SQLite file, through one connection that its threads take turns at."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from agentchaos.guards.storage.database import Database, Statement, patience_ms
from agentchaos.guards.storage.shared_state import StoreError


class SqliteDatabase(Database):
    def __init__(self, path: str) -> None:
        self._path = path
        self.in_memory = path == ":memory:"
        self._connection: sqlite3.Connection | None = None
        self._busy_ms = 0
        self._lock = threading.Lock()
        with _registering:
            _databases.add(self)

    def __str__(self) -> str:
        return f"the store at {self._path}"

    def query(self, sql: str, *values: Any) -> Sequence[Any]:
        try:
            with self._lock:
                return self._connected().execute(sql, values).fetchall()
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise StoreError(f"cannot use {self}: {error}") from None

    def change(self, statements: Sequence[Statement], *, flush: bool = False, contested: bool = False) -> bool:
        try:
            with self._lock:
                connection = self._connected()
                if not flush:
                    return _change(connection, statements, contested)
                connection.execute("PRAGMA synchronous=FULL")
                try:
                    return _change(connection, statements, contested)
                finally:
                    connection.execute("PRAGMA synchronous=NORMAL")
        except (sqlite3.Error, OSError, UnicodeError) as error:
            raise StoreError(f"cannot use {self}: {error}") from None

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def hold_for_fork(self) -> None:
        """A child that inherits an open SQLite file believes that it holds the file's locks, and does not take them."""
        self._lock.acquire()
        if not self.in_memory:
            self._disconnect()

    def release_after_fork(self) -> None:
        self._lock.release()

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connected(self) -> sqlite3.Connection:
        patience = patience_ms()
        if self._connection is None:
            self._connection = self._connect(patience / 1000)
        elif patience != self._busy_ms:
            self._connection.execute(f"PRAGMA busy_timeout={patience}")
        self._busy_ms = patience
        return self._connection

    def _connect(self, seconds: float) -> sqlite3.Connection:
        if not self.in_memory:
            Path(self._path).parent.mkdir(parents=True, exist_ok=True)
            # It holds conversations. One that exists is not opened, since to close it would drop SQLite's locks.
            with suppress(FileExistsError):
                os.close(os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        connection = sqlite3.connect(self._path, timeout=seconds, isolation_level=None, check_same_thread=False)
        with ExitStack() as on_failure:
            on_failure.enter_context(closing(connection))
            _use_write_ahead_log(connection, time.monotonic() + seconds)
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                self._set_up(connection.execute, [name for (name,) in connection.execute(_TABLE_NAMES)])
            on_failure.pop_all()
        return connection


_TABLE_NAMES = "SELECT name FROM sqlite_master WHERE type = 'table'"


def _use_write_ahead_log(connection: sqlite3.Connection, deadline: float) -> None:
    while True:
        try:
            connection.executescript("PRAGMA synchronous=NORMAL; PRAGMA journal_mode=WAL")
            return
        except sqlite3.Error as error:
            # Changing the journal mode does not wait for another process that is creating the same file.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _change(connection: sqlite3.Connection, statements: Sequence[Statement], contested: bool) -> bool:
    if len(statements) == 1:  # It is a transaction by itself.
        return bool(connection.execute(*statements[0]).rowcount) or not contested
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for sql, values in statements:
            if not connection.execute(sql, values).rowcount and contested:
                connection.rollback()
                return False
    return True


_databases: weakref.WeakSet[SqliteDatabase] = weakref.WeakSet()
_registering = threading.Lock()
_held: list[SqliteDatabase] = []


def _before_fork() -> None:
    _registering.acquire()
    for database in _databases:
        _held.append(database)
        database.hold_for_fork()


def _after_fork() -> None:
    while _held:
        _held.pop().release_after_fork()
    _registering.release()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
