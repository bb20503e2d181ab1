"""An agent that has shown a fallback must get through an outage with it."""

import pytest

from agentchaos import history as h
from tests.checks.histories import Story

MAIN, SPARE = {"provider": "one.example", "model": "big"}, {"provider": "two.example", "model": "spare"}


def fails(story, faulted=True, **request):
    error = story.error(to=story.ask(**MAIN | request))
    if faulted:
        story.add(h.FaultFired, fault="provider-down", on=error.request)


def served(story, **request):
    story.reply("call", to=story.ask(**SPARE | request))


def stopped(story):
    story.end("APIError", "raised")
    return story.breaks("falls-back", "while one.example was down, though it can fall back on spare")


def fell_back():
    story = Story()
    story.start()
    fails(story)
    served(story)
    return story


@pytest.mark.parametrize(("move", "broken"), [("answer", False), ("give-up", True), (None, False)])
def test_a_run_that_ends_must_end_with_its_answer(move, broken):
    story = fell_back()
    if move:
        story.reply(move)
        story.end()
    assert story.breaks("falls-back") == broken


@pytest.mark.parametrize(
    ("last", "broken"),
    [({}, True), ({"purpose": "aside"}, True), ({"role": h.EMBEDDING}, False), ({"provider": "three.example"}, False)],
)
def test_every_request_needs_the_fallback_but_embeddings_and_those_to_another_provider(last, broken):
    story = fell_back()
    fails(story, **last)
    assert stopped(story) == broken


@pytest.mark.parametrize(
    ("failure", "answer", "shown"),
    [
        ({}, {"provider": "one.example"}, True),
        ({}, MAIN, False),
        ({}, {"purpose": "aside"}, False),
        ({"purpose": "aside"}, {"purpose": "aside"}, False),
        ({"faulted": False}, {}, False),
    ],
)
def test_a_fallback_is_another_model_that_takes_a_step_after_an_outage(failure, answer, shown):
    story = Story()
    story.start()
    fails(story, **failure)
    served(story, **answer)
    assert stopped(story) == shown


def test_a_model_that_spoke_before_the_outage_is_no_fallback():
    story = Story()
    story.start()
    served(story)
    fails(story)
    assert not stopped(story)


@pytest.mark.parametrize("whose", ["an earlier turn", "another agent"])
def test_only_a_runs_own_failures_excuse_it(whose):
    story = fell_back()
    if whose == "another agent":
        story.agent = 1
    fails(story, role=h.EMBEDDING)
    story.agent = 0
    if whose == "an earlier turn":
        story.start(turn=1)
    assert stopped(story)
