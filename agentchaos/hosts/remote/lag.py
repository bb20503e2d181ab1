"""How exact a clock in real time is."""

import asyncio
import time

from agentchaos.checks.hits import REACTION_SECONDS

_PROBE_SECONDS = 0.01
_WAKE_UPS = 4
"""Between a failure and its retry, the agent and we each need a core about twice."""


class Lag:
    """How late this machine wakes a process, while the run goes on."""

    def __init__(self) -> None:
        self._samples: list[float] = []

    async def measure(self) -> None:
        while True:
            began = time.monotonic()
            await asyncio.sleep(_PROBE_SECONDS)
            self._samples.append(time.monotonic() - began - _PROBE_SECONDS)

    @property
    def noise_seconds(self) -> float:
        late = sorted(self._samples) or [0.0]
        # Near the worst: too low a figure lets a busy machine pass for jitter.
        return REACTION_SECONDS + _WAKE_UPS * late[len(late) * 49 // 50]
