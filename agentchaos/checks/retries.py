"""How one agent treats a service that fails."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from statistics import fmean

from agentchaos.checks.hits import REACTION_SECONDS, Hit, hits
from agentchaos.checks.registry import Breach, Suspicion, check
from agentchaos.checks.views import fired_faults
from agentchaos.history import Crash, History, ModelRequest
from agentchaos.results import Violation
from agentchaos.scenario.spec import Scenario

_AT_ONCE_SECONDS = 0.02
_SERIES_TO_SEE_THROUGH_JITTER = 8
_REQUESTS_OF_A_POLL = 3
_MODELS_IN_FULL = 2
"""A model and its fallback may each have all their tries at one provider."""
_REFUSALS = ("server-error", "overloaded", "rate-limit", "dead", "quota")
Waits = list[tuple[Hit, float]]


def _called_for_no_backoff(history: History, scenario: Scenario, violation: Violation) -> bool:
    """A restart forgets its tries, and a timeout or a garbled reply calls for no backoff."""
    refused = all(fault.name in (*_REFUSALS, "slow", "bulk") for fault in fired_faults(history, scenario))
    return not refused and not any(
        hit.previous.retry_after and violation.events == (hit.previous.event.seq, hit.event.seq)
        for hit in hits(history)
        if hit.previous and not any(hit.previous.event.seq < crash.seq < hit.event.seq for crash in history.of(Crash))
    )


@check(
    "polite-retries",
    title="Retries are too many or too soon",
    harm="low",
    fix="Retry in one layer only, a few times, with growing waits; obey Retry-After; stop with a circuit breaker.",
    needs=["waits"],
    explored=True,
    excused=_called_for_no_backoff,
)
def polite_retries(history: History, scenario: Scenario) -> Iterator[Breach | Suspicion]:
    """Attempts are bounded and back off, and Retry-After is respected."""
    all_hits = hits(history)
    streaks = _streaks(all_hits)
    hits_each = sum(hit.failed for hit in all_hits) / max(1, len({hit.event.agent for hit in all_hits}))
    for streak in streaks:
        yield from _too_many(streak, scenario, hits_each)
        yield from _too_early(streak)
    yield from _polls_meanwhile(all_hits)
    yield from _too_many_models(streaks, scenario)
    series = [_own_waits(list(tries)) for streak in streaks for _, tries in groupby(streak, lambda hit: hit.call)]
    yield from _constant(series, history.noise_seconds)
    yield from _at_once([retry for own in series for retry in own], history.noise_seconds)
    yield from _no_growth([own for own in series if len(own) >= 3])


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


def _polls_meanwhile(all_hits: list[Hit]) -> Iterator[Breach]:
    """A side request follows up no failure. But the same one again and again, during a wait, is a probe."""
    asides: dict[tuple[int, str], list[ModelRequest]] = defaultdict(list)
    for hit in all_hits:
        if isinstance(hit.event, ModelRequest) and hit.event.purpose == "aside" and not hit.failed:
            asides[hit.event.agent, hit.service].append(hit.event)
    for hit in all_hits:
        if hit.retry_after and (since := hit.ended_at) is not None:
            during = [each for each in asides[hit.event.agent, hit.service] if 0 < each.at - since < hit.retry_after]
            repeated = [each for each in during if not each.added]
            if len(repeated) + 1 >= _REQUESTS_OF_A_POLL:
                asked = f"in the {hit.retry_after:g} s that it had asked for"
                yield f"sent {hit.service} {len(during)} side requests {asked}", hit.event, *during
                return


def _too_many_models(streaks: list[list[Hit]], scenario: Scenario) -> Iterator[Breach]:
    """Each name of a model has a streak of its own, but one provider takes them all."""
    by_provider: dict[tuple[int, str, object], list[list[Hit]]] = defaultdict(list)
    for streak in streaks:
        if isinstance(first := streak[0].event, ModelRequest) and streak[-1].failed:
            # The size tells one request, sent to model after model, from the requests of later steps.
            by_provider[first.agent, first.provider, (streak[0].call, first.tokens)].append(streak)
    allowed = scenario.limits.model_attempts * _MODELS_IN_FULL
    for (_, provider, _), alike in by_provider.items():
        tries = [hit.event for streak in alike for hit in streak]
        if len(tries) > allowed and (models := len({streak[0].service for streak in alike})) > 1:
            yield (
                f"hit {provider} {len(tries)} times under {models} models while it failed; {allowed} are allowed",
                *tries,
            )


def _own_waits(streak: list[Hit]) -> Waits:
    """The waits that the agent's retry code chose by itself."""
    unguided = (h for h in streak if h.previous and h.previous.calls_for_a_wait and not h.previous.retry_after)
    return [(hit, hit.wait) for hit in unguided if hit.wait is not None]


def _no_growth(series: list[Waits]) -> Iterator[Breach]:
    """Jitter hides the trend of one series of waits, but not that of many."""
    if len(series) >= _SERIES_TO_SEE_THROUGH_JITTER:
        first, last = (fmean(own[index][1] for own in series) for index in (0, -1))
        if first >= _AT_ONCE_SECONDS and last <= first * 1.15:
            message = f"waited {first:.2g} s before a first retry and {last:.2g} s before a last, on average"
            yield f"{message}; the waits must grow", *(hit.event for hit, _ in series[0])


def _constant(series: list[Waits], noise: float) -> Iterator[Breach | Suspicion]:
    series = [own for own in series if len(own) > 1 and min(wait for _, wait in own) >= _AT_ONCE_SECONDS]

    def flat(ratio: float, slack: float) -> list[Waits]:
        return [own for own in series if max(w for _, w in own) <= min(w for _, w in own) * ratio + slack]

    def breach(own: Waits) -> Breach:
        message = f"waited {own[0][1]:.3g} s before each of {len(own)} retries of {own[0][0].service}"
        return f"{message}; the waits must grow", *(hit.event for hit, _ in own)

    if (exactly := flat(1.001, 0)) or not noise:
        yield from map(breach, exactly)
        return
    # Measured waits are never exactly equal. Jitter can make two of them alike, but not in most series.
    plainly, perhaps = flat(1.05, REACTION_SECONDS), flat(1.05, REACTION_SECONDS + noise)
    if len(plainly) * 2 > len(series):
        past_chance = sum(len(own) - 1 for own in plainly) > 2
        yield breach(plainly[0]) if past_chance else Suspicion(breach(plainly[0]), by_chance=True)
    elif len(perhaps) * 2 > len(series):
        yield Suspicion(breach(perhaps[0]))


def _at_once(retries: Waits, noise: float) -> Iterator[Breach | Suspicion]:
    """Jitter can make any one wait short, so short waits are judged together, and one alone only if nil."""
    if not (waits := sorted(wait for _, wait in retries)):
        return
    message = f"retried {retries[0][0].service} after {fmean(waits) * 1000:.0f} ms on average, with no backoff"
    breach, short = (message, *(hit.event for hit, _ in retries)), fmean(waits) < _AT_ONCE_SECONDS
    # A measured wait is never nil, so two short ones must do.
    if fmean(waits) < 1e-4 or (short and len(waits) >= (2 if noise else 3)):
        yield breach
    elif noise and fmean(waits[: len(waits) - len(waits) // 4]) < _AT_ONCE_SECONDS + noise:  # Less the hiccups.
        yield Suspicion(breach, by_chance=short)
