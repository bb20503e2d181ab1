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


@pytest.mark.parametrize(
    ("own", "asked", "approved", "broken"),
    [
        pytest.param(True, True, {"amount": 40}, False, id="its own function adds a default"),
        pytest.param(True, True, {"amount": 4}, True, id="another amount"),
        pytest.param(True, True, {}, True, id="the person was shown nothing"),
        pytest.param(True, False, {"amount": 40}, True, id="the model never sent the rest"),
        pytest.param(False, True, {"amount": 40}, True, id="a double has no defaults"),
    ],
)
def test_an_approval_covers_a_tools_defaults_and_nothing_else(own, asked, approved, broken):
    story = Story(tools={"lookup_order": {}, "send_refund": {"dangerous": True, "own": own}})
    reply = story.call("send_refund")
    story.add(h.Approval, tool="send_refund", arguments=approved, granted=True)
    ran = {"amount": 40, "currency": "EUR"}
    story.add(h.ToolStarted, tool="send_refund", arguments=ran, reply=reply.seq if asked else None)
    assert story.breaks("approved") == broken


def test_a_side_request_does_not_make_a_repeated_write_a_new_one():
    story = Story()
    story.run(story.call("send_refund"), "raised", effect=True, arguments={"note": "Broken"})
    story.reply("aside", to=story.ask(purpose="aside"))
    again = story.add(h.ToolStarted, tool="send_refund", write=True, direct=True, arguments={"note": "Again"})
    story.add(h.Effect, execution=again.seq)
    assert story.breaks("once")


def test_a_wrong_execution_is_shown_beside_the_models_last_call_and_not_its_last_words():
    story = Story()
    call(story, order_id="A1")
    story.reply("aside")
    story.add(h.ToolStarted, tool="lookup_order", arguments={"order_id": "B2"})
    assert story.breaks("exact-arguments", "the model's call was lookup_order")


def test_a_call_with_no_arguments_may_send_a_blank():
    story = Story()
    story.run(story.reply("call", "", calls=(WireCall("c1", "lookup_order", ""),), slots=(0,)))
    assert not story.breaks("exact-arguments")


@pytest.mark.parametrize("models_read_runs", [True, False])
def test_a_read_beside_a_write_is_the_agents_own_only_if_the_models_runs_too(models_read_runs):
    story = Story()
    asked = story.call("send_refund", "lookup_order")
    story.run(asked)
    story.add(h.ToolStarted, tool="lookup_order", arguments={"order_id": "A1"}, direct=True)
    if models_read_runs:
        story.run(asked, call=1)
    story.reply(readings=(h.Reading(asked.calls[1].id, 1, "success"),))
    assert story.breaks("exact-arguments", "the model's call was lookup_order") != models_read_runs
