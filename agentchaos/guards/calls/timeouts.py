"""Ends calls that stall."""

import asyncio
import time
from concurrent import futures
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ClassVar

from agentchaos.guards.calls.base import Call, CallGuard, Proceed, run_blocking
from agentchaos.guards.events import fire
from agentchaos.guards.failures import Stalled
from agentchaos.guards.threads import start_thread


@dataclass
class _Pulse:
    last: float


_pulse: ContextVar[_Pulse | None] = ContextVar("pulse", default=None)


def heartbeat() -> None:
    """Restart the nearest timeout. Call it on real progress, such as a streamed token, not on keep-alives."""
    if pulse := _pulse.get():
        pulse.last = time.monotonic()


@dataclass(frozen=True)
class ToolTimeout(CallGuard):
    """An async function is cancelled. A sync one cannot be, so its thread is left behind."""

    seconds: float = 60.0
    guard: ClassVar[str] = "tool-timeout"

    async def around(self, call: Call, proceed: Proceed) -> Any:
        pulse = _Pulse(time.monotonic())
        token = _pulse.set(pulse)
        try:
            return await (self._in_thread if call.blocking else self._on_loop)(call, proceed, pulse)
        finally:
            _pulse.reset(token)

    async def _in_thread(self, call: Call, proceed: Proceed, pulse: _Pulse) -> Any:
        async def work() -> Any:
            return await proceed(call)

        future = start_thread(lambda: run_blocking(work()))
        seen = None
        while seen != pulse.last:
            seen = pulse.last
            if futures.wait([future], self._left(pulse)).done:
                return future.result()
        raise self._stalled(call)

    async def _on_loop(self, call: Call, proceed: Proceed, pulse: _Pulse) -> Any:
        loop = asyncio.get_running_loop()
        limit = asyncio.timeout(None)
        timer: asyncio.TimerHandle

        def look(seen: float) -> None:
            nonlocal timer
            if seen == pulse.last:
                limit.reschedule(loop.time())
            else:
                timer = loop.call_later(self._left(pulse), look, pulse.last)

        timer = loop.call_later(self.seconds, look, pulse.last)
        try:
            async with limit:
                return await proceed(call)
        except TimeoutError:
            if limit.expired():
                raise self._stalled(call) from None
            raise
        finally:
            timer.cancel()

    def _left(self, pulse: _Pulse) -> float:
        return max(0.0, pulse.last + self.seconds - time.monotonic())

    def _stalled(self, call: Call) -> Stalled:
        fire(self.guard, f"{call.name} was silent for {self.seconds:g} s")
        return Stalled(self.guard, f"It timed out after {self.seconds:g} s.")


@dataclass(frozen=True)
class ModelTimeout(ToolTimeout):
    """Limits silence: the loop's streams send a `heartbeat` for each event, so a long answer is not cut."""

    seconds: float = 120.0
    guard: ClassVar[str] = "model-timeout"
