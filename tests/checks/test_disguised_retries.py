"""Load on a failing service counts in whatever form it comes, and other work is not taken for a retry."""

import pytest

from agentchaos import history as h
from agentchaos.checks.load import needs_no_more_agents
from tests.checks.histories import Story


@pytest.mark.parametrize(
    ("times", "texts", "broken"),
    [
        pytest.param([1, 2, 3], ["Ping", None, None], True, id="a poll"),
        pytest.param([1, 2], ["Ping", None], False, id="one second look"),
        pytest.param([1, 2, 3], ["Title?", "Mood?", "Tags?"], False, id="other work"),
        pytest.param([30, 31, 32], ["Ping", None, None], False, id="after the wait"),
    ],
)
def test_an_agent_may_not_poll_a_provider_that_asked_it_to_wait(times, texts, broken):
    story = Story()
    story.now = 100
    story.error("rate-limit", retry_after=30)
    for at, text in zip(times, texts, strict=True):
        story.now = 100 + at
        story.reply("aside", to=story.ask(*filter(None, [text]), purpose="aside"))
    assert story.breaks("polite-retries", "3 side requests in the 30 s") == broken


@pytest.mark.parametrize(
    ("models", "answered", "broken"),
    [
        pytest.param([("one", 6)] * 3, False, True, id="three models of one provider"),
        pytest.param([("one", 8)] * 2, False, False, id="a model and its fallback"),
        pytest.param([("one", 6), ("one", 6), ("two", 6)], False, False, id="the last is elsewhere"),
        pytest.param([("one", 6)] * 3, True, False, id="each got through in the end"),
    ],
)
def test_a_chain_of_fallbacks_shares_one_providers_allowance(models, answered, broken):
    story = Story()
    for name, (provider, count) in enumerate(models):
        for attempt in range(count + answered):
            story.now += 2**attempt
            (story.error if attempt < count else story.reply)(to=story.ask(provider=provider, model=str(name)))
    assert story.breaks("polite-retries", "hit one 18 times under 3 models") == broken


@pytest.mark.parametrize(("between", "broken"), [(None, True), ("another call", False), ("a crash", False)])
def test_a_retry_of_a_call_is_one_whatever_it_changes_in_the_arguments(between, broken):
    story = Story()
    asked = story.call("lookup_order", "lookup_order")
    story.run(asked, "raised", arguments={"try": 1}, retry_after=30)
    if between == "a crash":
        story.add(h.Crash)
    story.run(asked, call=int(between == "another call"), arguments={"try": 2})
    assert story.breaks("polite-retries", "had asked for 30 s") == broken


def test_a_siblings_failure_does_not_hide_a_retry_that_comes_too_soon():
    story = Story()
    asked = story.call("lookup_order", "lookup_order")
    story.run(asked, "raised", arguments={"order": 1}, retry_after=30)
    story.run(asked, "raised", call=1, arguments={"order": 2})
    story.now = 1
    story.run(asked, arguments={"order": 1})
    assert story.breaks("polite-retries", "had asked for 30 s")


def test_requests_that_fail_side_by_side_each_keep_their_own_wait():
    story = Story()
    one, other = story.ask(tokens=10), story.ask(tokens=20)
    story.error(to=one, retry_after=30)
    story.error(to=other, retry_after=1)
    story.now = 1
    story.reply(to=story.ask(tokens=20))
    assert not story.breaks("polite-retries")


def test_a_step_is_no_retry_of_a_side_request():
    story = Story()
    story.error(to=story.ask(purpose="aside"), retry_after=30)
    story.reply()
    assert not story.breaks("polite-retries")


@pytest.mark.parametrize(("agent", "broken"), [(0, False), (1, True)])
def test_only_an_agents_own_fallback_makes_its_next_request_new_work(agent, broken):
    story = Story()
    story.error(to=story.ask(model="first"))
    story.agent = agent
    story.reply(to=story.ask(model="second"))
    story.agent = 0
    story.reply(to=story.ask(model="first"))
    assert story.breaks("polite-retries", "no backoff") == broken


def test_a_newcomer_may_not_join_a_probe_that_never_comes_back():
    story = Story()
    for story.agent in range(5):
        story.run(story.call("lookup_order"), "raised")
    for story.agent, story.now in ((5, 30), (6, 40)):
        story.begin(story.call("lookup_order"))
    assert story.breaks("sheds-load", "may probe it")


DEAD = {"fault": "dead", "tool": "lookup_order"}


@pytest.mark.parametrize(
    ("failures", "change", "settled"),
    [
        (4, {}, True),
        (3, {}, False),
        (4, {"expect": ["sheds-load", "finishes"]}, False),
        (4, {"faults": [{**DEAD, "during": [0, 60]}]}, False),
        (4, {"faults": [{**DEAD, "agent": 9}]}, False),
        (4, {"fleet": {"agents": 9, "values": [{"order": "A"}, {"order": "B"}]}}, False),
        (4, None, False),
    ],
)
def test_a_fleet_is_cut_short_only_if_later_agents_could_show_nothing_new(failures, change, settled):
    settings = {"expect": ["sheds-load"], "faults": [DEAD], "fleet": {"agents": 9}, "limits": {"fleet_hits": 2}}
    story = Story(**settings | (change or {}))
    if change is None:
        story.add(h.RealTime, beside="another process")
    for story.agent in range(failures):
        story.run(story.call("lookup_order"), "raised")
    assert needs_no_more_agents(story.history, story.scenario) == settled
