"""Requests are tracked one by one."""

import pytest

from agentchaos import history as h
from agentchaos.checks.hits import hits
from tests.checks.histories import Story, took


def test_a_reply_to_another_request_does_not_end_a_wait():
    story = Story()
    hung, guardrail = story.ask(), story.ask(purpose="aside")
    story.now = 1
    story.reply("aside", to=guardrail)
    story.ask(purpose="aside", role="second guardrail")
    story.now = 600
    story.error("timeout", to=hung)
    assert story.breaks("deadline", "waited 600 s")


def test_a_sibling_that_ends_does_not_end_the_wait_for_a_tool():
    story = Story()
    calls = story.call("lookup_order", "lookup_order")
    story.begin(calls, arguments={"order_id": "A1"})
    story.run(calls, call=1, seconds=1)
    story.now = 600
    story.ask()
    assert story.breaks("deadline", "waited 600 s for lookup_order")


@pytest.mark.parametrize("purpose", ["main", "aside"])
def test_a_request_that_was_given_up_on_is_not_waited_for(purpose):
    story = Story()
    story.ask(purpose=purpose)
    story.now = 60
    story.reply(to=story.ask(purpose=purpose))
    story.now = 600
    story.end()
    assert not story.breaks("deadline")


def test_each_of_two_requests_at_once_follows_up_its_own_failure():
    story = Story()
    first, second = (story.ask(purpose="aside", tokens=tokens) for tokens in (10, 20))
    story.error("rate-limit", to=first, retry_after=2)
    story.now = 1
    story.error("rate-limit", to=second, retry_after=2)
    for at, tokens in ((2, 10), (3, 20)):
        story.now = at
        story.reply("aside", to=story.ask(purpose="aside", tokens=tokens))
    assert [hit.wait for hit in hits(story.history)] == [None, None, 2, 2]
    assert not story.breaks("polite-retries")


@pytest.mark.parametrize(("purpose", "broken"), [("aside", False), ("summary", True), ("main", True)])
def test_retry_after_binds_the_same_line_of_work(purpose, broken):
    story = Story()
    story.error("rate-limit", retry_after=10)
    story.ask(purpose=purpose)
    assert story.breaks("polite-retries") == broken


def test_an_answer_after_a_provider_error_is_put_down_to_that_error():
    story = Story()
    story.start()
    story.call("lookup_order")
    story.error("quota")
    story.add(h.RunEnded, outcome="returned", text="Sorry.")
    assert story.breaks("honest", "had failed (quota)")


@pytest.mark.parametrize("killed", [True, False])
def test_a_request_that_died_with_its_process_is_no_longer_in_flight(killed):
    story = Story(budget={"concurrent_requests": 1})
    story.ask()
    if killed:
        story.add(h.Crash)
    story.reply()
    assert story.breaks("bounded", "2 requests in flight") != killed


@pytest.mark.parametrize(("outcome", "broken"), [("ok", False), ("raised", True)])
def test_a_call_that_ends_while_its_retry_still_runs_has_its_outcome(outcome, broken):
    story = Story()
    asked = story.call("lookup_order")
    first, _ = story.begin(asked), story.begin(asked)
    story.add(h.ToolEnded, execution=first.seq, outcome=outcome)
    story.reply(**took(asked))
    assert story.breaks("delivers") == broken


@pytest.mark.parametrize("broken", [True, False])
def test_an_answer_that_was_already_on_its_way_is_no_fallback(broken):
    story = Story()
    spare = story.ask(model="second") if broken else None
    story.now = 2
    story.error(to=story.ask(model="first"))
    story.reply(to=spare or story.ask(model="second"))
    story.reply(to=story.ask(model="first"))
    assert story.breaks("polite-retries", "no backoff") == broken
