"""How a guard says that it acted, and how it ends a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from agentchaos.guards import telemetry


class GuardEvent(NamedTuple):
    guard: str
    detail: str
    stopped: bool


class Stopped(Exception):
    """A guard ended the run. `detail` is for the operator, `user_message` for the end user."""

    def __init__(self, guard: str, detail: str, user_message: str) -> None:
        super().__init__(guard, detail, user_message)
        self.guard = guard
        self.detail = detail
        self.user_message = user_message

    def __str__(self) -> str:
        return f"stopped by {self.guard}: {self.detail}"


_listeners: ContextVar[tuple[Callable[[GuardEvent], object], ...]] = ContextVar("listeners", default=())


@contextmanager
def listening(listener: Callable[[GuardEvent], object]) -> Iterator[None]:
    """Tell `listener` what guards do in this block, and in the tasks and tool threads that it starts."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


def fire(guard: str, detail: str, *, stopped: bool = False) -> None:
    telemetry.record_guard(guard, detail, stopped)
    for listener in _listeners.get():
        listener(GuardEvent(guard, detail, stopped))


def stop(guard: str, detail: str, user_message: str = "Sorry, I could not finish this request.") -> Stopped:
    """Report a stop, and return it for the caller to raise."""
    fire(guard, detail, stopped=True)
    return Stopped(guard, detail, user_message)
