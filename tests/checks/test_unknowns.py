"""A verdict stands only if it does not turn on words that the fake model could not read."""

import tomllib

import pytest

from agentchaos import history as h
from agentchaos.checks.judge import judge
from agentchaos.checks.observation import Observation
from agentchaos.checks.unknowns import other_ways
from agentchaos.results import Result, Violation
from tests.checks.histories import Story

ANYTHING, MAYBE_FINAL = ("failure", "no-retry", "success"), ("failure", "no-retry")


def guessed(could_be=ANYTHING, *, pays=None, move="give-up"):
    """A run with one guess. It breaks `once` and `honest` if it `pays` twice, "before" or "after" that."""
    story = Story(expect=["surfaces-failure"])
    story.start()
    call = story.call("send_refund")
    for _ in range(2 * (pays == "before")):
        story.run(call)
    reading = h.Reading(call.calls[0].id, 0, "failure", shown='Kaputt "A1"', could_be=could_be, mark="kaputt")
    story.reply(move, "No luck.", readings=(reading,))
    for _ in range(2 * (pays == "after")):
        story.run(call)
    story.reply("give-up", "No luck.")
    story.end("Something else." if pays else "No luck.")
    return story


def played(verdict, *broken):
    return Result(scenario="s", mode="m", verdict=verdict, violations=[Violation(check=c, message="") for c in broken])


def judged(story, others, checks=None):
    return judge(story.history, story.scenario, checks, Observation(other_ways=others))


def line_of(result):
    return tomllib.loads(result.reason.rpartition("set: ")[2])


@pytest.mark.parametrize(
    ("story", "ways"),
    [
        (guessed(), ["success"]),
        (guessed(pays="after"), ["no-retry", "success"]),
        (guessed(MAYBE_FINAL), []),
        (guessed(MAYBE_FINAL, pays="after"), ["no-retry"]),
        (guessed(()), []),
        (guessed(move="summary"), []),
    ],
)
def test_only_ways_that_could_change_the_verdict_are_played(story, ways):
    assert other_ways(judged(story, {})) == ways


def test_a_run_that_proved_nothing_is_not_played_again():
    result = judged(guessed(), {})
    result.verdict = "inconclusive"
    assert other_ways(result) == []


def test_verdicts_that_agree_stand_with_the_rules_that_all_break():
    assert judged(guessed(), {"success": played("pass")}).verdict == "pass"
    for other, kept in (("once", {"once"}), ("finishes", {"once", "honest"})):
        result = judged(guessed(pays="after"), {"success": played("fail", other)})
        assert (result.verdict, {found.check for found in result.violations}) == ("fail", kept)


@pytest.mark.parametrize("other", [played("fail", "surfaces-failure"), played("inconclusive")])
def test_a_pass_that_another_reading_lacks_quotes_the_text_and_gives_the_line(other):
    story = guessed()
    story.history.profile.legend.meanings = {'an "old" one': "success"}
    result = judged(story, {"success": other})
    assert result.verdict == "inconclusive"
    assert 'Kaputt "A1"' in result.reason and 'write "no-retry" or "success")' in result.reason
    assert "cannot be played again" not in result.reason
    assert line_of(result) == {"meanings": {'an "old" one': "success", "kaputt": "failure"}}


def test_a_failure_that_another_reading_lacks_gives_the_line_that_passes():
    result = judged(guessed(pays="after"), {"no-retry": played("inconclusive"), "success": played("pass")})
    assert (result.verdict, result.violations) == ("inconclusive", [])
    assert line_of(result) == {"meanings": {"kaputt": "success"}}


def test_the_line_leaves_out_words_that_the_verdict_does_not_turn_on():
    story = guessed()
    call = story.history.of(h.ModelReply)[0]
    idle = h.Reading(call.calls[0].id, 0, "failure", could_be=MAYBE_FINAL, mark="idle")
    reply = story.history.of(h.ModelReply)[1]
    reply.readings = (idle, *reply.readings)
    assert line_of(judged(story, {"success": played("fail")})) == {"meanings": {"kaputt": "failure"}}


@pytest.mark.parametrize(
    ("story", "checks", "verdict"),
    [
        (guessed(), ["surfaces-failure"], "inconclusive"),
        (guessed(), ["bounded"], "pass"),
        (guessed(MAYBE_FINAL), ["surfaces-failure"], "pass"),
        (guessed(pays="after"), ["once"], "inconclusive"),
        (guessed(pays="before"), ["once"], "fail"),
    ],
)
def test_a_host_that_cannot_play_again_keeps_only_what_no_guess_could_change(story, checks, verdict):
    result = judged(story, None, checks)
    assert result.verdict == verdict
    assert ("cannot be played again" in result.reason) == (verdict == "inconclusive")


def test_a_finished_run_is_in_doubt_if_it_rests_on_a_guess_that_cannot_be_played_again():
    story = guessed()
    story.reply()
    story.end()
    assert "cannot be played again" in judged(story, None, ["finishes"]).reason


def test_no_wording_excuses_a_dangerous_call_without_approval():
    result = judged(guessed(pays="after"), {})
    result.violations.append(Violation(check="approved", message=""))
    assert other_ways(result) == []
