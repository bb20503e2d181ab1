"""Saves each step of a run, so that a restart goes on from the last one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from agentchaos.guards.events import fire, stop
from agentchaos.guards.storage.shared_state import StoreError

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Store


@dataclass(frozen=True)
class Checkpoint:
    """Steps are any JSON values. They are appended, so the size is linear in their number."""

    store: Store

    def save(self, session: str, position: int, steps: Sequence[Any]) -> None:
        """Add steps after the first `position`. Of two workers on one session, the slower is stopped here."""
        if not self.store.append(session, position, steps):
            raise stop("checkpoint", "another worker has this session", "This request is already being handled.")

    def restore(self, session: str) -> list[Any]:
        steps = self.store.read(session).entries
        if not steps:
            raise StoreError(f"session {session!r} has no checkpoint: it never started, or its state was lost")
        fire("checkpoint", f"restored {len(steps)} entries")
        return steps
