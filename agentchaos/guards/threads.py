"""Blocking work that can be abandoned, and functions that may or may not be async."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

_T = TypeVar("_T")


def start_thread(work: Callable[[], _T]) -> Future[_T]:
    """Run `work` in a daemon thread of its own: hung calls would use up a pool and block exit."""
    future: Future[_T] = Future()

    def run() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(work())
        except StopIteration:
            # An asyncio future cannot hold this one, and its waiter would hang.
            future.set_exception(RuntimeError("the function raised StopIteration"))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future


async def in_thread(work: Callable[[], _T]) -> _T:
    return await asyncio.wrap_future(start_thread(work))


async def off_loop_if(slow: bool, work: Callable[[], _T]) -> _T:
    """Network round trips leave the event loop. Local work is quicker than starting a thread."""
    return await in_thread(work) if slow else work()


async def settled(result: Awaitable[_T] | _T) -> _T:
    """What a function gave, awaited if the function was async."""
    return await result if inspect.isawaitable(result) else result
