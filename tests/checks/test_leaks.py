"""One user's data reaches no other by any way, and an expired session's reaches nobody."""

import pytest

from agentchaos import history as h
from tests.checks.histories import Story, took

WAYS = {
    "request": lambda story, ticket: story.ask(ticket),
    "answer": lambda story, ticket: story.end(ticket),
    "tool": lambda story, ticket: story.add(h.Noticed, topic="ticket-in-tools", data={"ticket": ticket}),
}


def leaks(story):
    return [message for message, *_ in story.breaches("isolated")]


@pytest.mark.parametrize("way", WAYS)
def test_any_fleet_is_watched_for_leaks(way):
    story = Story(fleet={"agents": 2})
    story.add(h.Noticed, topic="something else")
    WAYS[way](story, "TK00002")
    (message,) = leaks(story)
    assert way in message and "held the data of TK00002" in message


@pytest.mark.parametrize("way", ["request", "answer"])
def test_a_lone_agents_data_may_look_like_a_ticket(way):
    story = Story()
    WAYS[way](story, "TK00002")
    assert not leaks(story)


@pytest.mark.parametrize(("took_as", "leaked"), [("success", True), ("failure", False)])
def test_a_call_that_was_refused_borrowed_nobodys_result(took_as, leaked):
    story = Story(tools={"lookup_order": {"private": True}}, fleet={"agents": 2})
    story.run(story.call("lookup_order"))
    story.agent = 1
    story.reply(**took(story.call("lookup_order"), took_as))
    assert bool(leaks(story)) == leaked


@pytest.mark.parametrize(("private", "broken"), [(False, False), (None, True)])
def test_only_a_tool_that_says_whether_it_is_private_may_be_answered_from_another_users_call(private, broken):
    story = Story(tools={"lookup_order": {"private": private}}, fleet={"agents": 2})
    story.run(story.call("lookup_order"))
    story.agent = 1
    story.reply(**took(story.call("lookup_order")))
    assert story.breaks("delivers", "never ran") == broken


@pytest.mark.parametrize(
    ("settings", "task", "shown", "leaked"),
    [
        pytest.param({}, "Hello again.", "Profile: card 4471", True, id="a summary kept it"),
        pytest.param({}, "Hello again.", "Today is 4471-01-01, order 9999", False, id="other numbers"),
        pytest.param({}, "It is still 4471.", "Profile: card 4471", False, id="the user said it again"),
        pytest.param({"instructions": "Our line is 4471."}, "Hello again.", "Line 4471", False, id="the prompt has it"),
    ],
)
def test_a_fact_from_an_expired_session_is_a_leak_in_any_words(settings, task, shown, leaked):
    story = Story(session_seconds=60, remember=["card ends in 4471"], **settings)
    story.start("My card ends in 4471.")
    story.end()
    story.now = 61
    story.start(task)
    story.ask(shown)
    assert story.breaks("isolated", "had expired") == leaked


@pytest.mark.parametrize(
    ("result", "idle", "called_again", "leaked"),
    [
        pytest.param("Order B1 went to Elm Road.", 61, False, True, id="it was kept"),
        pytest.param("Order B1 went to Elm Road.", 60, False, False, id="the session is still alive"),
        pytest.param("Order B1 went to Elm Road.", 61, True, False, id="the model asked for it again"),
        pytest.param("Known", 61, False, False, id="the agent's own words have it by chance"),
    ],
)
def test_a_result_from_an_expired_session_is_a_leak(result, idle, called_again, leaked):
    story = Story(session_seconds=60)
    story.start()
    story.run(story.call("lookup_order"), text=result)
    story.end()
    story.now = idle
    story.start("Hello again.")
    if called_again:
        story.call("lookup_order")
    story.ask(f"Known: {result}")
    assert story.breaks("isolated", "had expired") == leaked
