"""What the loop does with writes, and with tools that may be writes."""

import asyncio
import contextlib
import sqlite3
import threading
import typing

import httpx
import psycopg
import pytest
import requests
from pydantic import Field

from agentchaos import guards as g
from agentchaos.loop import Agent, Guards
from tests.loop.test_agent import Died, Scripted, calls

QUICK = g.Retry(first_wait_seconds=0, jitter=None)


def write(function, **settings):
    return g.Tool.of(function, writes=True, **settings)


def agent_with(tools, *script, **guards):
    return Agent(Scripted(*script), tools=tools, guards=Guards.on(g.Store(), tool_retry=QUICK, **guards))


def results(agent):
    return [message.text for message in agent.model.requests[-1].messages if message.role == "tool"]


def failing(*errors):
    def refund() -> str:
        refund.sent += 1
        if refund.sent <= len(errors):
            raise errors[refund.sent - 1]
        return "paid"

    refund.sent = 0
    return refund


@pytest.mark.parametrize("guards", [Guards(tool_retry=QUICK), Guards.on(g.Store(), tool_retry=QUICK)])
@pytest.mark.parametrize(
    ("writes", "error", "sent"),
    [(None, TimeoutError(), 1), (None, ConnectionRefusedError(), 2), (False, TimeoutError(), 2)],
)
def test_an_undeclared_tool_is_retried_only_if_nothing_was_sent(guards, writes, error, sent):
    refund = failing(error)
    agent = Agent(Scripted(calls("refund"), "Done."), tools=[g.Tool.of(refund, writes=writes)], guards=guards)
    agent.run_sync("Go.")
    assert refund.sent == sent
    assert ("may have taken effect" in results(agent)[0]) == (sent == 1)


def test_undeclared_calls_each_run_and_never_overlap():
    inside, peaks = [], []

    async def poll() -> int:
        inside.append(1)
        await asyncio.sleep(0)
        peaks.append(len(inside))
        inside.pop()
        return len(peaks)

    agent = agent_with([poll], calls("poll", "poll", "poll"), "Done.")
    agent.run_sync("Go.")
    assert (peaks, results(agent)) == ([1, 1, 1], ["1", "2", "3"])


@pytest.mark.parametrize("crash", [False, True])
def test_a_write_after_another_is_new_and_a_stutter_is_held_back_aloud(crash):
    switched = []

    def light(on: bool) -> dict:
        switched.append(on)
        return {"on": on}

    on, off = calls("light", on=True), calls("light", on=False)
    agent = agent_with([write(light)], on, off, *[Died()] * crash, on, on, "Done.")
    with contextlib.suppress(Died):
        agent.run_sync("Go.", session="s")
    agent.resume_sync("s")
    assert switched == [True, False, True]
    assert ["held back" in result for result in results(agent)] == [False, False, False, True]


def test_a_repeatable_write_runs_each_time():
    press = failing()
    agent_with([write(press, repeatable=True)], calls("refund", "refund"), calls("refund"), "Done.").run_sync("Go.")
    assert press.sent == 3


@pytest.mark.parametrize("error", ["Error: 1 test broke", "Error: connection refused"])
def test_a_test_that_reported_an_error_runs_again_after_a_fix(error):
    fixed = []

    def shell(command: str) -> str:
        fixed.extend([command] if command == "fix" else [])
        return "fine" if fixed else error

    agent = agent_with([write(shell)], *(calls("shell", command=word) for word in ("test", "fix", "test")), "Done.")
    agent.run_sync("Go.")
    assert results(agent)[-1] == "fine"


@pytest.mark.parametrize("writes", [True, None])
@pytest.mark.parametrize("error", [TimeoutError(), RuntimeError("from a library that we do not know")])
def test_trying_again_in_the_next_turn_waits_for_a_person(writes, error):
    refund = failing(error)
    agent = agent_with([g.Tool.of(refund, writes=writes)], *[calls("refund"), "Done."] * 3)
    for message in ("Refund.", "Try again."):
        agent.run_sync(message, session="s")
    assert refund.sent == 1
    assert all("may have taken effect" in result for result in results(agent))
    assert agent.guards.effect_journal.release("s", "refund") == 1
    agent.run_sync("It never arrived.", session="s")
    assert results(agent)[-1] == "paid"


@pytest.mark.parametrize("writes", [True, None])
@pytest.mark.parametrize("error", [ValueError("no receipt"), LookupError("no address"), FileNotFoundError("logo.png")])
def test_a_write_that_raised_after_paying_is_held_back_aloud_until_a_person_has_checked(writes, error):
    refund = failing(error)
    script = [calls("refund"), *[calls("refund"), "Done."] * 4]
    agent = agent_with([g.Tool.of(refund, writes=writes)], *script)
    for message in ("Refund.", "Try again.", "And again."):
        agent.run_sync(message, session="s")
    first, *repeats = results(agent)
    assert refund.sent == 1
    assert first.endswith(str(error)), "the model must stay free to correct its arguments"
    assert ["not sent" in text and "may have taken effect" in text for text in repeats] == [True] * 3
    assert agent.guards.effect_journal.release("s", "refund") >= 1
    agent.run_sync("It never arrived.", session="s")
    assert results(agent)[-1] == "paid"


def test_a_keyed_write_that_raised_is_tried_again_under_its_key():
    keys = []

    def refund(idempotency_key: str) -> str:
        keys.append(idempotency_key)
        if len(keys) <= 2:
            raise ValueError("no receipt")
        return "paid"

    def apologise() -> None: ...

    first = [calls("refund"), calls("apologise"), calls("refund"), "Sorry."]
    agent = agent_with([write(refund), write(apologise)], *first, *[calls("refund"), "Done."] * 2)
    for message in ("Refund.", "Try again.", "Refund the other half too."):
        agent.run_sync(message, session="s")
    assert [key == keys[0] for key in keys] == [True, True, True, False]


def test_a_write_that_returned_word_of_an_outage_is_not_sent_again():
    sent = []

    def refund() -> str:
        sent.append(1)
        return "Error: the bank timed out"

    agent = agent_with([write(refund)], *[calls("refund"), "Done."] * 2)
    for message in ("Refund.", "Try again."):
        agent.run_sync(message, session="s")
    assert (sent, "may have taken effect" in results(agent)[-1]) == ([1], True)


@pytest.mark.parametrize(("method", "sent"), [("POST", 2), ("GET", 1)])
@pytest.mark.parametrize("library", [httpx, requests])
def test_a_refused_read_does_not_prove_that_the_write_before_it_was_not_sent(library, method, sent):
    request = library.Request(method, "http://127.0.0.1/refunds")
    refund = failing(library.ConnectTimeout("no connection", request=request))
    agent_with([write(refund)], calls("refund"), "Done.").run_sync("Go.")
    assert refund.sent == sent


def test_a_write_that_says_it_had_no_effect_can_be_tried_in_the_next_turn():
    agent = agent_with([write(failing(g.NoEffect("no funds")))], *[calls("refund"), "Done."] * 2)
    for message in ("Refund.", "I have topped up."):
        agent.run_sync(message, session="s")
    assert results(agent) == ["Error: the call to refund failed. no funds", "paid"]


def test_a_keyed_write_in_doubt_keeps_its_key_until_it_is_settled():
    keys = []

    def refund(idempotency_key: str) -> str:
        keys.append(idempotency_key)
        if len(keys) <= 3:
            raise TimeoutError
        return "paid"

    agent = agent_with([write(refund)], *[calls("refund"), "Done."] * 3)
    for message in ("Refund.", "Try again.", "Refund once more."):
        agent.run_sync(message, session="s")
    assert [key == keys[0] for key in keys] == [True, True, True, True, False]
    assert ["may have taken effect" in results(agent)[0], "once in all" in results(agent)[1]] == [True, True]


@pytest.mark.parametrize("writes", [True, None])
@pytest.mark.parametrize("second", ["Refund.", "Hello? Try again."])
def test_a_message_during_a_write_sees_it_out(second, writes):
    paid = []

    async def refund() -> str:
        paid.append(40)
        await asyncio.sleep(0.02)
        return "paid"

    def refund_until_answered(request):
        return "Done." if any(message.text == "paid" for message in request.messages) else calls("refund")

    async def both():
        first = asyncio.create_task(agent.run("Refund.", session="s"))
        while not paid:
            await asyncio.sleep(0)
        return await asyncio.gather(first, agent.run(second, session="s"), return_exceptions=True)

    agent = agent_with([g.Tool.of(refund, writes=writes)], *[refund_until_answered] * 4)
    assert "Done." in asyncio.run(both())
    assert paid == [40]
    assert results(agent)[0] == "paid"


def test_the_same_message_after_a_stop_is_a_new_try():
    agent = agent_with([failing()], calls("refund"), "Done.", step_ceiling=g.StepCeiling(1))
    with pytest.raises(g.Stopped):
        agent.run_sync("Go.", session="s")
    assert agent.run_sync("Go.", session="s") == "Done."


def test_one_approval_does_not_cover_a_second_equal_write():
    asked, store = [], g.Store()

    def pay(amount: int) -> str:
        return "paid"

    approval = g.Approval(lambda tool, arguments: not asked.append(arguments["amount"]), store=store)
    script = [calls("pay", amount=amount) for amount in (40, 5, 40)]
    agent_with([g.Tool.of(pay, dangerous=True)], *script, "Done.", approval=approval).run_sync("Go.")
    assert asked == [40, 5, 40]


@pytest.mark.parametrize("writes", [None, False])
def test_ordinary_signatures_work(writes):
    class Order(typing.TypedDict):
        id: int

    def order() -> Order:
        return {"id": 1}

    def rows() -> typing.Iterable[int]:
        return map(abs, [1, -2])

    async def pages():
        yield "one"

    def top(size: typing.Annotated[int, Field(default=2)], n: int = Field(5, description="How many")) -> list:
        return [size, n]

    tools = [g.Tool.of(function, writes=writes) for function in (order, rows, pages, top)]
    agent = agent_with(tools, calls("order"), calls("rows"), calls("pages"), calls("top"), "Done.")
    agent.run_sync("Go.")
    assert results(agent) == ['{"id": 1}', "[1, 2]", '["one"]', "[2, 5]"]
    assert tools[-1].spec.parameters["properties"]["n"]["description"] == "How many"


def test_a_stopped_run_with_no_session_leaves_nothing_in_the_store():
    agent = agent_with([failing()], calls("refund"), step_ceiling=g.StepCeiling(1))
    with pytest.raises(g.Stopped):
        agent.run_sync("Go.")
    assert agent.guards.sessions.store.forget_idle(float("inf")) == 0


@pytest.mark.parametrize("on_postgres", [False, True])
def test_a_locked_table_does_not_outlast_the_time_budget(on_postgres, tmp_path, request, monkeypatch):
    monkeypatch.setattr("agentchaos.guards.storage.database._BUSY_SECONDS", 600)
    location = request.getfixturevalue("postgres_url") if on_postgres else tmp_path / "state.db"
    stops = []

    def run():
        with pytest.raises(g.Stopped) as stop:
            Agent(Scripted("Hi."), guards=Guards.on(store, budget=g.Budget(seconds=0.1))).run_sync("Hi.")
        stops.append(stop)

    with contextlib.closing(g.Store(location)) as store:
        store.read("set it up")
        with contextlib.closing((psycopg if on_postgres else sqlite3).connect(location)) as migration:
            migration.execute("LOCK TABLE agentchaos_log" if on_postgres else "BEGIN EXCLUSIVE")
            worker = threading.Thread(target=run, daemon=True)
            worker.start()
            worker.join(60)
            assert stops


@pytest.mark.parametrize("writes", [True, None])
@pytest.mark.parametrize("overtaken_goes_first", [True, False])
def test_a_worker_that_is_overtaken_just_before_its_write_does_not_double_it(writes, overtaken_goes_first):
    refund, waiting, go_on = failing(), asyncio.Event(), asyncio.Event()

    class Slow(g.Retry):
        async def around(self, call, proceed):
            if not waiting.is_set():
                waiting.set()
                await go_on.wait()
            elif overtaken_goes_first:
                go_on.set()
                await asyncio.wait([runs[0]])
            return await proceed(call)

    async def both():
        runs.append(asyncio.create_task(agent.run("Refund.", session="s")))
        await waiting.wait()
        await agent.run("Hello?", session="s")
        go_on.set()
        with pytest.raises(g.Stopped, match="another worker"):
            await runs[0]

    runs, model = [], Scripted(calls("refund"), calls("refund"), "Done.")
    agent = Agent(model, tools=[g.Tool.of(refund, writes=writes)], guards=Guards.on(g.Store(), tool_retry=Slow()))
    asyncio.run(both())
    assert refund.sent == 1
