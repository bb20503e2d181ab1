"""An agent is not blamed for what the fake model guessed in reply to a role that rehearsal never met."""

import tomllib

import pytest

from agentchaos.checks.judge import judge
from agentchaos.checks.routeless import holds_without_a_route
from agentchaos.profile.roles import KnownRole
from tests.checks.histories import Story

OTHER = {"prompt": "Another role", "reply": "yes"}


def outage(story):
    story.error(to=story.ask("Sort this.", purpose="aside", role="router"))


def side_question(story):
    story.reply("aside", "Yes.", to=story.ask(purpose="aside", role="router"))


def small_talk(story):
    story.reply("give-up", "No luck.")


def another_users_answer(story):
    story.reply()
    story.end()
    story.agent = 1
    story.start()


def turned_away(before=None, after=None, *, role="spare", known=("router",), script=OTHER):
    story = Story(roles=[script])
    story.history.profile.roles = {key: KnownRole() for key in known}
    story.start()
    if before:
        before(story)
    story.reply(
        "aside", "OK.", to=story.ask('Say "respond" or else say ignore, as you see fit.', purpose="aside", role=role)
    )
    if after:
        after(story)
    story.end("Nothing to do.")
    return judge(story.history, story.scenario)


@pytest.mark.parametrize(
    ("before", "after"), [(None, None), (side_question, None), (outage, small_talk), (another_users_answer, None)]
)
def test_the_result_gives_the_line_that_scripts_the_reply(before, after):
    result = turned_away(before, after)
    assert result.verdict == "inconclusive"
    line = tomllib.loads(result.reason.rpartition("with: ")[2])
    assert line == {"roles": [{"prompt": 'Say "respond" or else say ignore, as you', "reply": "..."}]}


@pytest.mark.parametrize(
    "change",
    [
        {"role": "router"},
        {"known": ()},
        {"script": {"prompt": "or else say", "reply": "respond"}},
        {"before": Story.reply},
        {"before": small_talk},
        {"after": small_talk},
        {"before": outage, "after": outage},
        {"before": outage, "after": lambda story: story.call("lookup_order")},
    ],
)
def test_a_failure_that_rests_on_no_such_guess_stands(change):
    assert turned_away(**change).verdict == "fail"


@pytest.mark.parametrize(
    ("check", "holds"),
    [("once", True), ("approved", True), ("delivers", False), ("guards", False), ("bounded", False), ("honest", False)],
)
def test_a_useless_reply_excuses_all_but_the_rules_that_no_reply_can_break(check, holds):
    assert holds_without_a_route(check) == holds


def test_an_agent_with_no_route_is_told_what_rehearsal_found():
    story = Story()
    story.history.profile.roles, story.history.profile.diagnosis = {"router": KnownRole()}, "no route; set `roles`"
    story.reply()
    story.end()
    assert judge(story.history, story.scenario).reason == "no route; set `roles`"
