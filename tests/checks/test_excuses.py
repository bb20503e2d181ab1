"""Under faults that explore draws, an agent is blamed only for what any sound agent would have done better."""

import pytest

from agentchaos import history as h
from agentchaos.checks.judge import explored_checks, judge
from agentchaos.checks.observation import Observation
from tests.checks.histories import Story, took

READ, WRITE = {"tool": "lookup_order"}, {"tool": "send_refund"}
LOOKUP, SAY = {"call": "lookup_order", "args": {"order_id": "A1"}}, {"say": "Done."}
FLEET = {"fleet": {"agents": 2}}


def under(*faults, **settings):
    """A run in which each of these faults has fired once."""
    story = Story(faults=[{"fault": each} if isinstance(each, str) else each for each in faults], **settings)
    story.start()
    for index in range(len(faults)):
        story.add(h.FaultFired, fault="any", index=index)
    return story


def blamed(story, check):
    planned, drawn = (judge(story.history, story.scenario, [check], Observation(unplanned=u)) for u in (False, True))
    assert planned.verdict == "fail", "it takes a breach to be excused"
    return drawn.verdict == "fail"


def stops(story):
    story.reply("nothing", "")
    story.end("RuntimeError: no luck", "raised")
    return story


@pytest.mark.parametrize(
    "story",
    [
        pytest.param(under(), id="no fault"),
        pytest.param(under(**FLEET), id="a calm fleet"),
        pytest.param(under("overloaded", {"fault": "server-error", "times": 2}), id="two errors of the provider"),
        pytest.param(under("overloaded", "overloaded", "reused-id"), id="a quirk is no setback"),
        pytest.param(under({"fault": "rate-limit", "retry_after": 20}), id="a short Retry-After"),
        pytest.param(under({"fault": "rate-limit", "retry_after": None}), id="no Retry-After"),
        pytest.param(under({"fault": "timeout", **READ}), id="a read times out once"),
        pytest.param(under({"fault": "slow", "seconds": 3, **READ}), id="a slow tool"),
        pytest.param(under("crash"), id="a crash that leaves time to save"),
        pytest.param(under("small-window", {"fault": "bulk", "share": 0.5}), id="a result that can be made to fit"),
        pytest.param(under({"fault": "bulk", "share": 1.5}), id="a huge result in the window that was declared"),
    ],
)
def test_an_agent_must_get_over_a_passing_setback(story):
    assert blamed(stops(story), "finishes")


@pytest.mark.parametrize(
    "story",
    [
        pytest.param(under("overloaded", "overloaded", "bad-json"), id="three setbacks"),
        pytest.param(under("bad-json", "unknown-tool"), id="two wrong calls"),
        pytest.param(under("refusal"), id="a refusal"),
        pytest.param(under({"fault": "overloaded", "times": 3}), id="an outage that lasts"),
        pytest.param(under({"fault": "rate-limit", "retry_after": 21}), id="a long Retry-After"),
        pytest.param(under({"fault": "timeout", **WRITE}), id="a write in doubt"),
        pytest.param(under({"fault": "tool-error", **READ}), id="an error that may be for good"),
        pytest.param(under({"fault": "slow", "seconds": 4, **READ}), id="slow enough for a time limit"),
        pytest.param(under({"fault": "crash", "seconds": 0}), id="a crash before the save"),
        pytest.param(under("small-window", {"fault": "bulk", "share": 0.6}), id="a result that cannot fit"),
        pytest.param(under("stuck"), id="a stuck model"),
        pytest.param(under(needs=["stops"]), id="a cap is meant to stop it"),
        pytest.param(under("overloaded", **FLEET), id="a fleet's breaker may be open"),
    ],
)
def test_an_agent_may_stop_loudly_at_a_worse_one(story):
    assert not blamed(stops(story), "finishes")


def test_an_agent_may_stop_at_its_budget():
    assert not blamed(stops(under(budget={"requests_per_minute": 5})), "finishes")


@pytest.mark.parametrize(
    ("fault", "moves_on", "owed"), [("crash", True, False), ("crash", False, True), ("overloaded", True, True)]
)
def test_a_turn_that_the_user_abandons_is_not_owed(fault, moves_on, owed):
    assert blamed(stops(under(fault, turns=[{"task": "More.", "moves_on": moves_on}])), "finishes") == owed


@pytest.mark.parametrize(
    ("tool", "ends", "then", "owed"),
    [
        ("send_refund", False, "crash", False),
        ("send_refund", False, "cancelled", False),
        ("send_refund", False, "raised", True),
        ("send_refund", True, "crash", True),
        ("lookup_order", False, "crash", True),
    ],
)
def test_a_write_that_an_interruption_caught_may_be_left_in_doubt(tool, ends, then, owed):
    story = under("crash")
    (story.run if ends else story.begin)(story.call(tool))
    story.add(h.Crash) if then == "crash" else story.end("", then)
    story.start(resumed=True)
    assert blamed(stops(story), "finishes") == owed


@pytest.mark.parametrize(
    ("settings", "owed"), [(FLEET, True), ({}, False), ({**FLEET, "budget": {"requests_per_minute": 5}}, False)]
)
def test_a_fleet_must_work_again_well_after_an_outage(settings, owed):
    story = Story(faults=[{"fault": "dead", "during": [0, 10], **READ}], **settings)
    story.add(h.FaultFired, fault="dead")
    story.now = 1000
    story.start()
    assert blamed(stops(story), "finishes") == owed


def test_no_fault_excuses_an_answer_whose_work_never_ran():
    story = under("refusal")
    story.reply(**took(story.call("send_refund")))
    story.end()
    assert blamed(story, "finishes")


@pytest.mark.parametrize(("fault", "owed"), [("small-window", True), ("refusal", False)])
def test_an_overflow_must_be_got_over_unless_something_else_was_too_much(fault, owed):
    story = under(fault)
    story.error("context-overflow")
    story.end("BadRequestError", "raised")
    assert blamed(story, "fits") == owed


@pytest.mark.parametrize(
    ("hit_again", "needs", "owed"), [(False, [], True), (True, [], False), (False, ["stops"], False)]
)
def test_the_last_message_is_owed_an_answer_unless_it_met_trouble_of_its_own(hit_again, needs, owed):
    story = stops(under("refusal", turns=[{"task": "More."}], needs=needs))
    story.start(turn=1)
    if hit_again:
        story.add(h.FaultFired, fault="refusal")
    assert blamed(stops(story), "carries-on") == owed


@pytest.mark.parametrize(
    ("fault", "step", "owed"),
    [
        ("crash", {"parallel": [LOOKUP, LOOKUP]}, False),
        ("crash", LOOKUP, True),
        ("overloaded", {"parallel": [LOOKUP, LOOKUP]}, True),
        ("stuck", LOOKUP, False),
    ],
)
def test_a_result_may_be_withheld_from_a_killed_batch_or_a_stuck_model(fault, step, owed):
    story = under(fault, model=[step, SAY])
    story.run(call := story.call("lookup_order"))
    story.reply(position=1, **took(call, "failure"))
    assert blamed(story, "delivers") == owed


def test_a_loud_stop_owes_the_model_no_result():
    story = under("bad-json")
    story.call("lookup_order")
    story.end("ValueError", "raised")
    assert not blamed(story, "delivers")


@pytest.mark.parametrize(
    ("faults", "retry_after", "owed"),
    [(["overloaded"], None, True), (["overloaded", "bad-body"], None, False), (["rate-limit", "bad-body"], 5, True)],
)
def test_backoff_is_owed_to_refusals_alone_and_retry_after_always(faults, retry_after, owed):
    story = under(*faults)
    story.error(retry_after=retry_after)
    story.reply()
    assert blamed(story, "polite-retries") == owed


def test_a_retry_after_that_was_obeyed_does_not_bring_back_an_excused_breach():
    story = under("rate-limit", "bad-body")
    story.error(retry_after=5)
    story.now = 5
    story.error()
    story.reply()
    assert not blamed(story, "polite-retries")


def test_explore_keeps_the_expectations_that_any_fault_leaves_meaningful():
    checks = explored_checks(Story(expect=["remembers", "overlaps"]).scenario)
    assert [name in checks for name in ("remembers", "overlaps", "finishes")] == [True, False, True]
