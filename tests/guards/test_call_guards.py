"""The guards that go around a function, used alone."""

import asyncio
import inspect
import threading
from itertools import pairwise

import httpx
import pytest
from pydantic import BaseModel

from agentchaos import guards as g
from agentchaos.guards.failures import is_overflow, is_transient, retry_after


def http_error(status, text="", headers=None):
    request = httpx.Request("GET", "http://localhost")
    return httpx.HTTPStatusError(text, request=request, response=httpx.Response(status, headers=headers))


def playing(*outcomes):
    """A tool that raises or returns each outcome in turn, and repeats the last."""

    def lookup(order_id: str = "A1"):
        """Look up an order."""
        lookup.calls += 1
        outcome = outcomes[min(lookup.calls, len(outcomes)) - 1]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    lookup.calls = 0
    return lookup


def test_wrapping_keeps_what_frameworks_read():
    async def search(query: str, limit: int = 3) -> list:
        """Search."""
        return [query] * limit

    for tool in (playing("fine"), search):
        wrapped = g.protect(tool, g.ResultGate(), g.Retry(), g.Breaker(), g.ToolTimeout())
        assert (wrapped.__name__, wrapped.__doc__) == (tool.__name__, tool.__doc__)
        assert inspect.signature(wrapped) == inspect.signature(tool)
        assert inspect.iscoroutinefunction(wrapped) == inspect.iscoroutinefunction(tool)
    assert asyncio.run(wrapped("a", limit=2)) == ["a", "a"]


def test_a_sync_tool_can_be_called_while_an_event_loop_runs(clock):
    async def caller():
        return g.Retry().wrap(playing(ConnectionError(), "fine"))()

    assert asyncio.run(caller()) == "fine"


def test_retry_waits_longer_each_time_then_gives_up(clock, fired):
    tool = playing(ConnectionError("refused"))
    with pytest.raises(g.CallFailed, match="Do not retry") as failure:
        g.Retry(attempts=5).wrap(tool)()
    assert tool.calls == 5
    assert isinstance(failure.value.__cause__, ConnectionError)
    assert all(later > earlier for earlier, later in pairwise(clock.sleeps))
    assert fired == ["jitter", "retry"] * 4


def test_stacked_retries_do_not_multiply(clock):
    tool = playing(TimeoutError())
    with pytest.raises(g.CallFailed):
        g.protect(tool, g.Retry(), g.Retry())()
    assert tool.calls == 3


@pytest.mark.parametrize(
    "error",
    [
        http_error(429, headers={"Retry-After": "30"}),
        http_error(429, headers={"retry-after-ms": "30000"}),
        http_error(503, headers={"Retry-After": "Tue, 01 Jan 2030 00:00:30 GMT"}),
        ConnectionError("429 Too Many Requests (Retry-After: 30)"),
    ],
)
def test_retry_after_is_respected(clock, error):
    assert g.Retry(jitter=None).wrap(playing(error, "fine"))() == "fine"
    assert clock.sleeps == [30]


def test_an_error_that_a_framework_has_wrapped_is_read_by_its_cause(clock):
    wrapped = RuntimeError("the model failed")
    wrapped.__cause__ = http_error(429, headers={"Retry-After": "30"})
    assert g.Retry(jitter=None).wrap(playing(wrapped, "fine"))() == "fine"
    assert clock.sleeps == [30]


def test_a_wait_of_hours_is_given_up_on(clock):
    with pytest.raises(g.CallFailed):
        g.Retry().wrap(playing(http_error(429, headers={"Retry-After": "7200"})))()
    assert clock.sleeps == []


@pytest.mark.parametrize("header", ["soon", "-5", "nan", "inf", ""])
def test_a_senseless_retry_after_counts_as_none(header):
    assert retry_after(http_error(429, headers={"Retry-After": header})) == 0


@pytest.mark.parametrize(
    "error",
    [
        ValueError("bad"),
        http_error(401),
        http_error(429, "insufficient_quota"),
        http_error(429, "Request too large"),
    ],
)
def test_what_waiting_cannot_cure_is_raised_at_once(error):
    tool = playing(error)
    with pytest.raises(type(error)):
        g.Retry().wrap(tool)()
    assert tool.calls == 1


def test_throttling_is_not_mistaken_for_overflow():
    throttled = http_error(429, "Too many tokens, please wait")
    assert is_transient(throttled)
    assert not is_overflow(throttled)


class Order(BaseModel):
    total: int


@pytest.mark.parametrize(
    ("result", "declared"),
    [
        ("", str),
        (" \n\u200b", str),
        (None, dict),
        ("Error: no route to host", str),
        ("requests.ConnectionError: refused", str),
        ("502 Bad Gateway", str),
        ("错误：服务不可用", str),
        ("<!DOCTYPE html><title>Oops</title>", str),
        ({"error": "quota"}, dict),
        ([3, 1, 4], dict),
        ({"totl": 4}, Order),
    ],
)
def test_the_gate_refuses(result, declared):
    assert g.ResultGate().problem(result, declared)


@pytest.mark.parametrize(
    ("result", "declared"),
    [
        ([], list),
        (0, int),
        (False, bool),
        (None, None),
        (None, dict | None),
        ("Error budget: 42% left", str),
        ("500 lamps in stock", str),
        ({"error": None, "total": 4}, dict),
        ({"total": 4}, Order),
        (threading.Event(), threading.Event),
    ],
)
def test_the_gate_passes(result, declared):
    assert g.ResultGate().problem(result, declared) is None


def test_a_failure_can_be_told_as_text():
    text = g.protect(playing(""), g.ReportFailure(), g.ResultGate(strict=True))()
    assert text == "Error: the call to lookup failed. It returned blank text."


def test_a_stop_is_never_turned_into_text():
    with pytest.raises(g.StoreError):
        g.ReportFailure().wrap(playing(g.StoreError("full")))()


def test_a_hung_function_is_abandoned(fired):
    release = threading.Event()

    def hang():
        release.wait()

    async def hang_async():
        await asyncio.Event().wait()

    with pytest.raises(g.CallFailed, match="timed out"):
        g.ToolTimeout(0.01).wrap(hang)()
    with pytest.raises(g.CallFailed, match="timed out"):
        asyncio.run(g.ToolTimeout(0.01).wrap(hang_async)())
    release.set()
    assert fired == ["tool-timeout"] * 2


def test_a_tools_own_timeout_is_not_taken_for_a_stall(fired):
    with pytest.raises(TimeoutError, match="its own"):
        g.ToolTimeout().wrap(playing(TimeoutError("its own")))()
    assert fired == []


def test_fallback_tries_the_next_model_only_when_one_is_down():
    def ask(prompt, model="big"):
        if model == "big":
            raise http_error(503 if prompt == "hello" else 400)
        return model

    guarded = g.ModelFallback("small").wrap(ask)
    assert guarded("hello") == "small"
    with pytest.raises(httpx.HTTPStatusError):
        guarded("malformed")


def test_reply_check_asks_again_but_not_after_a_refusal():
    good = g.Reply("Shipped.")
    assert g.ReplyCheck().wrap(playing(g.Reply("Ship", finish="cut"), g.Reply(" "), good))() == good
    with pytest.raises(g.CallFailed, match="refused"):
        g.ReplyCheck().wrap(playing(g.Reply(finish="refusal"), good))()


@pytest.mark.parametrize("guard", [g.Approval(), g.Approval(lambda tool, arguments: "no")])
def test_anything_but_true_denies(guard):
    tool = playing("done")
    with pytest.raises(g.CallFailed, match="denied"):
        guard.wrap(tool)()
    assert tool.calls == 0


def test_early_stop_cancels_the_rest_but_does_not_count_failures():
    async def fail():
        raise ConnectionError

    async def answer():
        await asyncio.sleep(0)
        return "here"

    failed, *rest = asyncio.run(g.EarlyStop().gather([fail(), answer(), asyncio.Event().wait()]))
    assert isinstance(failed, ConnectionError)
    assert rest == ["here", None]
