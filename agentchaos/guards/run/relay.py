"""Passes a guarded request's events on to a framework that pulls them from a generator."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Generic, TypeVar

from agentchaos.guards.run.sender import Outgoing

_Event = TypeVar("_Event")


class Relay(Generic[_Event]):
    """Text and thinking go out as they come. The rest waits for them or the end, so that a failed try is unseen."""

    def __init__(self) -> None:
        self.held: list[_Event] = []
        self._queue: asyncio.Queue[_Event | None] = asyncio.Queue()
        self._cancelled = False

    def begin_try(self) -> None:
        self.held = []

    def add(self, event: _Event, outgoing: Outgoing, *, shown: bool, thinking: bool = False) -> None:
        outgoing.progress(shown=shown, thinking=thinking)
        self.held.append(event)
        if shown or thinking:
            self._release()

    async def events(self, ask: Callable[[], Awaitable[object]]) -> AsyncGenerator[_Event]:
        """`ask` has a task of its own, so that its timeouts never cancel the reader or count the reader's time."""

        async def produce() -> None:
            await ask()
            self._release()

        task = asyncio.create_task(produce())
        task.add_done_callback(lambda _: self._queue.put_nowait(None))
        try:
            while not self._cancelled and (event := await self._queue.get()) is not None:
                yield event
            if not self._cancelled:
                task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    def cancel(self) -> None:
        """The reader wants no more, so the events end without an error."""
        self._cancelled = True
        self._queue.put_nowait(None)

    def _release(self) -> None:
        for event in self.held:
            self._queue.put_nowait(event)
        self.held = []
