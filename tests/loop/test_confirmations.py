"""Calls that only their meaning can tell from a slip: held back aloud, and made once the model confirms them."""

import re
import time
from contextlib import nullcontext
from dataclasses import replace
from urllib.error import HTTPError

import pytest

from agentchaos import guards as g
from tests.loop.test_agent import calls
from tests.loop.test_effects import agent_with, failing, results, write

NO_RECEIPT = HTTPError("http://127.0.0.1/receipts", 404, "Not Found", {}, None)


def saying(text, *names):
    return replace(calls(*names), text=text)


def confirming(tool):
    """A reply that follows the guards' latest advice."""
    return lambda request: saying(re.search(r"\[re(peat|try) .*?\]", request.messages[-1].text)[0], tool)


def apologise() -> None: ...


def paying_then(outcome):
    def refund() -> str:
        refund.sent += 1
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    refund.sent = 0
    return refund


def test_a_confirmed_repeat_runs_and_a_stuck_confirmation_does_not():
    refund = failing()
    stuck = saying("[repeat refund 2]", "refund")
    agent = agent_with([write(refund)], calls("refund"), calls("refund"), confirming("refund"), stuck, "Done.")
    agent.run_sync("Go.")
    assert (refund.sent, ["held back" in text for text in results(agent)]) == (2, [False, True, False, True])


@pytest.mark.parametrize(("mark", "sent"), [("[repeat refund 3]", 3), ("[repeat other 3]", 1), ("[retry refund 2]", 1)])
def test_one_mark_covers_as_many_calls_as_it_counts_of_the_tool_that_it_names(mark, sent):
    refund = failing()
    agent_with([write(refund)], saying(mark, *["refund"] * 4), "Done.").run_sync("Go.")
    assert refund.sent == sent


@pytest.mark.parametrize("mark", ["[repeat refund 2]", "[retry refund 2]"])
def test_no_mark_sends_a_write_whose_reply_was_lost(mark):
    refund = failing(TimeoutError())
    agent = agent_with([write(refund)], calls("refund"), saying(mark, "refund"), "Done.")
    agent.run_sync("Go.")
    assert (refund.sent, "[retry" in "".join(results(agent))) == (1, False)


@pytest.mark.parametrize("writes", [True, None])
@pytest.mark.parametrize("error", [ValueError("no receipt"), FileNotFoundError("logo.png"), NO_RECEIPT])
def test_another_write_does_not_clear_one_that_raised_and_the_model_may(writes, error):
    refund = failing(error)
    tools = [g.Tool.of(each, writes=writes) for each in (refund, apologise)]
    script = [calls("refund"), calls("apologise"), calls("refund"), confirming("refund"), "Done."]
    agent = agent_with(tools, *script)
    agent.run_sync("Go.")
    *_, held, confirmed = results(agent)
    assert ("was not sent" in held, confirmed, refund.sent) == (True, "paid", 2)


@pytest.mark.parametrize("writes", [True, None])
@pytest.mark.parametrize("outcome", [NO_RECEIPT, "Error: no receipt", {"error": "no receipt"}])
def test_an_error_after_the_payment_holds_it_back_in_this_turn_and_later_ones(writes, outcome):
    refund = paying_then(outcome)
    script = [calls("refund"), *[calls("refund"), "Sorry."] * 3, calls("refund")]
    stuck = saying("[retry refund 2]", "refund")
    agent = agent_with([g.Tool.of(refund, writes=writes)], *script, confirming("refund"), stuck, "Sorry.")
    for message in ("Refund.", "Try again.", "And again."):
        agent.run_sync(message, session="s")
    assert refund.sent == 1
    agent.run_sync("Nothing has arrived.", session="s")
    assert refund.sent == 2


def test_a_test_that_failed_last_turn_runs_after_a_fix_once_this_turn_has_heard_of_it():
    refund = paying_then("Error: 1 test broke")
    script = [calls("refund"), "It broke.", calls("refund"), calls("apologise"), calls("refund"), "Done."]
    agent = agent_with([write(refund), write(apologise)], *script)
    for message in ("Test it.", "Fix it."):
        agent.run_sync(message, session="s")
    assert refund.sent == 2


def test_a_refused_key_is_kept_until_the_model_clears_it():
    keys = []

    def refund(idempotency_key: str) -> str:
        keys.append(idempotency_key)
        if idempotency_key == keys[0]:
            raise HTTPError("http://127.0.0.1/refunds", 402, "Declined", {}, None)
        return "paid"

    agent = agent_with([write(refund)], calls("refund"), "Sorry.", calls("refund"), confirming("refund"), "Done.")
    for message in ("Refund.", "I have topped up."):
        agent.run_sync(message, session="s")
    assert ([key == keys[0] for key in keys], results(agent)[-1]) == ([True, True, False], "paid")


def test_time_does_not_clear_a_bare_tool_in_doubt_and_the_model_may_call_it_a_read(monkeypatch):
    refund = failing(TimeoutError())
    agent = agent_with([refund], calls("refund"), "Sorry.", calls("refund"), confirming("refund"), "Done.")
    agent.run_sync("Refund.", session="s")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 3600)
    agent.run_sync("Try again.", session="s")
    _, held, confirmed = results(agent)
    assert ("was not sent" in held, "refund only reads" in held, confirmed) == (True, True, "paid")


@pytest.mark.parametrize(("mark", "steps", "sent"), [("", 8, 5), ("8", 8, 8), ("8", 30, 10), ("999", 30, 24)])
def test_steps_that_look_stuck_go_on_as_far_as_the_model_confirms_and_no_further(mark, steps, sent):
    skip = failing()
    script = [*[calls("refund")] * 4, saying(f"[repeat refund {mark}]", "refund"), *[calls("refund")] * (steps - 5)]
    agent = agent_with([skip], *script, "Done.")
    with pytest.raises(g.Stopped) if sent < steps else nullcontext():
        agent.run_sync("Skip some songs.")
    assert "[repeat refund N]" in agent.model.requests[4].messages[-1].text
    assert skip.sent == sent


def waiting(polls_needed, more):
    """A model that cannot know how long a job takes, and confirms `more` polls each time that it is asked."""
    statuses, nudges = ["running"] * (polls_needed - 1) + ["ready"], []

    def status() -> str:
        return statuses.pop(0)

    def reply(request):
        latest = request.messages[-1]
        if latest.role != "note":
            return calls("status") if statuses else "It is ready."
        nudges.append(latest.text)
        mark = f"[repeat status {polls_needed - len(statuses) + more}]"
        return saying(mark, "status") if "[repeat" in latest.text else "It is still running."

    return agent_with([status], *[reply] * 50).run_sync("Wait for the job."), len(nudges)


@pytest.mark.parametrize(("polls", "more", "nudges"), [(15, 1, 6), (15, 4, 3), (15, 20, 1)])
def test_a_count_that_proves_too_low_is_asked_for_again(polls, more, nudges):
    assert waiting(polls, more) == ("It is ready.", nudges)


@pytest.mark.parametrize("more", [1, 999])
def test_the_last_step_that_can_be_confirmed_ends_in_a_nudge_that_offers_no_more(more):
    assert waiting(40, more)[0] == "It is still running."
