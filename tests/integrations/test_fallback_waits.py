"""A fallback lets the run go on, and the wait that the first model asked for still binds the later steps."""

import asyncio

import pydantic_ai
import pytest
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from pydantic_ai.models.fallback import FallbackModel

from agentchaos import faults
from agentchaos import guards as g
from agentchaos.guards.langchain import GuardMiddleware
from agentchaos.guards.pydantic_ai import GuardCapability
from agentchaos.history import ModelRequest
from agentchaos.loop import Agent, Guards, OpenAIChat
from tests.guards.test_langchain import ANN, by_hand


def on_the_loop(tools):
    guards = Guards(model_fallback=g.ModelFallback(OpenAIChat("second")))
    Agent(OpenAIChat("first"), tools=tools, guards=guards).run_sync("Where?")


def on_langchain(tools):
    models = ChatOpenAI(model="first").with_fallbacks([ChatOpenAI(model="second")])
    by_hand(GuardMiddleware(), models, tools).invoke({"messages": [HumanMessage("Where?")]}, ANN)


def on_pydantic_ai(tools, **settings):
    models = FallbackModel("openai-chat:first", "openai-chat:second")
    asyncio.run(pydantic_ai.Agent(models, tools=tools, capabilities=[GuardCapability()]).run("Where?", **settings))


def on_streamed_pydantic_ai(tools):
    async def ignore(ctx, events):
        async for _ in events:
            pass

    on_pydantic_ai(tools, event_stream_handler=ignore)


@pytest.mark.parametrize("play", [on_the_loop, on_langchain, on_pydantic_ai, on_streamed_pydantic_ai])
def test_the_first_model_is_left_alone_until_its_wait_is_over(chaos, play):
    chaos.model.call("lookup_order", order_id="A1").call("send_refund", order_id="A1", amount=40).say("Refunded.")
    chaos.inject(faults.RateLimit(retry_after=200, times=1))
    play(chaos.tools)
    assert [request.model for request in chaos.history.of(ModelRequest)] == ["first", *["second"] * 3]
