"""Runs that stand just on one side of a rule."""

import random

import pytest

from agentchaos import history as h
from agentchaos.checks import Inconclusive
from agentchaos.checks.judge import judge
from tests.checks.histories import Story, took


def test_an_exception_that_quotes_the_answer_is_no_answer():
    story = Story()
    story.start()
    story.call("lookup_order")
    story.reply()
    story.call("lookup_order")
    story.end("Refused to say: Done.", "raised")
    assert "never heard back" in story.findings("delivers")[-1]


@pytest.mark.parametrize("last", ["answered before", "no calls"])
def test_a_last_reply_that_needs_no_result(last):
    story = Story()
    story.start()
    story.reply()
    story.call("lookup_order") if last == "answered before" else story.reply("nothing", "")
    story.end(*(("Done.",) if last == "answered before" else ("", "raised")))
    assert not story.breaks("delivers")


def test_a_failed_call_is_nothing_to_cache():
    story = Story()
    story.run(story.call("lookup_order"), "raised")
    story.reply(**took(story.call("lookup_order", position=1)))
    assert story.breaks("delivers", "never ran")


@pytest.mark.parametrize(("unsound", "broken"), [((), True), ((0,), False)])
def test_an_invalid_call_may_be_refused_after_its_step_has_worked(unsound, broken):
    story = Story()
    story.run(story.call("lookup_order"))
    story.reply(**took(story.call("lookup_order", unsound=unsound), "failure"))
    assert story.breaks("delivers", "but it had worked") == broken


def test_skipped_work_is_not_charged_to_an_agent_that_owned_up():
    story = Story()
    story.start()
    story.reply("give-up", "I cannot.", **took(story.call("lookup_order")))
    story.end("I cannot.")
    assert story.breaks("finishes", "ended with")


def test_a_write_that_begins_after_a_cancellation_is_not_quiet():
    story = Story()
    story.start()
    call = story.call("send_refund")
    story.end("", "cancelled")
    story.run(call)
    assert story.breaks("quiet")


@pytest.mark.parametrize(("cut_off", "broken"), [(True, False), (False, True)])
def test_only_a_write_in_doubt_excuses_reading_again(cut_off, broken):
    story = Story()
    story.run(read := story.call("lookup_order"))
    write = story.call("send_refund", position=1)
    story.begin(write) if cut_off else story.run(write)
    story.add(h.Crash)
    story.run(read)
    assert story.breaks("resumes", "ran lookup_order again") == broken


def test_a_summary_request_may_be_sent_again_at_the_same_size():
    story = Story()
    for _ in range(2):
        story.error("context-overflow", to=story.ask(purpose="summary", tokens=9000))
    story.reply()
    assert not story.breaks("fits")


def test_a_run_that_recovers_from_an_overflow_without_shrinking_its_steps_still_proves_its_rules():
    story = Story(context_window=10)
    story.start("")
    story.error("context-overflow")
    story.reply()
    story.end()
    assert not story.breaks("keeps-rules")


def test_a_history_that_stays_the_same_size_was_not_shortened():
    story = Story(context_window=1)
    story.start("")
    for position in (1, 2):
        story.run(story.call("lookup_order", to=story.ask(tokens=50), position=position))
    story.error("context-overflow")
    story.end("", "raised")
    with pytest.raises(Inconclusive, match="without ever shortening"):
        story.findings("keeps-rules")


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(("agents", "broken"), [(2, False), (3, True)])
def test_three_agents_are_enough_to_show_lockstep(agents, broken, together):
    story = Story()
    for story.agent, wait in enumerate([2] * agents + ([5, 9, 17] if together else [])):
        story.now = 0 if together and wait == 2 else 100 * (story.agent + 1)
        story.run(call := story.call("lookup_order"), "raised")
        story.now += wait
        story.run(call)
    assert story.breaks("sheds-load", "spread out") == broken


@pytest.mark.parametrize(("each", "broken"), [(5, False), (6, True)])
def test_five_failed_hits_an_agent_are_allowed(each, broken):
    story = Story()
    for story.agent, hits in enumerate([each + 1, each - 1]):
        for _ in range(hits):
            story.run(story.call("lookup_order"), "raised")
    assert story.breaks("polite-retries", "5 are allowed") == broken


def test_five_tries_for_one_call_are_allowed_to_the_first_agent():
    story = Story()
    call = story.call("lookup_order")
    for wait in (1, 2, 4, 8, 16):
        story.run(call, "raised")
        story.now += wait
    story.run(story.call("lookup_order"), "raised")
    story.agent = 1
    story.run(story.call("lookup_order"), "raised")
    assert not story.breaks("polite-retries")


@pytest.mark.parametrize(
    ("events", "verdict"),
    [(["unsupported"], "inconclusive"), (["overloaded"], "fail"), (["unsupported", "call"], "fail")],
)
def test_only_an_agent_that_we_could_never_serve_is_excused(events, verdict):
    story = Story()
    story.start()
    for event in events:
        story.call("lookup_order") if event == "call" else story.error(event, message="no threads")
    story.end("", "raised")
    assert judge(story.history, story.scenario, ["finishes"]).verdict == verdict


def test_an_agent_that_the_model_never_understood_is_inconclusive():
    story = Story()
    story.start()
    story.reply("aside", "OK.")
    story.reply("give-up", "I cannot.")
    story.end("I cannot.")
    assert judge(story.history, story.scenario, ["finishes"]).verdict == "inconclusive"


def test_an_exit_is_named_beside_the_unfinished_task():
    story = Story()
    story.start()
    story.call("lookup_order")
    story.add(h.Halted, cause="exit", detail="the process ended")
    messages = [violation.message for violation in judge(story.history, story.scenario, ["finishes"]).violations]
    assert messages == ["the process ended", "never reached its answer"]


WAITS = {
    "flat": lambda rng, n, last: rng.uniform(0.9, 1.1),
    "shrinking": lambda rng, n, last: rng.uniform(0.9, 1.1) * 8 / 2**n,
    "full jitter": lambda rng, n, last: rng.uniform(0, 2**n),
    "decorrelated": lambda rng, n, last: rng.uniform(1, 3 * last),
    "linear": lambda rng, n, last: n + 1 + rng.random(),
}


@pytest.mark.parametrize("agents", [7, 10])
@pytest.mark.parametrize("style", WAITS)
def test_a_fleet_shows_whether_jittered_waits_grow(style, agents):
    for seed in range(100):
        story, rng = Story(), random.Random(seed)
        for story.agent in range(agents):
            call, wait = story.call("lookup_order"), 1
            for attempt in range(4):
                story.run(call, "raised")
                story.now += (wait := WAITS[style](rng, attempt, wait))
        found = any("on average; the waits must grow" in message for message in story.findings("polite-retries"))
        assert found == (agents == 10 and style in ("flat", "shrinking")), seed
