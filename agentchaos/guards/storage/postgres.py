"""A store's PostgreSQL database, through a pool of connections."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy

from agentchaos.guards.storage.database import Database, Statement, patience_ms
from agentchaos.guards.storage.shared_state import StoreError

_SETUP_LOCK = 0x6167656E74
# These last for one transaction, which is all that a pooler such as PgBouncer lets a client keep.
_LIMIT_WAITS = "SET LOCAL statement_timeout = {}"
_FLUSH = "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
# Without these, a server that vanishes would hang the run instead of failing it.
_TIMEOUTS = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "10"}


class PostgresDatabase(Database):
    remote = True

    def __init__(self, location: str) -> None:
        url = sqlalchemy.make_url(location)
        url = url.set(drivername="postgresql+psycopg", query={**_TIMEOUTS, **url.query})
        try:
            self._server = sqlalchemy.create_engine(url, pool_pre_ping=True)
        except ImportError as error:
            raise ImportError("a store on PostgreSQL needs: pip install 'agentchaos[postgres]'") from error
        self._ready = False
        self._pid = os.getpid()

    def __str__(self) -> str:
        return f"the store at {self._server.url.set(query={}).render_as_string()}"

    def query(self, sql: str, *values: Any) -> Sequence[Any]:
        with self._transaction() as connection:
            return _execute(connection, sql, values).all()

    def change(self, statements: Sequence[Statement], *, flush: bool = False, contested: bool = False) -> bool:
        with self._transaction() as connection:
            if flush:
                connection.exec_driver_sql(_FLUSH)
            for sql, values in statements:
                if not _execute(connection, sql, values).rowcount and contested:
                    connection.rollback()
                    return False
        return True

    def close(self) -> None:
        self._disown_inherited()
        self._server.dispose()
        self._ready = False

    def _disown_inherited(self) -> None:
        """Processes that share a socket read each other's replies. The pid also shows a fork made outside Python."""
        if self._pid != os.getpid():
            self._server.dispose(close=False)
            self._pid = os.getpid()

    @contextmanager
    def _transaction(self) -> Iterator[sqlalchemy.Connection]:
        self._disown_inherited()
        try:
            if not self._ready:
                with self._server.begin() as connection:
                    connection.exec_driver_sql(_LIMIT_WAITS.format(patience_ms()))
                    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_SETUP_LOCK})")
                    self._set_up(connection.exec_driver_sql, sqlalchemy.inspect(connection).get_table_names())
                self._ready = True
            with self._server.begin() as connection:
                connection.exec_driver_sql(_LIMIT_WAITS.format(patience_ms()))
                yield connection
        except (sqlalchemy.exc.SQLAlchemyError, OSError, UnicodeError) as error:
            # SQLAlchemy's own text would quote the conversation.
            raise StoreError(f"cannot use {self}: {getattr(error, 'orig', error)}") from None


def _execute(connection: sqlalchemy.Connection, sql: str, values: tuple[Any, ...]) -> sqlalchemy.CursorResult[Any]:
    return connection.exec_driver_sql(sql.replace("?", "%s"), values)
