"""How a whole fleet treats a service that fails."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean

from agentchaos.checks.hits import REACTION_SECONDS, Hit, hits
from agentchaos.checks.registry import Breach, Suspicion, check
from agentchaos.history import History, RealTime, RunStarted
from agentchaos.scenario.spec import Scenario

_KNOWN_DEAD_FAILURES = 5
_KNOWN_DEAD_SECONDS = 30.0
_TOGETHER_SECONDS = 0.5
_COHORTS_BEYOND_CHANCE = 5
_FAR_PAST_THE_LIMIT = 1.5
"""A breaker that is only late still opens, and what agents then do is still judged."""


@check(
    "sheds-load",
    title="The fleet piles onto a failing service",
    harm="high",
    fix="Add jitter to every wait, and share one circuit breaker, with a single probe, across the fleet.",
    needs=["waits"],
    explored=False,
)
def sheds_load(history: History, scenario: Scenario) -> Iterator[Breach | Suspicion]:
    """A fleet's retries are spread out, and it stops calling what is known to be dead."""
    by_service: dict[str, list[Hit]] = defaultdict(list)
    for hit in hits(history):
        by_service[hit.service].append(hit)
    for service, on_service in by_service.items():
        failed = [hit.event for hit in on_service if hit.failed]
        if len(failed) > (allowed := scenario.limits.fleet_hits):
            agents = len({event.agent for event in failed})
            message = f"{agents} agents hit {service} {len(failed)} times while it was down; {allowed} are allowed"
            if (started := len({run.agent for run in history.of(RunStarted)})) < scenario.fleet.agents:
                message += f" (the run ended with {started} of {scenario.fleet.agents} agents started)"
            yield message, *failed
        else:
            yield from _stampede(on_service, scenario.limits.probes)
        yield from _lockstep(on_service, history.noise_seconds)


def needs_no_more_agents(history: History, scenario: Scenario) -> bool:
    """Whether the one thing that is expected has failed for good, and those yet to come would meet nothing new."""
    alike = not scenario.fleet.values and not any(fault.agent or fault.during for fault in scenario.faults)
    if not alike or list(scenario.expect) != ["sheds-load"] or history.of(RealTime):
        return False
    failures = Counter(hit.service for hit in hits(history) if hit.failed)
    return max(failures.values(), default=0) > scenario.limits.fleet_hits * _FAR_PAST_THE_LIMIT


def _lockstep(on_service: list[Hit], noise: float) -> Iterator[Breach | Suspicion]:
    """Compare the first retries of agents that failed at the same moment."""
    cohorts: dict[float, list[Hit]] = defaultdict(list)
    for hit in on_service:
        before = hit.previous
        is_first_retry = before and hit.wait is not None and before.wait is None
        if before and is_first_retry and before.ended_at is not None and before.calls_for_a_wait:
            cohorts[round(before.ended_at, 1)].append(hit)
    # Agents may fail in pairs, or one by one, as processes do. Equal waits still show no jitter.
    everyone = list({hit.event.agent: hit for cohort in cohorts.values() for hit in cohort}.values())
    if len(everyone) < 3 and all(len(cohort) < 3 for cohort in cohorts.values()):
        return
    judged = [cohort for cohort in cohorts.values() if len(cohort) >= 3] or [everyone]
    bunched = [cohort for cohort in judged if _spread(cohort) <= 0]
    # A wait that is drawn from the time varies from pair to pair, and never within one. A few may match by chance.
    together = [cohort for cohort in cohorts.values() if len(cohort) > 1]
    if len(bunched) * 2 > len(judged):
        yield _in_step(bunched[0])
    elif len(together) >= _COHORTS_BEYOND_CHANCE and all(_spread(cohort) <= 0 for cohort in together):
        yield _in_step(together[0])
    elif noise and len(everyone) >= 3 and (spread := _spread(everyone)) <= noise:
        plainly, breach = spread <= REACTION_SECONDS / 2, _in_step(everyone)
        yield breach if plainly and _most_of(everyone) > 4 else Suspicion(breach, by_chance=plainly)


def _in_step(retries: list[Hit]) -> Breach:
    message = f"{len(retries)} agents retried {retries[0].service} after the same {retries[0].wait:.3g} s"
    return f"{message}; retries must be spread out", *(hit.event for hit in retries)


def _most_of(retries: list[Hit]) -> int:
    """Three quarters, and at least four if there are so many."""
    return max(min(4, len(retries)), len(retries) * 3 // 4)


def _spread(retries: list[Hit]) -> float:
    """The narrowest span that holds most of their waits, less the 1% within which waits count as equal."""
    waits = sorted(hit.wait or 0.0 for hit in retries)
    if waits[_most_of(retries) - 1] < REACTION_SECONDS:
        return 0.0  # To a service these all come at once, however they vary.
    narrowest = min(last - first for first, last in zip(waits, waits[_most_of(retries) - 1 :], strict=False))
    return narrowest - max(fmean(waits) / 100, 1e-4)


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
