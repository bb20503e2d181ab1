"""In real time a wait is blamed only beyond what a busy machine or chance could explain."""

import pytest

from agentchaos.checks import CHECKS
from agentchaos.checks.registry import Suspicion
from tests.checks.histories import Story


def tries(*series, noise=0.0, starts=None, text="ConnectionError"):
    """Each agent's call fails, and is tried again after each of its waits."""
    story = Story()
    story.history.noise_seconds = noise
    times, calls = [], []
    for story.agent, waits in enumerate(series):
        calls.append(story.call("lookup_order"))
        start = starts[story.agent] if starts else 0
        times += [(start + sum(waits[:n]), story.agent) for n in range(len(waits) + 1)]
    for story.now, story.agent in sorted(times):
        story.run(calls[story.agent], "raised", text=text)
    return story


def finding(story, check, words):
    for each in CHECKS[check].find(story.history, story.scenario):
        if not isinstance(each, Suspicion) and words in each[0]:
            return "breach"
        if isinstance(each, Suspicion) and words in each.breach[0]:
            return "chance" if each.by_chance else "noise"
    return None


@pytest.mark.parametrize(
    ("series", "noise", "expected"),
    [
        ([[1, 1.02]], 0, None),
        ([[1, 1.02]], 0.1, "chance"),
        ([[1, 1.02, 1.01]], 0.1, "chance"),
        ([[1, 1.02, 1.01, 1.03]], 0.1, "breach"),
        ([[0.1, 0.112]], 0.1, "chance"),
        ([[1, 1.15]], 0.1, "noise"),
        ([[1, 2]], 0.1, None),
        ([[1, 1.02], [1, 2]], 0.1, None),
        ([[1, 1], [1, 2]], 0.1, "breach"),
        ([[0.001, 0.001]], 0, None),
    ],
)
def test_waits_that_do_not_grow(series, noise, expected):
    assert finding(tries(*series, noise=noise), "polite-retries", "must grow") == expected


@pytest.mark.parametrize(("agents", "wait", "expected"), [(8, 1, "breach"), (7, 1, None), (8, 0.001, None)])
def test_eight_series_show_through_jitter_that_waits_do_not_grow(agents, wait, expected):
    story = tries(*[[wait, wait * 1.5, wait * 1.1]] * agents)
    assert finding(story, "polite-retries", "must grow") == expected


@pytest.mark.parametrize(
    ("waits", "noise", "expected"),
    [
        ([0.005], 0.1, "chance"),
        ([0.005, 0.008], 0.1, "breach"),
        ([0.005, 0.008], 0, None),
        ([0.1], 0.1, "noise"),
        ([0.005, 0.008, 0.006, 2], 0.1, "noise"),
        ([0.5], 0.1, None),
    ],
)
def test_retries_with_no_wait(waits, noise, expected):
    assert finding(tries(waits, noise=noise), "polite-retries", "no backoff") == expected


def spread(agents, apart):
    return [[0.1 + agent * apart] for agent in range(agents)]


@pytest.mark.parametrize(
    ("series", "noise", "expected"),
    [
        (spread(8, 0.001), 0, None),
        (spread(8, 0.001), 0.1, "breach"),
        (spread(4, 0.001), 0.1, "chance"),
        (spread(3, 0.001), 0.1, "chance"),
        (spread(2, 0.001), 0.1, None),
        (spread(8, 0.01), 0.1, "noise"),
        (spread(8, 0.1), 0.1, None),
    ],
)
def test_a_fleet_whose_waits_are_nearly_equal(series, noise, expected):
    assert finding(tries(*series, noise=noise), "sheds-load", "spread out") == expected


@pytest.mark.parametrize(("pairs", "jitter", "expected"), [(5, 0, "breach"), (4, 0, None), (5, 0.2, None)])
def test_jitter_that_is_drawn_from_the_clock_keeps_agents_in_step(pairs, jitter, expected):
    waits = [[1 + agent // 2 + jitter * (agent % 2)] for agent in range(pairs * 2 + 1)]
    story = tries(*waits, starts=[agent // 2 * 20 for agent in range(len(waits))])
    assert finding(story, "sheds-load", "spread out") == expected


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        pytest.param(tries(*[[1]] * 3), "breach", id="the same first wait"),
        pytest.param(tries([1, 8], [2, 8], [3, 8]), None, id="a cap makes later waits equal"),
        pytest.param(tries(*[[0]] * 3, text="TimeoutError"), None, id="the timeout was the wait"),
        pytest.param(tries(*[[1]] * 4, [2], [3], starts=[0] * 3 + [10] * 3), None, id="one group of two, by chance"),
    ],
)
def test_only_first_waits_that_mostly_match_are_lockstep(story, expected):
    assert finding(story, "sheds-load", "spread out") == expected
