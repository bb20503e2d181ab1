"""The rules on backoff and jitter, for waits that were measured in real time.

A measured wait is the intended one plus the time to react, so the checks' exact comparisons never match, and
would pass anything. Here a wait within a small tolerance breaks the rule, and one that a busy machine could
explain proves nothing.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from agentchaos.checks.hits import Hit, hits
from agentchaos.history import History

TIMED_CHECKS = frozenset({"polite-retries", "sheds-load"})
_AT_ONCE_SECONDS = 0.02
_REACTION_SECONDS = 0.01
_PROBE_SECONDS = 0.01
_WAKE_UPS = 4
"""Between a failure and its retry, the agent and we each need a core about twice."""


class Suspicion(NamedTuple):
    check: str
    message: str
    hits: list[Hit]
    certain: bool
    """False if noise or chance could explain it."""
    by_chance: bool = False
    """True if only chance could, so that seeing it twice settles it."""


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
        return _REACTION_SECONDS + _WAKE_UPS * late[len(late) * 9 // 10]


def suspicions(history: History, noise_seconds: float) -> Iterator[Suspicion]:
    retries = [hit for hit in hits(history) if hit.wait is not None and hit.previous]
    unprompted = [hit for hit in retries if hit.previous and not hit.previous.retry_after]
    yield from _at_once(unprompted, noise_seconds)
    yield from _constant(unprompted, noise_seconds)
    yield from _lockstep([hit for hit in retries if hit.previous and hit.previous.wait is None], noise_seconds)


def _waits(retries: list[Hit]) -> list[float]:
    return sorted(hit.wait or 0.0 for hit in retries)


def _at_once(retries: list[Hit], noise: float) -> Iterator[Suspicion]:
    waits = _waits(retries)
    # Leaving out the longest quarter, which may be hiccups.
    if waits and fmean(waits[: len(waits) - len(waits) // 4]) < _AT_ONCE_SECONDS + noise:
        short, several = fmean(waits) < _AT_ONCE_SECONDS, len(waits) > 1
        message = f"retried {retries[0].service} after {fmean(waits) * 1000:.0f} ms on average, with no backoff"
        yield Suspicion("polite-retries", message, retries, short and several, short)


def _constant(retries: list[Hit], noise: float) -> Iterator[Suspicion]:
    by_call: dict[object, list[Hit]] = defaultdict(list)
    for hit in retries:
        first = hit
        while first.wait is not None and first.previous:
            first = first.previous
        by_call[first.event.seq].append(hit)
    series = [own for own in by_call.values() if len(own) > 1 and _waits(own)[0] >= _AT_ONCE_SECONDS]

    def flat(slack: float) -> list[list[Hit]]:
        # Jitter can make two waits alike, but not in most series.
        found = [own for own in series if _waits(own)[-1] <= _waits(own)[0] * 1.05 + slack]
        return found if len(found) * 2 > len(series) else []

    plainly = flat(_REACTION_SECONDS)
    if found := plainly or flat(_REACTION_SECONDS + noise):
        own = found[0]
        message = f"waited about {_waits(own)[0]:.2g} s before each of {len(own)} retries of {own[0].service}"
        certain = sum(len(own) - 1 for own in plainly) > 2
        yield Suspicion("polite-retries", f"{message}; the waits must grow", own, certain, bool(plainly))


def _lockstep(first_retries: list[Hit], noise: float) -> Iterator[Suspicion]:
    """Processes do not fail at one instant, but equal waits show that they would come back together."""
    retries = list({hit.event.agent: hit for hit in reversed(first_retries)}.values())
    waits = _waits(retries)
    if len(waits) < 3:
        return
    most = max(min(4, len(waits)), len(waits) * 3 // 4)
    spread = min(last - first for first, last in zip(waits, waits[most - 1 :], strict=False)) - fmean(waits) / 100
    if spread <= noise:
        message = f"{most} agents all retried {retries[0].service} about {waits[len(waits) // 2]:.2g} s after it failed"
        plainly = spread <= _REACTION_SECONDS / 2
        yield Suspicion("sheds-load", f"{message}; retries must be spread out", retries, plainly and most > 4, plainly)
