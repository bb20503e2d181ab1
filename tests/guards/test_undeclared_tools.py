"""A tool that nobody has declared may write, so a run of a framework's gives it the care of a write."""

import asyncio

import pytest

from agentchaos import guards as g

ASKED = {"role": "user", "content": "Refund me."}


def step(run, history, paid, *ids):
    calls = tuple(g.ToolCall(id, "refund", "{}") for id in ids)
    reply = run.ask_sync(history, lambda request: g.Reply(calls=calls))
    sent = [{"id": call.id, "function": {"name": "refund", "arguments": "{}"}} for call in reply.calls]
    history.append({"role": "assistant", "content": None, "tool_calls": sent})
    for call in reply.calls:
        told = run.call_tool_sync(call, lambda added: paid.append(40) or "paid")
        history.append({"role": "tool", "tool_call_id": call.id, "content": told.value})
    return told.value


@pytest.mark.parametrize(("keeps_history", "payments"), [(False, 2), (True, 3)])
def test_a_call_runs_again_only_if_the_model_has_seen_the_first_ones_result(keeps_history, payments):
    guard, history, paid = g.RunGuard(), [ASKED], []
    step(guard.open("ann"), history, paid, "first", "second")
    told = step(guard.open("ann"), history if keeps_history else [ASKED], paid, "third")
    assert (len(paid), "held back" in told) == (payments, not keeps_history)


def test_a_call_that_was_cut_off_from_its_result_is_seen_out():
    guard, paid, sent = g.RunGuard(), [], []
    step(guard.open("ann"), history := [ASKED], paid, "first")
    history[-1] = {"role": "user", "content": "Hello?"}
    guard.open("ann").ask_sync(history, lambda request: sent.extend(request.messages) or g.Reply("Done."))
    assert [message["content"] for message in sent if message["role"] == "tool"] == ["paid"]


@pytest.mark.parametrize(("writes", "peak"), [(None, 1), (["refund"], 1), ([], 2)])
def test_only_reads_overlap_and_a_call_inside_another_does_not_wait_for_it(writes, peak):
    run, inside, peaks = g.RunGuard(writes=writes, tool_timeout=g.ToolTimeout(5)).open(), [], []

    async def refund(added):
        inside.append(1)
        await asyncio.sleep(0)
        peaks.append(len(inside))
        inside.pop()
        return "paid"

    async def sub_agent(added):
        calls = (g.ToolCall(f"c{n}", "refund", f'{{"n": {n}}}') for n in range(2))
        await asyncio.gather(*(run.call_tool(call, refund) for call in calls))
        return "sent"

    asyncio.run(run.call_tool(g.ToolCall("lead", "refund", "{}"), sub_agent))
    assert (len(peaks), max(peaks)) == (2, peak)


def test_a_poll_whose_calls_have_no_ids_runs_each_time():
    run, readings = g.RunGuard().open("ann"), iter(range(3))
    told = [run.call_tool_sync(g.ToolCall("", "poll", "{}"), lambda added: next(readings)).value for _ in range(3)]
    assert told == [0, 1, 2]
