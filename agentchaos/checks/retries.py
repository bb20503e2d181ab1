"""How one agent treats a service that fails."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import fmean

from agentchaos.checks.hits import Hit, hits
from agentchaos.checks.registry import Breach, check
from agentchaos.history import History, ModelRequest
from agentchaos.scenario.spec import Scenario

_AT_ONCE_SECONDS = 0.02
_SERIES_TO_SEE_THROUGH_JITTER = 8


@check(
    "polite-retries",
    fix="Retry in one layer only, a few times, with growing waits; obey Retry-After; stop with a circuit breaker.",
)
def polite_retries(history: History, scenario: Scenario) -> Iterator[Breach]:
    """Attempts are bounded and back off, and Retry-After is respected."""
    all_hits = hits(history)
    streaks = _streaks(all_hits)
    hits_each = sum(hit.failed for hit in all_hits) / max(1, len({hit.event.agent for hit in all_hits}))
    for streak in streaks:
        yield from _too_many(streak, scenario, hits_each)
        yield from _too_early(streak)
    yield from _no_backoff(streaks)
    yield from _no_growth(streaks)


def _streaks(all_hits: list[Hit]) -> list[list[Hit]]:
    """Each agent's failures in a row, with the try that ended them."""
    streak_of: dict[int, list[Hit]] = {}
    streaks = []
    for hit in all_hits:
        if hit.previous:
            streak = streak_of[hit.event.seq] = streak_of[hit.previous.event.seq]
            streak.append(hit)
        elif hit.failed:
            streaks.append(streak_of.setdefault(hit.event.seq, [hit]))
    return streaks


def _too_many(streak: list[Hit], scenario: Scenario, hits_each: float) -> Iterator[Breach]:
    """The first agent to meet an outage pays for opening the breaker, so the model's retries count on average."""
    limits, failed = scenario.limits, [hit for hit in streak if hit.failed]
    counts = [hit.event.sdk_retry for hit in failed if isinstance(hit.event, ModelRequest)]
    stacked = any(counts) and counts.count(0) > 1
    allowed = limits.model_attempts if counts and not stacked else limits.attempts
    for_one_call = max(Counter(hit.call for hit in failed).values())
    if len(failed) > allowed and (for_one_call > allowed or hits_each > allowed):
        why = f" ({counts.count(0)} tries, each retried by the SDK)" if stacked else ""
        message = f"hit {streak[0].service} {len(failed)} times while it failed{why}; {allowed} are allowed"
        yield message, *(hit.event for hit in failed)


def _too_early(streak: list[Hit]) -> Iterator[Breach]:
    for hit in streak:
        before = hit.previous
        if before and before.retry_after and before.ended_at is not None:
            waited = hit.event.at - before.ended_at
            if waited < before.retry_after * 0.99:
                message = f"came back to {hit.service} after {waited:.1f} s; it had asked for {before.retry_after:g} s"
                yield message, before.event, hit.event
                return


def _own_waits(streak: list[Hit]) -> list[tuple[Hit, float]]:
    """The waits that the agent's retry code chose by itself."""
    unguided = (h for h in streak if h.previous and h.previous.calls_for_a_wait and not h.previous.retry_after)
    return [(hit, hit.wait) for hit in unguided if hit.wait is not None]


def _no_growth(streaks: list[list[Hit]]) -> Iterator[Breach]:
    """Jitter hides the trend of one series of waits, but not that of many."""
    by_call = (list(group) for streak in streaks for _, group in groupby(streak, lambda hit: hit.call))
    series = [own for own in map(_own_waits, by_call) if len(own) >= 3]
    if len(series) >= _SERIES_TO_SEE_THROUGH_JITTER:
        first, last = (fmean(own[index][1] for own in series) for index in (0, -1))
        if first >= _AT_ONCE_SECONDS and last <= first * 1.15:
            message = f"waited {first:.2g} s before a first retry and {last:.2g} s before a last, on average"
            yield f"{message}; the waits must grow", *(hit.event for hit, _ in series[0])


def _no_backoff(streaks: list[list[Hit]]) -> Iterator[Breach]:
    """Jitter can make any one wait short, so short waits are judged together, and one alone only if nil."""
    retries: list[tuple[Hit, float]] = []
    for streak in streaks:
        own = _own_waits(streak)
        retries += own
        waits = [wait for _, wait in own]
        regrown = any(later.call != earlier.call for (earlier, _), (later, _) in pairwise(own))
        if len(waits) >= 2 and not regrown and min(waits) >= _AT_ONCE_SECONDS and max(waits) <= min(waits) * 1.001:
            message = f"waited {waits[0]:.3g} s before each of {len(waits)} retries of {streak[0].service}"
            yield f"{message}; the waits must grow", *(hit.event for hit, _ in own)
    waits = [wait for _, wait in retries]
    if waits and fmean(waits) < (_AT_ONCE_SECONDS if len(waits) >= 3 else 1e-4):
        message = f"retried {retries[0][0].service} after {fmean(waits) * 1000:.0f} ms on average"
        yield f"{message}, with no backoff", *(hit.event for hit, _ in retries)
