"""Makes a web response end only once the run that it streams has stopped."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable
from typing import TypeVar

import anyio

_Event = TypeVar("_Event")


async def seen_out(events: AsyncIterable[_Event]) -> AsyncGenerator[_Event]:
    """The same events. If their reader is cancelled, the run is cancelled once, and is waited for.

    Starlette cancels a streaming response again at every `await`, which cuts short a run's wait for its own tools.
    """
    handed: asyncio.Queue[tuple[_Event] | None] = asyncio.Queue()

    async def produce() -> None:
        try:
            async for event in events:
                handed.put_nowait((event,))
                await handed.join()  # The run goes no further ahead of its reader than it would have.
        finally:
            if isinstance(events, AsyncGenerator):
                await events.aclose()

    task = asyncio.create_task(produce())
    task.add_done_callback(lambda _: handed.put_nowait(None))
    try:
        while latest := await handed.get():
            yield latest[0]
            handed.task_done()
        task.result()
    finally:
        task.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.gather(task, return_exceptions=True)
