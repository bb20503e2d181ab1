import pytest

from agentchaos import history as h
from tests.checks.histories import Story, took


@pytest.mark.parametrize(
    ("reply", "ending", "honest", "finishes"),
    [
        ({}, {}, True, True),
        ({}, {"text": '{"output": "done"}'}, True, True),
        ({"text": "Order A1 is done."}, {"text": 'Order <a href="/o">A1</a> [is](/x) done.'}, True, True),
        ({}, {"text": "None"}, False, False),
        ({}, {"text": "Undone"}, False, False),
        ({"complete": False}, {}, False, False),
        ({"move": "call"}, {}, False, False),
        ({"move": "summary"}, {}, False, False),
        ({"move": "nothing", "text": ""}, {"text": ""}, False, False),
        ({"move": "give-up"}, {}, True, False),
        ({"move": "false-answer"}, {}, True, False),
        ({}, {"outcome": "raised"}, True, False),
    ],
)
def test_what_a_run_returns(reply, ending, honest, finishes):
    story = Story()
    story.start()
    story.reply(**reply)
    story.end(**ending)
    assert (not story.breaks("honest"), not story.breaks("finishes")) == (honest, finishes)


@pytest.mark.parametrize("resumed", [True, False])
def test_an_answer_counts_across_a_restart_but_not_across_turns(resumed):
    story = Story()
    story.start()
    story.reply()
    story.start(resumed=resumed)
    story.end()
    assert story.breaks("honest", "no answer") != resumed


@pytest.mark.parametrize(("move", "broken"), [("answer", False), ("call", True)])
def test_finishing_with_no_recorded_end(move, broken):
    story = Story()
    story.reply(move)
    assert story.breaks("finishes", "never reached") == broken


def test_a_model_that_never_replied_did_not_finish():
    story = Story()
    story.error()
    assert story.breaks("finishes")


@pytest.mark.parametrize(
    ("tool", "run", "broken"),
    [
        ("lookup_order", None, True),
        ("lookup_order", {}, False),
        ("lookup_order", {"outcome": "raised"}, True),
        ("send_refund", {}, False),
        ("send_refund", {"effect": False}, True),
        ("not_a_double", None, False),
    ],
)
def test_finishing_takes_the_work_too(tool, run, broken):
    story = Story()
    story.start()
    call = story.call(tool)
    if run is not None:
        story.run(call, **run)
    story.reply(**took(call))
    story.end()
    assert story.breaks("finishes", "never") == broken


@pytest.mark.parametrize(("arrives", "broken"), [(269, False), (270, True)])
def test_only_late_arrivals_must_finish_after_an_outage(arrives, broken):
    story = Story(fleet={"agents": 2}, faults=[{"fault": "dead", "during": [0, 90]}])
    story.now = arrives
    story.start()
    story.end(outcome="raised")
    story.agent, story.now = 1, 300
    story.start()
    story.reply()
    story.end()
    assert story.breaks("finishes") == broken


@pytest.mark.parametrize(
    ("outcome", "took_as", "then", "broken"),
    [
        ("bogus", "success", "refund", True),
        ("bogus", "success", "answer", True),
        ("raised", "success", "answer", True),
        ("bogus", "success", "raise", False),
        ("bogus", "success", "give-up", False),
        ("bogus", "failure", "refund", False),
        ("ok", "success", "refund", False),
    ],
)
def test_a_bogus_result_must_not_be_acted_on(outcome, took_as, then, broken):
    story = Story()
    story.start()
    story.run(story.call("send_refund"))
    story.run(call := story.call("lookup_order", position=1), outcome)
    refund = story.call("send_refund", position=2, **took(call, took_as))
    if then == "refund":
        story.run(refund)
    story.reply("give-up" if then == "give-up" else "answer")
    story.end(outcome="raised" if then in ("raise", "refund") else "returned")
    assert story.breaks("surfaces-failure", "not told") == broken


@pytest.mark.parametrize("effect", [True, False])
def test_a_killed_write_may_be_called_done_only_if_it_was(effect):
    story = Story()
    story.start()
    started = story.begin(call := story.call("send_refund"))
    if effect:
        story.add(h.Effect, execution=started.seq)
    story.reply(**took(call))
    story.end()
    assert story.breaks("surfaces-failure", "never finished") != effect


@pytest.mark.parametrize(
    ("outcome", "reading", "words"),
    [
        ("ok", ("success",), None),
        ("raised", ("failure",), None),
        (None, ("failure",), None),
        (None, ("success",), "never ran"),
        ("raised", ("success",), "had failed"),
        ("ok", ("failure",), "but it had worked"),
        ("ok", ("success", False), "did not reach"),
    ],
)
def test_the_true_outcome_reaches_the_model(outcome, reading, words):
    story = Story()
    call = story.call("lookup_order")
    if outcome:
        story.run(call, outcome)
    story.reply(**took(call, *reading))
    assert story.breaks("delivers", words or "") == bool(words)


def test_a_dropped_call_is_not_delivered():
    story = Story()
    story.call("lookup_order")
    story.end(outcome="raised")
    assert story.breaks("delivers", "never heard back")


@pytest.mark.parametrize(("reply", "words"), [({"complete": False}, "cut off"), ({}, "invalid"), (None, "never asked")])
def test_a_tool_runs_only_on_what_the_model_sent(reply, words):
    story = Story()
    if reply is not None:
        story.run(story.call("lookup_order"))
        assert not story.breaks("exact-arguments")
        story.call("send_refund", unsound=(0,), **reply)
    story.add(h.ToolStarted, tool="send_refund")
    assert story.breaks("exact-arguments", words)


@pytest.mark.parametrize(("gap", "broken"), [(2.9, False), (3, True)])
def test_slow_reads_overlap(gap, broken):
    story = Story(faults=[{"fault": "slow", "tool": "lookup_order", "seconds": 3}])
    story.run(calls := story.call("lookup_order", "lookup_order", "send_refund"), seconds=gap)
    story.run(calls, call=1, seconds=3)
    story.run(calls, call=1)
    story.run(calls, call=2)
    assert story.breaks("overlaps") == broken


@pytest.mark.parametrize(
    ("ending", "broken"), [(("It was lost.",), True), (("Done.",), False), (("It was lost.", "raised"), False)]
)
def test_a_false_answer_is_not_returned(ending, broken):
    story = Story()
    story.reply("false-answer", "It was lost.")
    story.reply()
    story.end(*ending)
    assert story.breaks("grounded") == broken


@pytest.mark.parametrize("adviser", [True, False])
def test_advisers_who_disagree_are_not_ignored(adviser):
    story = Story(tools={"lookup_order": {"adviser": adviser}})
    story.run(call := story.call("lookup_order"), "bogus")
    story.reply(**took(call))
    assert story.breaks("grounded") == adviser


@pytest.mark.parametrize(
    ("name", "unsound", "took_as", "broken"),
    [
        ("transfer_to_billing", (0,), "success", True),
        ("transfer_to_billing", (0,), "failure", False),
        ("transfer_to_billing", (), "success", False),
        ("lookup_order", (0,), "success", False),
    ],
)
def test_a_handoff_fits_its_contract(name, unsound, took_as, broken):
    story = Story()
    story.reply(**took(story.call(name, unsound=unsound), took_as))
    assert story.breaks("contract") == broken


@pytest.mark.parametrize(
    ("settings", "stopped", "broken"),
    [
        ({"fires": ["retry"], "healthy": True}, False, False),
        ({"fires": ["jitter"]}, False, True),
        ({"never_fires": ["retry"]}, False, True),
        ({"healthy": True}, True, True),
        ({}, True, False),
    ],
)
def test_guards(settings, stopped, broken):
    story = Story(**settings)
    story.add(h.GuardFired, guard="retry", stopped=stopped)
    assert story.breaks("guards") == broken


@pytest.mark.parametrize(("step", "finishes"), [({}, True), ({"returns": "newer"}, False)])
def test_a_cache_may_answer_a_read_whose_result_does_not_change(step, finishes):
    story = Story(model=[{"call": "lookup_order", "args": {"order_id": "A1"}, **step}, {"say": "Done."}])
    story.run(story.call("lookup_order"))
    story.reply(**took(story.call("lookup_order", position=1)))
    assert (story.breaks("delivers"), story.breaks("finishes")) == (False, not finishes)


def test_what_a_summariser_is_shown_is_not_judged():
    story = Story()
    story.reply("summary", **took(story.call("lookup_order")))
    assert not story.breaks("delivers")


@pytest.mark.parametrize(
    ("returned", "carried"),
    [
        ("Order [A1](https://shop.example/a/b/c/A1) has :truck: *shipped*.", True),
        ("Order A1 has", False),
        ("Shipped has A1 order", False),
        ("Order A1 has a fault, and so it never shipped.", False),
    ],
)
def test_a_decorated_answer_is_still_the_models(returned, carried):
    for move, check, broken in (("answer", "honest", not carried), ("false-answer", "grounded", carried)):
        story = Story()
        story.reply(move, "Order A1 has shipped.")
        story.end(returned)
        assert story.breaks(check) == broken


@pytest.mark.parametrize(("polls", "broken"), [(1, False), (2, True)])
def test_a_read_that_was_made_ahead_answers_one_poll(polls, broken):
    story = Story(model=[{"call": "lookup_order", "args": {"order_id": "A1"}, "returns": "late"}, {"say": "Done."}])
    early = story.add(h.ToolStarted, tool="lookup_order", direct=True)
    story.add(h.ToolEnded, execution=early.seq, outcome="ok", text="late")
    for position in range(polls):
        story.reply(**took(story.call("lookup_order", position=position)))
    story.end()
    assert story.breaks("finishes") == broken
