"""How a whole fleet treats a service that fails."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from agentchaos.checks.hits import Hit, hits
from agentchaos.checks.registry import Breach, check
from agentchaos.history import History
from agentchaos.scenario.spec import Scenario

_KNOWN_DEAD_FAILURES = 5
_KNOWN_DEAD_SECONDS = 30.0
_TOGETHER_SECONDS = 0.5


@check(
    "sheds-load",
    fix="Add jitter to every wait, and share one circuit breaker, with a single probe, across the fleet.",
)
def sheds_load(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A fleet's retries are spread out, and it stops calling what is known to be dead."""
    by_service: dict[str, list[Hit]] = defaultdict(list)
    for hit in hits(history):
        by_service[hit.service].append(hit)
    for service, on_service in by_service.items():
        failed = [hit.event for hit in on_service if hit.failed]
        if len(failed) > (allowed := scenario.limits.fleet_hits):
            agents = len({event.agent for event in failed})
            yield (
                f"{agents} agents hit {service} {len(failed)} times while it was down; {allowed} are allowed",
                *failed,
            )
        else:
            yield from _stampede(on_service, scenario.limits.probes)
        yield from _lockstep(on_service)


def _lockstep(on_service: list[Hit]) -> Iterator[Breach]:
    """Compare the first retries of agents that failed at the same moment."""
    cohorts: dict[float, list[Hit]] = defaultdict(list)
    for hit in on_service:
        before = hit.previous
        if before and before.ended_at is not None and hit.wait is not None and before.wait is None:
            cohorts[round(before.ended_at, 1)].append(hit)
    judged = [cohort for cohort in cohorts.values() if len(cohort) >= 3]
    if not judged:
        # Agents may fail in pairs, or one by one on a blocked event loop. Equal waits still show no jitter.
        everyone = {hit.event.agent: hit for cohort in cohorts.values() for hit in cohort}
        judged = [list(everyone.values())] if len(everyone) >= 3 else []
    bunched = [cohort for cohort in judged if _bunched([hit.wait or 0.0 for hit in cohort])]
    if len(bunched) * 2 > len(judged):
        first = bunched[0]
        message = f"{len(first)} agents retried {first[0].service} after the same {first[0].wait:.3g} s"
        yield f"{message}; retries must be spread out", *(hit.event for hit in first)


def _bunched(waits: list[float]) -> bool:
    """Whether three quarters of them, and at least four if there are so many, lie within 1% of each other."""
    waits, most = sorted(waits), max(min(4, len(waits)), len(waits) * 3 // 4)
    width = max(fmean(waits) / 100, 1e-4)
    return any(last - first <= width for first, last in zip(waits, waits[most - 1 :], strict=False))


def _stampede(on_service: list[Hit], probes: int) -> Iterator[Breach]:
    """Once a service has been down for a while, newcomers must go one at a time until it has answered."""
    endings = sorted((hit for hit in on_service if hit.ended_at is not None), key=lambda hit: hit.ended_at or 0.0)
    failures: list[float] = []
    crowd: list[Hit] = []
    seen = set()
    next_ending = 0
    for hit in on_service:
        now = hit.event.at
        while next_ending < len(endings) and (ended := endings[next_ending]).event.seq < hit.event.seq:
            if (ended.ended_at or 0.0) > now:
                break
            if ended.failed:
                failures.append(ended.ended_at or 0.0)
            else:
                failures.clear()
            next_ending += 1
        known_dead = (
            len(failures) >= _KNOWN_DEAD_FAILURES and now - failures[_KNOWN_DEAD_FAILURES - 1] >= _KNOWN_DEAD_SECONDS
        )
        if known_dead and hit.event.agent not in seen:
            crowd = [*(h for h in crowd if h.ended_at is None or now < h.ended_at + _TOGETHER_SECONDS), hit]
            if len(crowd) > probes:
                message = f"{len(crowd)} agents tried {hit.service} at once after {len(failures)} failures in a row"
                yield f"{message}; {probes} may probe it", *(h.event for h in crowd)
                return
        seen.add(hit.event.agent)
