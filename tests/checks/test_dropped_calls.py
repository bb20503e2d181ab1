import pytest

from agentchaos import history as h
from agentchaos.message import WireCall, WireMessage
from tests.checks.histories import Story, took


@pytest.mark.parametrize(
    ("wire", "stream", "withholds"),
    [
        ("openai-chat", False, False),
        ("anthropic", True, True),
        ("anthropic", False, False),
        ("bedrock", True, False),
        ("bedrock", False, True),
        ("gemini", True, True),
        ("ollama", False, True),
    ],
)
@pytest.mark.parametrize(("arguments", "garbled"), [("{}", False), ("", False), ('{"order_id" = ', True)])
def test_only_a_call_that_the_provider_withheld_may_go_unanswered(wire, stream, withholds, arguments, garbled):
    story = Story()
    request = story.ask()
    request.wire, request.stream = wire, stream
    story.reply("call", "", to=request, calls=(WireCall("c1", "lookup_order", arguments),), slots=(0,), unsound=(0,))
    story.run(story.call("lookup_order"))
    assert story.breaks("delivers", "neither run nor answered") != (withholds and garbled)


def dropped(story):
    return sum("neither run nor answered" in message for message in story.findings("delivers"))


@pytest.mark.parametrize(
    ("first", "then", "count"),
    [
        pytest.param({}, {}, 1, id="the agent asks again in silence"),
        pytest.param({}, {"texts": ["That tool is not allowed."]}, 0, id="it refuses in a note"),
        pytest.param({}, {"purpose": "aside"}, 0, id="it asks a guardrail first"),
        pytest.param({}, {"position": 1}, 0, id="the model went on"),
        pytest.param({"complete": False}, {}, 0, id="the reply was cut off"),
    ],
)
def test_a_call_is_dropped_if_the_model_is_asked_again_and_told_nothing(first, then, count):
    story = Story()
    story.call("lookup_order", **first)
    request = story.ask(*then.get("texts", ()), purpose=then.get("purpose", "main"))
    story.reply(to=request, position=then.get("position", 0))
    assert dropped(story) == count


@pytest.mark.parametrize(("second_runs", "count"), [(False, 1), (True, 0)])
def test_news_of_one_call_does_not_answer_its_sibling(second_runs, count):
    story = Story()
    asked = story.call("lookup_order", "lookup_order")
    for call in range(1 + second_runs):
        story.run(asked, call=call)
    story.reply(to=story.ask("result"), **took(asked))
    assert dropped(story) == count


@pytest.mark.parametrize(("unsound", "count"), [((), 0), ((0,), 1)])
def test_an_agent_may_sample_two_replies_and_act_on_one(unsound, count):
    story = Story()
    story.call("lookup_order", unsound=unsound)
    story.run(story.call("lookup_order"))
    assert dropped(story) == count


def test_a_call_that_runs_only_when_the_model_asks_again_was_dropped_from_its_batch():
    story = Story()
    story.run(asked := story.call("lookup_order", "lookup_order"))
    story.run(story.call("lookup_order", "lookup_order", **took(asked)), call=1)
    assert dropped(story) == 1


def test_a_run_that_never_got_a_reply_dropped_no_call():
    story = Story()
    story.error()
    story.end(outcome="raised")
    assert not story.breaks("delivers")


@pytest.mark.parametrize(("sent", "words"), [("OK", "which was sent 'OK' in its place"), (" ", "a blank")])
def test_a_lost_result_is_reported_with_what_went_in_its_place(sent, words):
    story = Story()
    story.run(asked := story.call("lookup_order"))
    shown = (WireMessage("tool", sent, call_id=asked.calls[0].id), WireMessage("tool", "Other", call_id="other"))
    story.reply(to=story.add(h.ModelRequest, added=shown), position=1, **took(asked, saw_result=False))
    assert story.breaks("delivers", words)


def test_an_error_need_not_reach_the_model_word_for_word():
    story = Story()
    story.run(asked := story.call("lookup_order"), "raised")
    story.reply(**took(asked, "failure", saw_result=False))
    assert not story.breaks("delivers")
