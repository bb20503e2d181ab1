"""Which session and turn the guards with a memory are working for."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Scope:
    session: str
    turn: str = ""
    seen: dict[str, None] = field(default_factory=dict)
    """The ids of the writes whose outcome this run has had, oldest first."""
    has_heard_of: Callable[[str], bool] = lambda call_id: True
    """Whether the run has a call's outcome. It has not if it started over, or took the session from another worker."""
    approved: dict[str, str] = field(default_factory=dict)
    """For each yes that this run has used, the latest of `seen` once the call was over."""
    under_way: list[object] = field(default_factory=list)
    """The call of a `RunGuard`'s run that the scope is for, until it ends. A task that it started may outlive it."""


_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)


@contextmanager
def session_scope(session: str, turn: str = "", *, seen: Iterable[str] = ()) -> Iterator[None]:
    """One run of a turn. Both names must be the same after a restart, and in a new `turn` a write is a new effect.

    A run that goes on from a checkpoint gives as `seen` the ids of the writes whose outcome it holds, in order.
    """
    with within(Scope(session, turn, dict.fromkeys(seen))):
        yield


@contextmanager
def within(scope: Scope) -> Iterator[None]:
    token = _scope.set(scope)
    try:
        yield
    finally:
        _scope.reset(token)


def current_session() -> str | None:
    return scope.session if (scope := _scope.get()) else None


def is_inside_run(session: str) -> bool:
    return bool((scope := _scope.get()) and scope.under_way and scope.session == session)


def current_scope(session: str | None) -> Scope:
    if session is not None:
        return Scope(session)
    if scope := _scope.get():
        return scope
    raise RuntimeError("this guard needs a session: give it session=..., or call it inside session_scope(...)")
