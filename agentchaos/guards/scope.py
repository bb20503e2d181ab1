"""Which session and turn the guards with a memory are working for."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Scope(NamedTuple):
    session: str
    turn: str = ""


_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)


@contextmanager
def session_scope(session: str, turn: str = "") -> Iterator[None]:
    """Both names must be the same after a restart. In a new `turn`, the same write is a new effect."""
    token = _scope.set(Scope(session, turn))
    try:
        yield
    finally:
        _scope.reset(token)


def current_session() -> str | None:
    return scope.session if (scope := _scope.get()) else None


def current_scope(session: str | None) -> Scope:
    if session is not None:
        return Scope(session)
    if scope := _scope.get():
        return scope
    raise RuntimeError("this guard needs a session: give it session=..., or call it inside session_scope(...)")
