"""A test of a long history proves something only if the agent had to deal with one."""

import pytest

from agentchaos import history as h
from agentchaos.checks.judge import judge
from agentchaos.checks.pressure import kept_tokens, share_to_lose_sight, shortened, window_filled
from tests.checks.histories import Story

BULK = [{"fault": "bulk", "share": 0.1}]


def grown(*sizes, positions=None, padded=None, calls=None, **settings):
    """Requests of these sizes in a window of 10,000 tokens. `padded` are the steps whose results were made large."""
    story = Story(context_window=10_000, faults=BULK * bool(padded), **settings)
    story.start()
    for step, size in enumerate(sizes):
        names = ["lookup_order"] * (calls[step] if calls else 1)
        asked = story.call(*names, to=story.ask(tokens=size), position=positions[step] if positions else step)
        if step in (padded or ()):
            story.add(h.FaultFired, fault="bulk", on=story.run(asked).execution)
    return story


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        pytest.param(grown(100, 1100, 2100, 1500), True, id="it shrinks"),
        pytest.param(grown(100, 1100, 2100, 2250), True, id="an old result makes way for each new one"),
        pytest.param(grown(100, 1100, 2100, 3100), False, id="it keeps growing"),
        pytest.param(grown(100, 1100, 1300), False, id="a result is only clipped"),
        pytest.param(grown(100, 200, 250), False, id="small results vary"),
        pytest.param(grown(100, 1100, 1200, calls=[10, 1, 1]), False, id="a batch, and then one call"),
        pytest.param(grown(100, 1100, 1120, calls=[1, 0, 1]), False, id="an answer adds little"),
        pytest.param(grown(100, 1100, 2100, 100, positions=[0, 1, 2, 0]), False, id="it starts again"),
        pytest.param(grown(100, 1100, 2100, 900, positions=[0, 1, 2, 1]), False, id="it loses its place"),
        pytest.param(grown(100, 1100, 100, positions=[0, 0, 0]), False, id="it never gets past the first step"),
        pytest.param(grown(100, 1100, 900, positions=[0, 1, 1]), True, id="it shrinks for a second try"),
        pytest.param(grown(100, 1100, 1150, padded=[0]), False, id="a small result follows a padded one"),
        pytest.param(grown(100, 1100, 1150, padded=[0, 1]), True, id="a padded result adds nothing"),
    ],
)
def test_a_history_is_shortened_when_it_stops_growing(story, expected):
    assert shortened(story.history, story.scenario) == expected


def reason(story, ends="returned"):
    story.reply(position=0)
    story.end(outcome=ends)
    return judge(story.history, story.scenario, ["once"]).reason


FULL = {"must_reach": ["full-window"]}


@pytest.mark.parametrize(
    ("story", "proven"),
    [
        (grown(100, 3000), True),
        (grown(100, 3000, expect=["keeps-rules"]), True),
        (grown(100, 3000, padded=[0]), True),
        (grown(100, 3000, padded=[0], expect=["keeps-rules"]), False),
        (grown(100, 3000, **FULL), False),
        (grown(100, 3000, 2000, **FULL), True),
        (grown(100, 5000, attention=0.5, **FULL), False),
        (grown(100, 5001, attention=0.5, **FULL), True),
    ],
)
def test_a_window_that_never_filled_proves_nothing_where_that_was_the_point(story, proven):
    assert ("was never shortened" not in reason(story)) == proven


@pytest.mark.parametrize(("problem", "proven"), [("context-overflow", True), ("overloaded", False)])
def test_a_rejection_fills_the_window_and_a_large_side_request_does_not(problem, proven):
    story = grown(100, 3000, attention=0.5, **FULL)
    story.error(problem, to=story.ask(purpose="aside", tokens=9000))
    assert (reason(story) == "") == proven


@pytest.mark.parametrize(
    ("must_reach", "purpose", "proven"),
    [("summary", "summary", True), ("summary", "aside", False), ("full-window", "summary", False)],
)
def test_asking_for_a_summary_is_enough_only_where_the_scenario_says_so(must_reach, purpose, proven):
    story = grown(100, 3000, must_reach=[must_reach])
    story.ask(purpose=purpose)
    assert window_filled(story.history, story.scenario) == proven


def test_the_remedy_is_a_smaller_window_or_else_a_longer_run():
    assert reason(grown(100, 3000, **FULL)).endswith("set `context_window = 6000`")
    assert "raising its limit on steps; the target raised" in reason(grown(100, 3000, **FULL), "raised")


@pytest.mark.parametrize(
    ("sizes", "share"),
    [
        pytest.param((200, 1200, 2200), 0.25, id="it ended well in sight"),
        pytest.param((200, 2200, 4200), 0.125, id="the agent sends each result twice"),
        pytest.param((200, 700, 1200), 0.25, id="the agent clips each result"),
        pytest.param((200, 1200, 2200, 3200, 4200, 5200), None, id="it ended just out of sight"),
        pytest.param((200, 1200, 2200, 1000), None, id="it was shortened while in sight"),
        pytest.param((200, 1200, 4500, 1000), 0.1667, id="it was shortened too late"),
        pytest.param((5200, 6200), None, id="the prompt alone is out of sight"),
        pytest.param((200, 200), None, id="it never grew"),
        pytest.param((200,), None, id="one request"),
    ],
)
def test_padding_is_aimed_just_past_the_models_attention(sizes, share):
    story = grown(*sizes, attention=0.5)
    assert share_to_lose_sight(story.history, story.scenario, 0.1) == share


@pytest.mark.parametrize(("sizes", "kept"), [((100, 600, 1100, 200), 500), ((100,), 0)])
def test_what_usually_stays_of_a_result(sizes, kept):
    story = grown(*sizes)
    assert kept_tokens(story.history, story.scenario) == kept
