"""A conversation in the guards' store, for a framework that says what is new instead of showing all of it."""

from collections.abc import Sequence
from typing import Any

from agentchaos.guards.steps.sessions import Sessions
from agentchaos.guards.threads import off_loop_if


class KeptLog:
    def __init__(self, sessions: Sessions, session: str) -> None:
        self._sessions, self._session = sessions, session
        self._entries: list[Any] | None = None

    async def read(self) -> list[Any]:
        if self._entries is None:
            self._entries = await off_loop_if(self._sessions.store.remote, lambda: self._sessions.open(self._session))
        return self._entries

    async def add(self, new: Sequence[Any]) -> None:
        """It stops the run if another turn has written since this one read."""
        entries, sessions = await self.read(), self._sessions
        if new:
            await off_loop_if(sessions.store.remote, lambda: sessions.save(self._session, len(entries), new))
            entries += new

    async def add_if_free(self, new: Sequence[Any]) -> bool:
        """For a copy of a conversation that the application keeps, where the run does not depend on it."""
        entries, store = await self.read(), self._sessions.store
        if added := await off_loop_if(store.remote, lambda: store.append(self._session, len(entries), new)):
            entries += new
        return added

    async def clear(self) -> None:
        store = self._sessions.store
        await off_loop_if(store.remote, lambda: store.forget(self._session))
        self._entries = []
