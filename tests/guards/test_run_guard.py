import asyncio
import json
import subprocess
import sys

import pytest
from freezegun import freeze_time

from agentchaos import guards as g

REFUND = g.ToolCall("call_0", "refund", '{"amount": 40}')
ASKED = {"role": "user", "content": "Refund me."}


def test_the_guards_load_nothing_of_the_harness():
    script = """
import pkgutil, sys, agentchaos.guards as guards
for module in pkgutil.walk_packages(guards.__path__, "agentchaos.guards."):
    __import__(module.name)
guards.RunGuard(writes=["refund"]).open()
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "agentchaos.guards.langchain.middleware" in loaded
    assert {name.split(".")[1] for name in loaded if name.startswith("agentchaos.")} == {"guards"}
    assert not {"pytest", "_pytest", "hypothesis", "faker"} & set(loaded)


def test_no_framework_is_loaded_until_its_integration_is():
    script = "import sys, agentchaos.guards; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"langchain_core", "langgraph", "pydantic_ai", "agents", "openai", "sqlalchemy"} & set(loaded)


@pytest.mark.parametrize(("answered", "payments"), [(True, 2), (False, 1)])
def test_the_same_request_pays_again_only_if_the_user_heard_the_answer(answered, payments):
    guard, paid = g.RunGuard(writes=["refund"]), []
    for _ in range(2):  # The application keeps no history.
        run = guard.open("ann")
        (call,) = run.ask_sync([ASKED], lambda request: g.Reply(calls=(REFUND,))).calls
        assert run.call_tool_sync(call, lambda added: paid.append(40) or "paid").value == "paid"
        if answered:
            run.finish_sync()
    assert len(paid) == payments


@pytest.mark.parametrize(
    ("options", "tries"),
    [({}, 1), ({"writes": ["refund"]}, 1), ({"writes": []}, 3), ({"writes": [], "reads": ["lookup"]}, 1)],
)
def test_only_what_is_known_to_read_is_sent_again(options, tries):
    sent = []

    def times_out(added):
        sent.append(added)
        raise TimeoutError

    run = g.RunGuard(**options, breaker=None, tool_retry=g.Retry(first_wait_seconds=0)).open()
    assert run.call_tool_sync(REFUND, times_out).failed
    assert len(sent) == tries


@pytest.mark.parametrize("options", [{"writes": "refund"}, {"writes": [print]}, {"writes": ["a"], "reads": ["a"]}])
def test_tools_that_are_named_wrongly_are_refused(options):
    with pytest.raises((TypeError, ValueError), match="tool"):
        g.RunGuard(**options)


def take_steps(guard, history, steps, shown=lambda history: history):
    """One run, which is abandoned after `steps`. The model never answers, and each reply takes 100 tokens."""
    run = guard.open("ann")
    for _ in range(steps):
        call = g.ToolCall(f"call_{len(history)}", "lookup", json.dumps({"page": len(history)}))
        run.ask_sync(shown(history), lambda request, call=call: g.Reply("", (call,), "complete", 90, 10))
        function = {"name": call.name, "arguments": call.arguments}
        history.append({"role": "assistant", "tool_calls": [{"id": call.id, "function": function}]})
        history.append({"role": "tool", "tool_call_id": call.id, "content": f"order {len(history)}"})


@pytest.mark.parametrize("limit", [{"step_ceiling": g.StepCeiling(8)}, {"budget": g.Budget(tokens=800)}])
@pytest.mark.parametrize("shown", [lambda history: history, lambda history: [history[0], *history[1:][-4:]]])
@pytest.mark.parametrize("steps_a_run", [3, 20])
def test_a_turns_limits_hold_through_restarts_and_a_history_that_is_trimmed(limit, shown, steps_a_run):
    guard, history = g.RunGuard(writes=[], **limit), [ASKED]
    with pytest.raises(g.Stopped, match=r"step-ceiling|budget"):
        for _ in range(20 // steps_a_run):
            take_steps(guard, history, steps_a_run, shown)
    # A restart can lose the count of the one reply before it.
    assert 8 <= len(history) // 2 <= (8 if steps_a_run == 20 else 11)


def test_a_budget_counts_a_reply_whose_tool_was_killed():
    guard, replies = g.RunGuard(writes=[], budget=g.Budget(tokens=800)), []
    with pytest.raises(g.Stopped, match="budget"):
        for _ in range(20):
            replies.append(guard.open("ann").ask_sync([ASKED], lambda _: g.Reply("", (REFUND,), "complete", 90, 10)))
    assert len(replies) == 8


def shown_after_many_steps(said_at):
    """The last request of each of two runs, where `said_at` gives the system messages that come before a step."""
    guard, history, requests = g.RunGuard(writes=[], context_window=4000), [ASKED], []

    def send(request):
        requests.append(request.messages)
        return g.Reply("A summary.") if request.summary else g.Reply(calls=(REFUND,))

    run = guard.open("ann")
    for step in range(30):
        history += [{"role": "system", "content": text} for text in said_at(step)]
        (call,) = run.ask_sync(history, send).calls
        function = {"name": "lookup", "arguments": json.dumps({"page": step})}
        history.append({"role": "assistant", "tool_calls": [{"id": call.id, "function": function}]})
        history.append({"role": "tool", "tool_call_id": call.id, "content": f"Page {step}. " + "word " * 200})
    last = requests[-1]
    guard.open("ann").ask_sync(history, send)
    assert "Page 2." not in str(last) + str(requests[-1])
    return last, requests[-1]


def test_a_system_message_within_the_history_outlives_shortening_and_a_restart():
    rules = {2: ["Quote prices in euros."]}
    for shown in shown_after_many_steps(lambda step: [*rules.get(step, ()), "Be brief."]):
        assert shown.count({"role": "system", "content": "Quote prices in euros."}) == 1


def test_system_messages_that_differ_at_every_step_do_not_fill_the_window():
    for shown in shown_after_many_steps(lambda step: [f"It is step {step}. You must be brief. " + "word " * 150]):
        assert "It is step 29." in str(shown) and "It is step 0." not in str(shown)


def test_a_step_that_only_reads_writes_nothing_to_the_store():
    store = g.Store()
    take_steps(g.RunGuard(store, writes=[]), [ASKED], 10)
    assert [record.revision for record in store.with_prefix("ann", "").values()] == [1]


def hand_over(guard, route, data='{"order": "A1"}'):
    """Each handoff is made by a new run, as in a team whose agents share only the messages. Gives the last outcome."""
    history = [ASKED]
    for number, tool in enumerate(route):
        call = g.ToolCall(f"call_{number}", tool, data)
        function = {"name": tool, "arguments": data}
        history.append({"role": "assistant", "tool_calls": [{"id": call.id, "function": function}]})
        told = guard.open("ann", part=str(number)).call_tool_sync(call, lambda added: "Transferred.", history=history)
        history.append({"role": "tool", "tool_call_id": call.id, "content": told.value})
    return told


def test_tools_that_hand_off_are_held_to_the_limit_and_the_contract():
    workers = [f"to_{name}" for name in "abcde"]
    guard = g.RunGuard(handoffs={"to_boss": {"required": ["order"]}, **dict.fromkeys(workers)})
    assert hand_over(guard, [tool for worker in workers for tool in (worker, "to_boss")]).value == "Transferred."
    assert "'order' is a required property" in hand_over(guard, ["to_boss"], "{}").value
    with pytest.raises(g.Stopped, match="handoff-limit"):
        hand_over(guard, ["to_a", "to_boss"] * 4)


def test_each_step_of_an_agent_that_is_a_tool_restarts_that_tools_timeout():
    guard = g.RunGuard(tool_timeout=g.ToolTimeout(60))

    async def send(request):
        clock.tick(40)
        for _ in range(5):  # A timer that is due needs a few turns of the loop.
            await asyncio.sleep(0)
        return g.Reply("Done.")

    async def sub_agent(added):
        for _ in range(3):
            reply = await guard.open().ask([ASKED], send)
        return reply.text

    with freeze_time() as clock:
        assert asyncio.run(guard.open().call_tool(REFUND, sub_agent)).value == "Done."


def test_a_new_message_begins_a_turn_although_the_application_has_added_to_it():
    guard, history, paid = g.RunGuard(writes=["refund"], step_ceiling=g.StepCeiling(2)), [], []
    for _ in range(3):
        history += [ASKED, {"role": "assistant", "content": "Routed to billing."}]
        run = guard.open("ann")
        (call,) = run.ask_sync(history, lambda request: g.Reply(calls=(REFUND,))).calls
        run.call_tool_sync(call, lambda added: paid.append(40) or "paid")
        run.finish_sync()
    assert len(paid) == 3


def shown_to_the_model(guard, history, finish="complete"):
    def send(request):
        shown[:] = [message["content"] for message in request.messages]
        return g.Reply("A summary of the secret.") if request.summary else g.Reply("Yes.", finish=finish)

    shown = []
    guard.open("ann").ask_sync(history, send)
    return " ".join(shown)


def test_a_summary_is_not_shown_once_its_conversation_has_been_replaced():
    def chat(opening, padding):
        said = [opening, padding, "Go on.", "Our terms. " * 200, "And?"]
        return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(said)]

    guard = g.RunGuard(context_window=2000)
    assert "A summary" in shown_to_the_model(guard, chat("The secret.", "word " * 600))
    assert "secret" not in (shown := shown_to_the_model(guard, chat("A new start.", "Hello."))) and "A new" in shown


def test_the_latest_message_is_sent_although_its_words_were_once_rejected():
    guard = g.RunGuard()
    with pytest.raises(g.Stopped):
        shown_to_the_model(guard, [ASKED], "refusal")
    assert shown_to_the_model(guard, [ASKED, {"role": "user", "content": "Hello?"}]) == "Hello?"
    assert shown_to_the_model(guard, [ASKED]) == "Refund me."


def test_the_same_words_with_another_picture_do_not_go_on_with_a_turn_that_was_cut_short():
    def asking(url):
        return {"role": "user", "content": [{"type": "text", "text": "Who?"}, {"type": "image_url", "image_url": url}]}

    guard = g.RunGuard()
    assert [len(guard.open("ann").restore_sync([asking(url)])) for url in ("data:1", "data:1", "data:2")] == [1, 1, 2]
