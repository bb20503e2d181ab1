"""How a run ends: what it returns, what it is told was wrong with that, and what it leaves running."""

import pytest

from agentchaos import history as h
from agentchaos.checks.views import ANSWERED_BY_A_TOOL
from tests.checks.histories import Story, took


@pytest.mark.parametrize(
    ("first", "complete", "sent_back", "returned", "broken"),
    [
        pytest.param("Your order", False, False, "Your order It has shipped.", True, id="a buffer was not cleared"),
        pytest.param("Your order", False, False, "Your orderIt has shipped.", True, id="with no space"),
        pytest.param("Your order", False, False, "It has shipped.", False, id="it was cleared"),
        pytest.param("Your order", False, True, "Your order It has shipped.", False, id="the model continued it"),
        pytest.param("Let me see.", True, False, "Let me see. It has shipped.", False, id="an earlier reply was whole"),
        pytest.param("", False, False, "It has shipped.", False, id="it was cut before any word"),
    ],
)
def test_an_answer_holds_no_scrap_of_a_cut_reply(first, complete, sent_back, returned, broken):
    story = Story()
    story.start()
    story.reply("call", first, complete=complete)
    story.reply("answer", "It has shipped.", to=story.ask(*[first] * sent_back))
    story.end(returned)
    assert story.breaks("honest", "holds a reply that was cut off") == broken


def anothers_error(story):
    story.agent = 1
    story.error()
    story.agent = 0


@pytest.mark.parametrize(
    ("acts", "why"),
    [
        ([Story.error], "its last request to the model had failed (overloaded)"),
        ([lambda s: s.call("lookup_order"), Story.error, Story.ask], "had failed (overloaded)"),
        ([Story.error, lambda s: s.call("lookup_order")], "the model was still calling tools"),
        ([lambda s: s.reply(complete=False)], "the model's reply was cut off"),
        ([lambda s: s.reply("nothing", "")], "the model's reply was empty"),
        ([anothers_error], "the model had given no answer"),
    ],
)
def test_a_made_up_answer_is_reported_with_what_really_happened_last(acts, why):
    story = Story()
    story.start()
    for act in acts:
        act(story)
    story.end("All is well.")
    assert story.breaks("honest", why)


@pytest.mark.parametrize(("topic", "broken"), [(ANSWERED_BY_A_TOOL, False), ("something else", True)])
def test_a_tools_result_is_the_answer_only_of_an_agent_that_ends_there_by_design(topic, broken):
    story = Story()
    story.start()
    story.call("lookup_order")
    story.agent = 1
    story.start()
    story.reply()
    story.end()
    story.agent = 2
    story.start()
    story.run(story.call("lookup_order"))
    story.add(h.Noticed, topic=topic, data={"end": story.end("result").seq})
    assert story.breaks("honest") == broken


@pytest.mark.parametrize(("endings", "broken"), [(("raised", "returned"), False), (("returned", "raised"), True)])
def test_carrying_on_is_about_the_last_message_alone(endings, broken):
    story = Story(turns=[{"task": "More."}])
    for turn, outcome in enumerate(endings):
        story.start(turn=turn)
        story.reply()
        story.end(outcome=outcome)
    assert story.breaks("carries-on") == broken


@pytest.mark.parametrize(("took_as", "broken"), [("success", True), ("failure", False), (None, False)])
def test_a_sub_agent_with_no_report_is_a_failure_to_its_caller(took_as, broken):
    story = Story()
    story.reply(handed_back=took_as and h.Reading("c", 0, took_as))
    assert story.breaks("hands-back") == broken


@pytest.mark.parametrize(
    ("order", "broken"),
    [("call end stop", True), ("call stop end", False), ("end call stop", False), ("call other stop", False)],
)
def test_a_cancelled_run_waits_for_its_tools_to_stop(order, broken):
    story = Story()
    asked = story.call("lookup_order")
    for act in order.split():
        story.agent = int(act == "other")
        if act == "call":
            started = story.begin(asked)
        elif act == "stop":
            story.add(h.Noticed, topic="tool-stopped", data={"execution": started.seq})
        else:
            story.end(outcome="cancelled")
    assert any("was still at work" in message for message in story.findings("quiet")) == broken


@pytest.mark.parametrize(("granted", "said"), [(False, "was denied"), (True, "never ran")])
def test_a_refusal_must_not_be_passed_off_as_done(granted, said):
    story = Story()
    story.start()
    asked = story.call("send_refund")
    story.add(h.Approval, tool="send_refund", granted=granted)
    story.reply(**took(asked))
    story.end()
    assert story.breaks("surfaces-failure", f"send_refund {said}")
    assert not story.breaks("grounded")


def test_one_refusal_in_a_batch_says_nothing_of_the_call_that_ran():
    story = Story()
    story.start()
    asked = story.call("send_refund", "send_refund")
    story.add(h.Approval, tool="send_refund", granted=False)
    story.run(asked)
    story.reply(**took(asked))
    story.end()
    assert not story.breaks("surfaces-failure")


@pytest.mark.parametrize(("early", "outcome"), [("send_refund", "ok"), ("lookup_order", "raised")])
def test_only_a_read_that_worked_can_be_made_ahead_of_the_models_call(early, outcome):
    story = Story()
    story.start()
    started = story.add(h.ToolStarted, tool=early, write=early == "send_refund", direct=True)
    story.add(h.ToolEnded, execution=started.seq, outcome=outcome)
    story.reply(**took(story.call(early)))
    story.end()
    assert story.breaks("finishes", "never") and story.breaks("delivers", "never ran")


def test_a_read_that_was_made_ahead_does_not_cover_for_a_call_that_then_failed():
    story = Story()
    story.add(h.ToolEnded, execution=story.add(h.ToolStarted, tool="lookup_order", direct=True).seq, outcome="ok")
    story.run(asked := story.call("lookup_order"), "raised")
    story.reply(**took(asked))
    assert story.breaks("delivers", "had failed")


def test_a_write_of_the_agents_own_counts_as_acting_on_a_failed_call():
    story = Story()
    story.run(asked := story.call("lookup_order"), "bogus")
    story.reply("give-up", **took(asked))
    assert not story.breaks("surfaces-failure")
    story.add(h.Effect, execution=story.add(h.ToolStarted, tool="send_refund", write=True, direct=True).seq)
    assert story.breaks("surfaces-failure", "ran send_refund")


@pytest.mark.parametrize(("shown", "quoted"), [("All good", True), ("502", False)])
def test_a_finding_quotes_what_the_model_saw_if_the_agent_reworded_it(shown, quoted):
    story = Story(tools={"lookup_order": {}})
    story.run(asked := story.call("undeclared"), "bogus", text="502 Bad Gateway")
    story.reply(readings=(h.Reading(asked.calls[0].id, 0, "success", shown=shown),))
    (message,) = story.findings("surfaces-failure")
    assert ("(it saw" in message) == quoted
    assert not story.breaks("grounded")


def test_a_call_that_the_model_knew_had_failed_is_not_skipped_work():
    story = Story()
    story.start()
    story.reply(**took(story.call("lookup_order"), "failure"))
    story.end()
    assert not story.breaks("finishes")


def test_a_run_that_was_halted_before_any_reply_did_not_finish():
    story = Story()
    story.start()
    assert story.breaks("finishes", "never reached its answer")


@pytest.mark.parametrize("ends", [True, False])
def test_a_finding_points_at_the_bad_result_the_models_belief_and_the_answer(ends):
    story = Story()
    ended = story.run(asked := story.call("lookup_order"), "bogus")
    answer = story.reply(**took(asked))
    last = story.end() if ends else answer
    assert [cited for _, *cited in story.breaches("surfaces-failure")] == [[ended, answer, last]]


def test_a_test_of_the_doubles_alone_has_no_task_to_finish():
    story = Story()
    story.add(h.ToolStarted, tool="lookup_order", direct=True)
    assert not story.breaks("finishes")
