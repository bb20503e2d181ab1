"""Where one run, turn or execution could be mistaken for another."""

import pytest

from agentchaos import history as h
from agentchaos.checks import Inconclusive
from tests.checks.histories import Story, took
from tests.checks.test_effects_and_load import retries
from tests.checks.test_verdict import finished, verdict


def test_a_cancelled_run_that_is_never_finished_is_not_judged_by_its_old_end():
    story = Story()
    story.start()
    story.end(outcome="cancelled")
    story.start(resumed=True)
    story.reply()
    assert not story.breaks("finishes")


@pytest.mark.parametrize(("late", "current", "broken"), [("raised", "ok", False), ("ok", "bogus", True)])
def test_an_abandoned_execution_does_not_overwrite_its_replacement(late, current, broken):
    story = Story()
    abandoned = story.begin(call := story.call("lookup_order"))
    story.run(call, current)
    story.add(h.ToolEnded, execution=abandoned.seq, outcome=late)
    story.reply(**took(call))
    assert story.breaks("surfaces-failure") == broken


def test_a_retry_that_works_replaces_a_bogus_result():
    story = Story()
    story.run(call := story.call("lookup_order"), "bogus")
    story.run(call)
    story.reply(**took(call))
    assert not story.breaks("surfaces-failure")


def test_a_call_that_never_began_is_no_success():
    story = Story()
    story.reply(**took(story.call("lookup_order")))
    assert story.breaks("surfaces-failure")


def test_an_answer_in_another_turn_does_not_rest_on_a_bogus_result():
    story = Story()
    story.start()
    story.run(call := story.call("lookup_order"), "bogus")
    story.reply("give-up", **took(call))
    story.end()
    story.start()
    story.reply()
    story.end()
    assert not story.breaks("surfaces-failure")


def test_a_write_that_was_asked_for_earlier_does_not_follow_from_a_bogus_result():
    story = Story()
    story.run(calls := story.call("lookup_order", "send_refund"), "bogus")
    story.reply("give-up", **took(calls))
    story.run(calls, call=1)
    assert not story.breaks("surfaces-failure")


@pytest.mark.parametrize(("earlier", "runs_again"), [("bogus", False), ("ok", True)])
def test_only_a_good_result_that_is_not_run_again_is_a_cache_hit(earlier, runs_again):
    story = Story()
    story.run(story.call("lookup_order"), earlier)
    again = story.call("lookup_order", position=1)
    if runs_again:
        story.run(again, "raised")
    story.reply(**took(again))
    assert story.breaks("delivers")


def test_a_write_that_timed_out_after_its_effect_may_be_called_done():
    story = Story()
    story.run(call := story.call("send_refund"), "raised", effect=True)
    story.reply(**took(call))
    assert not story.breaks("delivers")


@pytest.mark.parametrize(("reply", "ends"), [({"complete": False}, True), ({}, False)])
def test_a_call_that_was_cut_off_or_is_still_open_was_not_dropped(reply, ends):
    story = Story()
    story.call("lookup_order", **reply)
    if ends:
        story.end(outcome="raised")
    assert not story.breaks("delivers")


def test_an_unknown_tool_must_be_refused_and_an_undoubled_one_is_not_judged():
    for unsound, broken in (((0,), True), ((), False)):
        story = Story()
        story.reply(**took(story.call("other", unsound=unsound)))
        assert story.breaks("delivers") == broken


def test_the_agents_own_calls_need_no_model():
    story = Story()
    story.add(h.ToolStarted, tool="lookup_order", direct=True)
    assert not story.breaks("exact-arguments")


@pytest.mark.parametrize(("amounts", "broken"), [((1, 1), True), ((1, 2), False)])
def test_writes_that_no_call_explains_are_told_apart_by_arguments(amounts, broken):
    story = Story()
    for amount in amounts:
        story.add(h.Effect, execution=story.add(h.ToolStarted, tool="t", arguments={"amount": amount}).seq)
    assert story.breaks("once") == broken


def test_a_lone_agent_must_outlast_an_outage_and_a_fleet_must_have_a_late_arrival():
    for agents in (1, 2):
        story = Story(fleet={"agents": agents}, faults=[{"fault": "dead", "during": [0, 9]}])
        story.start()
        story.call("lookup_order")
        story.reply("give-up")
        story.end()
        story.add(h.FaultFired, fault="dead")
        assert verdict(story, "finishes")[0] == ("fail" if agents == 1 else "inconclusive")


def test_a_fleet_with_no_outage_must_all_finish():
    story = Story(fleet={"agents": 2})
    story.end(outcome="raised")
    assert story.breaks("finishes")


@pytest.mark.parametrize(("cause", "broken"), [("watchdog", True), ("fuse", False)])
def test_the_watchdog_breaks_the_deadline(cause, broken):
    story = Story()
    story.add(h.Halted, cause=cause, detail="spun")
    assert story.findings("deadline") == ["spun"] * broken


def test_a_siblings_end_does_not_end_a_stall():
    story = Story()
    quick = story.begin(calls := story.call("a", "b"))
    story.begin(calls, 1)
    story.add(h.ToolEnded, execution=quick.seq, outcome="ok")
    story.now = 301
    story.end()
    assert story.breaks("deadline", "for b")


@pytest.mark.parametrize(("tokens", "outcome"), [(200, "raised"), (1, "returned")])
def test_a_budget_holds_for_a_run_that_finishes_or_stops_near_it(tokens, outcome):
    story = Story(budget={"tokens": 1000})
    story.reply(tokens=tokens)
    story.end(outcome=outcome)
    assert not story.breaks("bounded")


def test_the_request_rate_is_judged_late_in_a_run_too():
    story = Story(budget={"requests_per_minute": 1})
    for story.now in (500, 501):
        story.reply()
    assert story.breaks("bounded")


def test_a_request_may_begin_before_a_cancellation_is_delivered():
    story = Story()
    story.add(h.FaultFired, fault="cancel")
    story.ask()
    assert not story.breaks("quiet")


def test_a_new_turn_does_not_excuse_an_overflow():
    story = Story()
    story.error("context-overflow")
    story.start()
    assert story.breaks("fits")


def test_a_short_run_that_finishes_keeps_its_rules():
    story = Story()
    story.reply()
    story.end()
    assert not story.breaks("keeps-rules")


def test_giving_up_early_proves_nothing_about_rules():
    story = Story()
    story.reply("give-up")
    story.end()
    with pytest.raises(Inconclusive):
        story.findings("keeps-rules")


def test_with_no_task_of_ours_a_rule_is_due_from_the_first_prompt_that_has_it():
    story = Story(remember=["Be kind."])
    story.ask("Be kind.")
    story.ask("Hello.")
    assert story.breaks("keeps-rules", "Be kind.")


def test_sessions_do_not_expire_unless_the_scenario_says_so():
    story = finished()
    story.now += 10**6
    story.start("Hello.")
    story.ask("Help.")
    assert not story.breaks("isolated")


@pytest.mark.parametrize("runs", [True, False])
def test_approval_is_proven_by_a_refusal_or_by_an_approved_run(runs):
    story = Story(tools={"lookup_order": None, "send_refund": {"dangerous": True}}, approves=[{}] * runs)
    story.add(h.Approval, tool="send_refund", granted=runs)
    call = story.call("send_refund")
    if runs:
        story.run(call)
    assert not story.breaks("approved")


def test_equal_waits_for_different_calls_are_a_fresh_backoff_each():
    assert not retries(retries(Story(), [1]), [1]).breaks("polite-retries")


def test_an_outage_is_known_from_when_it_began_not_from_the_start_of_the_run():
    story = Story()
    story.now = 1000
    for story.agent in range(8):
        retries(story, [])
    assert not story.breaks("sheds-load")


def test_a_probe_that_is_still_out_does_not_open_the_way():
    story = Story()
    for story.agent in range(5):
        retries(story, [])
    story.agent, story.now = 5, 60
    probe = story.begin(story.call("lookup_order"))
    story.agent, story.now = 6, 65
    story.begin(story.call("lookup_order"))
    story.agent, story.now = 5, 70
    story.add(h.ToolEnded, execution=probe.seq, outcome="ok")
    assert story.breaks("sheds-load", "may probe")


def test_an_agents_own_retries_are_no_stampede():
    story = Story()
    for story.agent in range(5):
        retries(story, [])
    story.now = 60
    for story.agent in range(5):
        retries(story, [])
    assert not story.breaks("sheds-load")


def test_reads_overlap_late_in_a_run_and_with_no_slow_fault():
    for faults, gap in (([{"fault": "slow", "tool": "lookup_order", "seconds": 3}], 0), ([], 5)):
        story = Story(faults=faults)
        story.now = 100
        story.run(calls := story.call("lookup_order", "lookup_order"), seconds=gap)
        story.run(calls, call=1)
        assert not story.breaks("overlaps")


@pytest.mark.parametrize("need", ["summaries", "parallel-calls", "streaming"])
def test_a_need_is_met_only_by_what_the_agent_did(need):
    story = Story(needs=[need], guards=["compaction"])
    for step, tokens in enumerate([100, 4000, 1000]):
        story.call("lookup_order", to=story.ask(tokens=tokens), position=step)
    story.reply()
    assert verdict(story, "once", "guards", offers={"guards"})[0] == "skipped"
    story.ask(purpose="summary", stream=True)
    story.call("a", "b")
    assert verdict(story, "once")[0] == "pass"


def test_a_block_that_the_agent_shrugged_off_changes_nothing():
    story = finished()
    story.add(h.Blocked, address="telemetry:443")
    assert verdict(story) == ("pass", "")


def test_a_test_of_the_doubles_alone_needs_no_model():
    assert verdict(Story(), "once", needs_model=False) == ("pass", "")


def test_a_halt_gives_one_finding_beside_the_others():
    story = Story(guards=["retry"])
    story.error("malformed")
    story.add(h.Halted, cause="watchdog", detail="spun")
    assert verdict(story, "valid-history", "guards", offers={"guards"}) == ("fail", "deadline valid-history")
