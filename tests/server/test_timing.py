"""Judging in real time, on literal histories."""

import pytest

from agentchaos import Scenario
from agentchaos.checks import CHECKS
from agentchaos.checks.registry import Suspicion
from agentchaos.errors import Unsuitable
from agentchaos.history import History, ToolEnded, ToolStarted
from agentchaos.hosts.remote.rescale import in_real_time
from agentchaos.runner.runner import load_scenarios

QUIET, BUSY = 0.012, 0.2


def retried_after(*fleet):
    """Each agent's waits between tries at a dead tool."""
    events = []
    for agent, waits in enumerate(fleet):
        at = agent * 7.0
        for wait in (0, *waits):
            at += wait
            events.append(ToolStarted(seq=len(events), at=at, agent=agent, tool="lookup_order", reply=0))
            events.append(ToolEnded(seq=len(events), at=at, agent=agent, execution=len(events) - 1, outcome="raised"))
    return History(events)


def judged(check, history, noise):
    story = Scenario(model=[{"say": "Done."}], limits={"fleet_hits": 1000, "probes": 100})
    found = list(CHECKS[check].find(History(history.events, noise), story))
    return "holds" if not found else "unclear" if all(isinstance(each, Suspicion) for each in found) else "broken"


@pytest.mark.parametrize(
    ("waits", "noise", "expected"),
    [
        ([0.003, 0.002], QUIET, "broken"),
        ([0.003], QUIET, "unclear"),
        ([0.03, 0.11, 0.06], BUSY, "unclear"),
        ([0.002, 0.003, 0.002, 0.4], QUIET, "unclear"),
        ([1.03, 1.002, 1.004, 1.003], QUIET, "broken"),
        ([1.004, 1.002], QUIET, "unclear"),
        ([1.15, 1.002, 1.06], BUSY, "unclear"),
        ([0.05, 0.1, 0.2], QUIET, "holds"),
        ([0.5, 1.1, 2.05], BUSY, "holds"),
    ],
)
def test_backoff(waits, noise, expected):
    assert judged("polite-retries", retried_after(waits), noise) == expected


def test_jitter_that_makes_one_agents_waits_alike_is_not_a_constant_wait():
    assert judged("polite-retries", retried_after([0.41, 0.412], [0.1, 0.9], [0.3, 0.7]), QUIET) == "holds"


@pytest.mark.parametrize(
    ("step", "noise", "expected"),
    [(0.0005, QUIET, "broken"), (0.01, BUSY, "unclear"), (0.01, QUIET, "holds"), (0.08, BUSY, "holds")],
)
def test_jitter(step, noise, expected):
    assert judged("sheds-load", retried_after(*([1 + n * step] for n in range(12))), noise) == expected


def scenario(name, **changes):
    return load_scenarios([name])[0].changed(**changes)


def test_only_waits_that_an_agent_cannot_compare_with_its_own_are_shortened():
    assert in_real_time(scenario("dispatch/timeout-after-effect")).faults[0].seconds == 0.5
    for name in ("provider/rate-limit", "dispatch/parallel-slow", "crash/after-effect", "budget/time"):
        assert in_real_time(scenario(name)).faults == scenario(name).faults


@pytest.mark.parametrize(
    ("name", "changes", "reason"),
    [
        ("storm/shared-breaker", {}, "no shared state"),
        ("budget/request-rate", {}, "no shared state"),
        ("storm/recovery", {"expect": ["finishes"]}, "timed outage"),
        ("session/expiry", {}, "own clock"),
        ("provider/rate-limit", {"faults": [{"fault": "rate-limit", "retry_after": 3600}]}, "3,600 s"),
    ],
)
def test_what_real_time_cannot_judge_is_skipped(name, changes, reason):
    with pytest.raises(Unsuitable, match=reason):
        in_real_time(scenario(name, **changes))
