"""The store's tables, and its connections to SQLite and PostgreSQL."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import sqlalchemy as sql

from agentchaos.guards.storage.shared_state import StoreError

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

_opening: ContextVar[str] = ContextVar("opening")


def _connect_sqlite() -> sqlite3.Connection:
    connection = sqlite3.connect(_opening.get(), timeout=_BUSY_SECONDS, check_same_thread=False)
    deadline = time.monotonic() + _BUSY_SECONDS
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
        self._file: sql.Connection | None = None
        self._ready = False
        self._lock = threading.Lock()

    def __str__(self) -> str:
        where = self._server.url.set(query={}).render_as_string() if self._server else self._path
        return f"the store at {where}"

    def close(self) -> None:
        with self._lock:
            if self._server:
                self._server.dispose()
            if self._file:
                self._file.close()
            self._file, self._ready = None, False

    @contextmanager
    def transaction(self, *, flush: bool = False) -> Iterator[sql.Connection]:
        try:
            with self._on_server(self._server) if self._server else self._on_file(flush) as connection:
                yield connection
        except sql.exc.IntegrityError:
            raise
        except (sql.exc.SQLAlchemyError, sqlite3.Error, OSError) as error:
            # SQLAlchemy's own text would quote the conversation.
            raise StoreError(f"cannot use {self}: {getattr(error, 'orig', error)}") from None

    @contextmanager
    def _on_server(self, server: sql.Engine) -> Iterator[sql.Connection]:
        if not self._ready:
            with server.begin() as connection:
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_SETUP_LOCK)))
                self._set_up(connection)
            self._ready = True
        with server.begin() as connection:
            yield connection

    @contextmanager
    def _on_file(self, flush: bool) -> Iterator[sql.Connection]:
        with self._lock:
            if self._file is None:
                Path(self._path).parent.mkdir(parents=True, exist_ok=True)
                _opening.set(self._path)
                self._file = _sqlite.connect()
            file = self._file
            if not self._ready:
                with file.begin():
                    file.exec_driver_sql("BEGIN IMMEDIATE")
                    self._set_up(file)
                self._ready = True
            try:
                with file.begin():
                    if flush:
                        file.exec_driver_sql("PRAGMA synchronous=FULL")
                    yield file
            finally:
                if flush:
                    with file.begin():
                        file.exec_driver_sql("PRAGMA synchronous=NORMAL")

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
