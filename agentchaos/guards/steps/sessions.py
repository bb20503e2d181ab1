"""Keeps each user's conversation apart, from turn to turn, for a limited time."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from agentchaos.guards.events import fire, stop

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Store


@dataclass(frozen=True)
class Sessions:
    store: Store
    lifetime_seconds: float | None = 24 * 3600
    """How long an idle session lives; None is for ever."""
    _swept_at: list[float] = field(default_factory=lambda: [time.time()], init=False, repr=False, compare=False)

    def open(self, session: str) -> list[Any]:
        """What earlier turns saved. An expired session is deleted and starts empty."""
        entries, written_at = self.store.read(session)
        self.sweep_memory()
        idle = time.time() - written_at
        if entries and self.lifetime_seconds is not None and idle >= self.lifetime_seconds:
            self.store.forget(session)
            fire("sessions", f"expired a conversation that was idle for {idle:.0f} s")
            return []
        fire("sessions", "restored a conversation" if entries else "opened a conversation")
        return entries

    def save(self, session: str, position: int, entries: Sequence[Any]) -> None:
        """Add entries after the first `position`."""
        if not self.store.append(session, position, entries):
            raise stop("sessions", "another turn has this session", "I am still on your previous message.")

    def sweep_memory(self) -> None:
        """No scheduled job can reach a store in memory. One on disk may be shared with other lifetimes."""
        if (
            self.store.in_memory
            and self.lifetime_seconds
            and time.time() - self._swept_at[0] > self.lifetime_seconds / 24
        ):
            self._swept_at[0] = time.time()
            self.sweep()

    def sweep(self) -> int:
        """Delete the expired sessions of users who never came back, and count them."""
        if self.lifetime_seconds is None:
            return 0
        return self.store.forget_idle(time.time() - self.lifetime_seconds)
