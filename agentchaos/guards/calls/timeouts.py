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

_TIMER_SLACK_SECONDS = 1e-6


@dataclass
class _Pulse:
    last: float
    thinking: bool = False


_pulse: ContextVar[_Pulse | None] = ContextVar("pulse", default=None)


def heartbeat(*, thinking: bool = False) -> None:
    """Restart the nearest timeout. Call it on real progress, such as a streamed token, not on keep-alives.

    `thinking` says that the model has begun work which sends nothing until it is done.
    """
    if pulse := _pulse.get():
        pulse.last, pulse.thinking = time.monotonic(), thinking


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
        while wait := self._next_look(pulse):
            if futures.wait([future], wait).done:
                return future.result()
        raise self._stalled(call, self._allowed(pulse))

    async def _on_loop(self, call: Call, proceed: Proceed, pulse: _Pulse) -> Any:
        loop = asyncio.get_running_loop()
        limit = asyncio.timeout(None)
        timer: asyncio.TimerHandle

        def look() -> None:
            nonlocal timer
            if wait := self._next_look(pulse):
                timer = loop.call_later(wait, look)
            else:
                limit.reschedule(loop.time())

        timer = loop.call_later(self.seconds, look)
        try:
            async with limit:
                return await proceed(call)
        except TimeoutError:
            if limit.expired():
                raise self._stalled(call, self._allowed(pulse)) from None
            raise
        finally:
            timer.cancel()

    def _allowed(self, pulse: _Pulse) -> float:
        return self.seconds

    def _next_look(self, pulse: _Pulse) -> float:
        """0 when time is up. Never longer than `seconds`, since thinking may end at any moment."""
        left = pulse.last + self._allowed(pulse) - time.monotonic()
        return min(left, self.seconds) if left > _TIMER_SLACK_SECONDS else 0.0

    def _stalled(self, call: Call, seconds: float) -> Stalled:
        fire(self.guard, f"{call.name} was silent for {seconds:g} s")
        return Stalled(self.guard, f"It timed out after {seconds:g} s.")


@dataclass(frozen=True)
class ModelTimeout(ToolTimeout):
    """Limits silence: the loop's streams send a `heartbeat` for each event, so a long answer is not cut."""

    seconds: float = 120.0
    thinking_seconds: float = 1800.0
    """The silence allowed while a model thinks, or one of the provider's own tools runs."""
    guard: ClassVar[str] = "model-timeout"

    def _allowed(self, pulse: _Pulse) -> float:
        return max(self.seconds, self.thinking_seconds) if pulse.thinking else self.seconds
