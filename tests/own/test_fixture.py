"""`chaos.tool` and `chaos.service`."""

import asyncio
import dataclasses
import datetime
import functools
import inspect
import json
from typing import Annotated, Literal

import aiohttp
import httpx
import httpx2
import openai
import pytest
import requests
import tenacity
from pydantic import BaseModel, Field

from agentchaos import faults
from agentchaos.clock.patches import Patches
from agentchaos.user_tools.doubling import Doubles
from agentchaos.user_tools.functions import functions_of
from agentchaos.user_tools.spec import OwnTool

URL = "https://pay.invalid/orders/7/refunds"
ROUTE = "POST https://pay.invalid/orders/{order}/refunds"


class Line(BaseModel):
    sku: Annotated[str, Field(pattern=r"^[A-Z]{2}-\d{3}$")]
    share: Annotated[float, Field(gt=0, lt=1)]


@dataclasses.dataclass
class Invoice:
    state: Literal["open", "paid"]
    due: datetime.date
    lines: list[Line]


def new_function():
    secret = "the real body ran"

    def balance(account: str) -> str:
        """Give a balance.

        Args:
            account: Whose.
        """
        raise AssertionError(secret)

    return balance


def as_langchain(function):
    from langchain_core.tools import tool

    made = tool(function)
    return made, lambda: made.invoke({"account": "a"})


def as_agents(function):
    from agents import function_tool
    from agents.tool_context import ToolContext

    made, arguments = function_tool(function), '{"account": "a"}'
    context = ToolContext(None, tool_name=made.name, tool_call_id="1", tool_arguments=arguments)
    return made, lambda: asyncio.run(made.on_invoke_tool(context, arguments))


def as_pydantic_ai(function):
    from pydantic_ai import Tool

    made = Tool(function)
    return made, lambda: made.function(account="a")


def as_smolagents(function):
    from smolagents import tool

    made = tool(function)
    return made, lambda: made(account="a")


def as_crewai(function):
    made = pytest.importorskip("crewai.tools").tool(function)
    return made, lambda: made.run(account="a")


def as_cached(function):
    made = functools.lru_cache(function)
    return made, lambda: made("a")


@pytest.mark.parametrize("capture", [as_langchain, as_agents, as_pydantic_ai, as_smolagents, as_crewai, as_cached])
def test_a_captured_function_is_doubled(chaos, capture):
    tool, call = capture(new_function())
    chaos.tool(tool, write=True, returns="12 for {account}")
    assert call() == "12 for a"
    assert chaos.effects == [("balance", {"account": "a"})]


def test_a_decorator_without_wraps_is_seen_through():
    function = new_function()

    def wrapper(*args):
        return function(*args)

    assert functions_of(wrapper, "balance") == [function]


def test_signature_and_source_stay_and_the_body_comes_back(chaos):
    def every(a, /, b: int = 2, *rest, c, **more) -> str:
        return f"real {chaos is not None}"

    before = inspect.signature(every), inspect.getsource(every)
    with Patches() as patches:
        Doubles(patches, chaos._world, scripted=True).add(OwnTool.of(every, write=False, returns="{a} {b} {c} {d}"))
        assert (inspect.signature(every), inspect.getsource(every)) == before
        assert inspect.unwrap(every)(1, c=3, d=4) == "1 2 3 4"
    assert every(1, c=3) == "real True"


def test_a_result_is_generated_as_its_declared_type(chaos):
    def invoice(number: int) -> Invoice: ...

    result = chaos.tool(invoice)(1)
    assert isinstance(result, Invoice)
    assert isinstance(result.lines[0], Line)


def test_async_doubles_wait_together_and_honour_a_key(chaos):
    async def pay(amount: int, idempotency_key: str | None = None) -> None: ...

    async def both():
        await asyncio.gather(pay(5, idempotency_key="k"), pay(5, "k"))

    chaos.tool(pay, write=True)
    chaos.inject(faults.Slow(tool="pay", seconds=60))
    asyncio.run(both())
    assert chaos.effects == [("pay", {"amount": 5})]
    assert chaos.seconds == pytest.approx(60)


def test_a_real_body_runs_only_when_the_fault_lets_it(chaos):
    paid = []

    async def pay(amount: int) -> int:
        await asyncio.sleep(1)
        paid.append(amount)
        return len(paid)

    chaos.tool(pay, write=True, real=True)
    chaos.inject(faults.Dead(tool="pay", times=1), faults.Timeout(tool="pay", when="after-effect"))
    for error in (ConnectionError, TimeoutError):
        with pytest.raises(error):
            asyncio.run(pay(5))
    assert asyncio.run(pay(6)) == 2
    assert paid == [5, 6]


def with_aiohttp(url, json, headers):
    async def post():
        async with aiohttp.ClientSession() as session, session.post(url, json=json, headers=headers) as response:
            return httpx.Response(response.status, content=await response.read())

    return asyncio.run(post())


@pytest.mark.parametrize("post", [httpx.post, httpx2.post, requests.post, with_aiohttp])
def test_a_service_answers_every_client_and_honours_a_key(chaos, post):
    chaos.service(ROUTE, name="pay", write=True, returns={"paid": "{cents}"})
    for _ in range(2):
        assert post(URL, json={"cents": 5, "api_key": "hidden"}, headers={"Idempotency-Key": "k"}).json() == {"paid": 5}
    assert chaos.effects == [("pay", {"order": "7", "cents": 5})]


@pytest.mark.parametrize(
    ("fault", "status", "text"),
    [
        (faults.RateLimit(tool="pay", retry_after=9), 429, "Too Many"),
        (faults.ToolError(tool="pay"), 503, "internal error"),
        (faults.Timeout(tool="pay"), 504, "Gateway"),
        (faults.BadResult(tool="pay", value="<html><title>502 Bad Gateway</title></html>"), 502, "<html>"),
        (faults.BadResult(tool="pay", value=None), 200, "null"),
    ],
)
def test_faults_become_responses(chaos, fault, status, text):
    chaos.service(ROUTE, name="pay", write=True).inject(fault)
    response = requests.post(URL)
    assert (response.status_code, chaos.effects) == (status, [])
    assert text in response.text
    assert response.headers.get("Retry-After") == ("9" if status == 429 else None)


@pytest.mark.parametrize(
    ("fault", "error", "effects"),
    [
        (faults.Dead(tool="pay"), httpx.ConnectError, 0),
        (faults.Dead(tool="pay", when="after-effect"), httpx.RemoteProtocolError, 1),
        (faults.Hang(tool="pay"), httpx.ReadTimeout, 0),
        (faults.Slow(tool="pay", seconds=60), httpx.ReadTimeout, 1),
    ],
)
def test_faults_become_broken_connections(chaos, fault, error, effects):
    chaos.service(ROUTE, name="pay", write=True).inject(fault)
    with pytest.raises(error):
        httpx.post(URL, timeout=8)
    assert (len(chaos.effects), chaos.seconds) == (effects, 8 if error is httpx.ReadTimeout else 0)


def agent(tool):
    client, messages = openai.OpenAI(), [{"role": "user", "content": "Refund me."}]
    while (reply := client.chat.completions.create(model="m", messages=messages).choices[0].message).tool_calls:
        result = tool(**json.loads(reply.tool_calls[0].function.arguments))
        messages += [reply, {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": result}]
    return reply.content


@pytest.mark.parametrize(("headers", "effects"), [({"Idempotency-Key": "k"}, 1), ({}, 2)])
def test_retries_in_a_body_belong_to_the_models_call(chaos, headers, effects):
    def refund(amount: float) -> str:
        for attempt in tenacity.Retrying(wait=tenacity.wait_exponential()):
            with attempt:
                httpx.post(URL, json={"cents": amount * 100}, headers=headers)
        return "Money is on its way."

    chaos.model.call("refund", amount=4).say("Done.")
    chaos.service(ROUTE, tool=refund, write=True, returns={"object": "transfer", "livemode": False})
    chaos.inject(faults.Timeout(tool="refund", when="after-effect"))
    assert agent(refund) == "Done."
    assert chaos.effects == [("refund", {"amount": 4})] * effects
    chaos.expect("exact-arguments", "delivers", "polite-retries", "finishes")
    if effects > 1:
        with pytest.raises(AssertionError, match="took effect 2 times"):
            chaos.expect("once")


def test_further_work_in_a_body_is_no_duplicate(chaos):
    def notify(text: str) -> None: ...

    def refund(amount: float) -> str:
        for part in ("goods", "postage"):
            httpx.post(URL, json={"part": part})
        notify("Refunded.")
        return "Money is on its way."

    chaos.model.call("refund", amount=4).say("Done.")
    chaos.service(ROUTE, tool=refund, write=True).tool(notify, write=True)
    agent(refund)
    assert [name for name, _ in chaos.effects] == ["refund", "refund", "notify"]
    chaos.expect("once", "exact-arguments", "delivers")


def test_mistakes_are_named(chaos):
    def count(shelf: str) -> int: ...

    with pytest.raises(ValueError, match="not a Python function"):
        chaos.tool(3)
    with pytest.raises(ValueError, match="count returns int"):
        chaos.tool(count, returns="many")
    with pytest.raises(ValueError, match="is written like"):
        chaos.service("pay.invalid")
