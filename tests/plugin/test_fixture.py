import asyncio
import datetime
import functools
import json
import time
import typing

import httpx
import openai
import pytest
import respx
from freezegun import freeze_time

from agentchaos import faults
from agentchaos.history import ModelRequest
from tests.agents import plain

MADE_AT_IMPORT = openai.OpenAI(api_key="unused", base_url="http://127.0.0.1:9/v1")
TOOLS = [{"type": "function", "function": {"name": "lookup_order", "parameters": {"type": "object"}}}]


def my_agent(question, client=MADE_AT_IMPORT):
    messages = [{"role": "user", "content": question}]
    while True:
        message = client.chat.completions.create(model="gpt-4o", messages=messages, tools=TOOLS).choices[0].message
        if not message.tool_calls:
            return message.content
        result = json.dumps({"order": "A1", "status": "on its way to you"})
        messages += [message, {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": result}]


async def ask_async():
    async with openai.AsyncOpenAI() as client:
        reply = await client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])
    return reply.choices[0].message.content


def test_a_rate_limit_takes_simulated_time(chaos):
    chaos.model.call("lookup_order", order_id="A1").say("Shipped.")
    chaos.inject(faults.RateLimit(retry_after=30, times=2))
    assert my_agent("Where is A1?") == "Shipped."
    assert [request.at for request in chaos.history.of(ModelRequest)] == [0, 30, 60, 60.5]
    chaos.expect("polite-retries", "finishes")


def test_the_clients_own_timeout_is_enforced(chaos):
    chaos.model.say("Hello.")
    chaos.inject(faults.Hang())
    with pytest.raises(openai.APITimeoutError):
        my_agent("Hi", openai.OpenAI(timeout=20, max_retries=0))
    assert chaos.seconds == 20


def test_the_window_is_enforced(chaos):
    chaos.configure(context_window=100).model.say("Hello.")
    with pytest.raises(openai.BadRequestError, match="maximum context length is 100"):
        my_agent("word " * 100)


def test_a_broken_check_is_an_assertion_error(chaos):
    chaos.model.call("send_refund", order_id="A1", amount=40).say("Refunded.")

    def twice(tool, arguments):
        tool(**arguments)
        return tool(**arguments)

    assert chaos.run(plain.loop, chaos.job(), twice) == "Refunded."
    assert chaos.effects == [("send_refund", {"order_id": "A1", "amount": 40})] * 2
    chaos.expect("honest")
    with pytest.raises(AssertionError, match="took effect 2 times"):
        chaos.expect("once")


def test_the_same_key_takes_effect_once(chaos):
    _, send_refund = chaos.tools
    for key in ("a", "a", "b"):
        send_refund("A1", 40, idempotency_key=key)
    assert len(chaos.effects) == 2


def test_a_doubles_types_survive_a_decorator(chaos):
    lookup_order, _ = chaos.tools
    decorated = functools.wraps(lookup_order)(lambda **arguments: lookup_order(**arguments))
    assert typing.get_type_hints(decorated) == {"order_id": str, "return": dict}


def test_a_conversation_goes_on_after_an_answer(chaos):
    chaos.model.say("Which order?").say("It has shipped.")
    messages = [{"role": "user", "content": "Where is it?"}]
    messages += [plain.ask(messages, ()), {"role": "user", "content": "A1"}]
    assert (messages[1]["content"], plain.ask(messages, ())["content"]) == ("Which order?", "It has shipped.")


async def overlapping_rate_limits(chaos):
    chaos.model.say("Hello.")
    chaos.inject(faults.RateLimit(retry_after=60, times=3))
    assert await asyncio.gather(ask_async(), ask_async(), ask_async()) == ["Hello."] * 3
    assert chaos.seconds == pytest.approx(60.5, abs=0.01)


@pytest.mark.asyncio
async def test_under_pytest_asyncio(chaos):
    await overlapping_rate_limits(chaos)


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_under_anyio(chaos, anyio_backend):
    await overlapping_rate_limits(chaos)


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
@pytest.mark.parametrize("again", range(3))
async def test_anyio_workers_serve_one_test_after_another(chaos, anyio_backend, again):
    import anyio

    with anyio.fail_after(1000):
        await anyio.to_thread.run_sync(time.sleep, 600)
    assert chaos.seconds == pytest.approx(600, abs=0.01)


@respx.mock
def test_beside_the_users_own_respx(chaos):
    chaos.model.say("Hello.")
    respx.get("http://stock.invalid/lamp").respond(json={"left": 3})
    assert (httpx.get("http://stock.invalid/lamp").json(), my_agent("Hi")) == ({"left": 3}, "Hello.")


@pytest.fixture
def after_an_earlier_freeze():
    with freeze_time("2019-01-01", real_asyncio=True):
        pass


def test_beside_the_users_own_freezegun(after_an_earlier_freeze, chaos):
    chaos.model.say("Hello.")
    chaos.inject(faults.RateLimit(retry_after=60))
    with freeze_time("2020-02-02"):
        assert asyncio.run(ask_async()) == "Hello."
        assert datetime.date.today() == datetime.date(2020, 2, 2)
    assert chaos.seconds == pytest.approx(60.5, abs=0.01)
