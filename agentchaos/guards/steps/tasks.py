"""Guards on work that runs in asyncio tasks."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Coroutine, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from agentchaos.guards.events import fire

_T = TypeVar("_T")


@asynccontextmanager
async def running(work: Iterable[Coroutine[Any, Any, _T]]) -> AsyncIterator[list[asyncio.Task[_T]]]:
    """Tasks that do not outlive the block. Unlike a TaskGroup, it leaves their errors unwrapped."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


@dataclass(frozen=True)
class Cancellation:
    """Lets a caller's cancellation reach the work, and returns only when all of it has ended."""

    async def run(self, work: Awaitable[_T]) -> _T:
        try:
            return await work
        except asyncio.CancelledError:
            fire("cancellation", "the caller cancelled the run", stopped=True)
            raise


@dataclass(frozen=True)
class EarlyStop:
    """For parallel reads that stand in for one another, such as mirrors or search engines."""

    tools: frozenset[str] = frozenset()
    """In the loop, the tools that this applies to."""
    enough: int = 1

    async def gather(self, reads: Iterable[Coroutine[Any, Any, _T]]) -> list[_T | BaseException | None]:
        """Each read's result or error, in order; None for those cancelled once enough had succeeded."""
        async with running(reads) as tasks:
            waiting, answered = set(tasks), 0
            while waiting and answered < self.enough:
                done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                answered += sum(task.exception() is None for task in done)
            if waiting:
                fire("early-stop", f"{answered} answered, so {len(waiting)} were cancelled")
            return [None if task in waiting else task.exception() or task.result() for task in tasks]
