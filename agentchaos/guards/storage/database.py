"""The store's tables, and its connections to SQLite and PostgreSQL."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import cast

import sqlalchemy as sql

from agentchaos.guards.storage.shared_state import StoreError, store_deadline

FORMAT = 1
_BUSY_SECONDS = 10
_SETUP_LOCK = 0x6167656E74

_metadata = sql.MetaData()


def _table(name: str, key: sql.Column[int] | sql.Column[str], *others: sql.Column[int]) -> sql.Table:
    return sql.Table(
        name,
        _metadata,
        sql.Column("session", sql.Text, primary_key=True),
        key,
        *others,
        sql.Column("body", sql.Text, nullable=False),
        sql.Column("checksum", sql.BigInteger, nullable=False),
        sql.Column("written_at", sql.Double, nullable=False),
    )


log = _table("agentchaos_log", sql.Column("position", sql.Integer, primary_key=True))
records = _table(
    "agentchaos_records",
    sql.Column("key", sql.Text, primary_key=True),
    sql.Column("revision", sql.Integer, nullable=False),
)
_format = sql.Table("agentchaos_format", _metadata, sql.Column("version", sql.Integer, nullable=False))
_READ_FORMAT, _WRITE_FORMAT = _format.select(), _format.insert()

# These last for one transaction, which is all that a pooler such as PgBouncer lets a client keep.
_LIMIT_WAITS = "SET LOCAL statement_timeout = {}"
_FLUSH = sql.text(
    "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
)

_opening: ContextVar[str] = ContextVar("opening")


def _patience_ms() -> int:
    return max(1, int(1000 * min(_BUSY_SECONDS, store_deadline.get() - time.monotonic())))


def _connect_sqlite() -> sqlite3.Connection:
    connection = sqlite3.connect(_opening.get(), timeout=_patience_ms() / 1000, check_same_thread=False)
    deadline = time.monotonic() + _patience_ms() / 1000
    while True:
        try:
            connection.executescript("PRAGMA synchronous=NORMAL; PRAGMA journal_mode=WAL")
            return connection
        except sqlite3.Error as error:
            # Changing the journal mode does not wait for another process that is creating the same file.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                connection.close()
                raise
            time.sleep(0.01)


# All SQLite files share one engine, so that a store for each agent does not compile every statement anew.
_sqlite = sql.create_engine("sqlite://", creator=_connect_sqlite, poolclass=sql.NullPool)


class Database:
    def __init__(self, location: str | Path | None) -> None:
        self._path = ":memory:" if location is None else str(location)
        self._server: sql.Engine | None = None
        if "://" in self._path:
            url = sql.make_url(self._path)
            if url.get_backend_name() == "sqlite":
                self._path = url.database or ":memory:"
            else:
                self._server = _postgres(url)
        self.remote = self._server is not None
        self.in_memory = self._path == ":memory:"
        self._file: sql.Connection | None = None
        self._busy_ms: int | None = None
        self._ready = False
        self._lock = threading.Lock()
        self._pid = os.getpid()
        with _registering:
            _databases.add(self)

    def __str__(self) -> str:
        where = self._server.url.set(query={}).render_as_string() if self._server else self._path
        return f"the store at {where}"

    def close(self) -> None:
        self._disown_inherited()
        with self._lock:
            if self._server:
                self._server.dispose()
            self._close_file()
            self._ready = False

    def hold_for_fork(self) -> None:
        """A child that inherits an open SQLite file believes that it holds the file's locks, and does not take them."""
        self._lock.acquire()
        if not self.in_memory:
            self._close_file()

    def release_after_fork(self) -> None:
        self._lock.release()

    def _close_file(self) -> None:
        if self._file:
            self._file.close()
        self._file = self._busy_ms = None

    def _disown_inherited(self) -> None:
        """Processes that share a socket read each other's replies. The pid also shows a fork made outside Python."""
        if self._pid != os.getpid():
            if self._server:
                self._server.dispose(close=False)
            self._pid = os.getpid()

    @contextmanager
    def transaction(self, *, flush: bool = False) -> Iterator[sql.Connection]:
        self._disown_inherited()
        try:
            with self._on_server(self._server, flush) if self._server else self._on_file(flush) as connection:
                yield connection
        except sql.exc.IntegrityError:
            raise
        except (sql.exc.SQLAlchemyError, sqlite3.Error, OSError) as error:
            # SQLAlchemy's own text would quote the conversation.
            raise StoreError(f"cannot use {self}: {getattr(error, 'orig', error)}") from None

    @contextmanager
    def _on_server(self, server: sql.Engine, flush: bool) -> Iterator[sql.Connection]:
        if not self._ready:
            with server.begin() as connection:
                connection.exec_driver_sql(_LIMIT_WAITS.format(_patience_ms()))
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_SETUP_LOCK)))
                self._set_up(connection)
            self._ready = True
        with server.begin() as connection:
            connection.exec_driver_sql(_LIMIT_WAITS.format(_patience_ms()))
            if flush:
                connection.execute(_FLUSH)
            yield connection

    @contextmanager
    def _on_file(self, flush: bool) -> Iterator[sql.Connection]:
        with self._lock:
            if self._file is None:
                Path(self._path).parent.mkdir(parents=True, exist_ok=True)
                _opening.set(self._path)
                self._file = _sqlite.connect()
            file = self._file
            # Settings go straight to the driver, which costs far less than a transaction for each.
            driver = cast(sqlite3.Connection, file.connection.driver_connection)
            if (patience := _patience_ms()) != self._busy_ms:
                driver.execute(f"PRAGMA busy_timeout={patience}")
                self._busy_ms = patience
            if not self._ready:
                with file.begin():
                    file.exec_driver_sql("BEGIN IMMEDIATE")
                    self._set_up(file)
                self._ready = True
            if flush:
                driver.execute("PRAGMA synchronous=FULL")
            try:
                with file.begin():
                    yield file
            finally:
                if flush and not file.invalidated:
                    driver.execute("PRAGMA synchronous=NORMAL")

    def _set_up(self, connection: sql.Connection) -> None:
        present = _metadata.tables.keys() & set(sql.inspect(connection).get_table_names())
        if not present:
            _metadata.create_all(connection, checkfirst=False)
            connection.execute(_WRITE_FORMAT, {"version": FORMAT})
            return
        version = connection.scalar(_READ_FORMAT)
        if version != FORMAT:
            raise StoreError(f"{self} has format {version}, but this version of agentchaos reads {FORMAT}")
        if missing := _metadata.tables.keys() - present:
            raise StoreError(f"{self} is corrupt: it has lost {', '.join(sorted(missing))}")


_databases: weakref.WeakSet[Database] = weakref.WeakSet()
_registering = threading.Lock()
_held: list[Database] = []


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


def _postgres(url: sql.URL) -> sql.Engine:
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise ValueError(f"a store is a SQLite path or a postgresql:// URL, not {url.drivername}://")
    # Without these, a server that vanishes would hang the run instead of failing it.
    timeouts = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "10"}
    url = url.set(drivername="postgresql+psycopg", query={**timeouts, **url.query})
    try:
        return sql.create_engine(url, pool_pre_ping=True)
    except ImportError as error:
        raise ImportError("a store on PostgreSQL needs: pip install 'agentchaos[postgres]'") from error
