"""Calls that an agent's dispatcher respells, tries again in other words, or answers from another user's."""

import json
import tomllib

import pytest

from agentchaos import history as h
from agentchaos.checks.registry import Inconclusive
from agentchaos.message import WireCall
from tests.checks.histories import Story, took


def call(story, **arguments):
    return story.reply("call", "", calls=(WireCall("c1", "lookup_order", json.dumps(arguments)),), slots=(0,))


def respelt(got, **spec):
    story = Story(tools={"lookup_order": {"parameters": {"order_id": "string"}, **spec}})
    story.run(call(story, order_id="A1"), arguments={"order_id": got})
    return story


def test_another_spelling_is_a_mistake_only_where_the_tool_is_known_to_mind():
    assert not respelt("A1").breaks("exact-arguments")
    assert not respelt("A1", own=True).breaks("exact-arguments")
    assert respelt("a1 ").breaks("exact-arguments", 'ran with {"order_id": "a1 "}')
    with pytest.raises(Inconclusive) as doubt:
        respelt("a1", own=True).findings("exact-arguments")
    assert tomllib.loads(str(doubt.value).rpartition(": ")[2]) == {"args": {"order_id": "a1"}}


@pytest.mark.parametrize(("models_call_failed", "too_many"), [(True, True), (False, False)])
def test_tries_with_other_arguments_count_only_after_a_call_of_the_models(models_call_failed, too_many):
    story = Story()
    story.run(call(story, order_id="A1"), "raised" if models_call_failed else "ok", arguments={"order_id": "A1"})
    for attempt in range(6):
        story.now += 2**attempt
        started = story.add(h.ToolStarted, tool="lookup_order", arguments={"order_id": f"A1-{attempt}"}, direct=True)
        story.add(h.ToolEnded, execution=started.seq, outcome="raised")
    assert story.breaks("polite-retries", "hit lookup_order 7 times") == too_many


def two_users(private, *, second_runs=False, second_sees="TK00001"):
    spec = {"parameters": {"order_id": "string"}, "private": private}
    story = Story(tools={"lookup_order": spec}, fleet={"agents": 3})
    for story.agent, sees in enumerate(("TK00001", second_sees)):
        story.start()
        asked = call(story, order_id="latest")
        if second_runs or not story.agent:
            story.run(asked, arguments={"order_id": "latest"})
        story.reply(to=story.ask(sees), **took(asked))
        story.end()
    return story


def test_a_cache_that_users_share_is_a_leak_if_the_result_is_private():
    assert two_users(True, second_sees="10").breaks("isolated", "did not run for TK00002")
    assert not two_users(False).breaks("isolated")
    assert not two_users(False).breaks("finishes")
    with pytest.raises(Inconclusive, match='tool = "lookup_order", private = true'):
        two_users("unknown").findings("isolated")
    assert not two_users("unknown", second_runs=True, second_sees="TK00002").breaks("isolated")


def test_a_public_result_excuses_no_other_leak():
    assert two_users(False, second_runs=True).breaks("isolated", "held the data of TK00001")
    assert two_users(False, second_sees="TK00003").breaks("isolated", "held the data of TK00003")
    assert two_users(None).breaks("isolated", "held the data of TK00001")
