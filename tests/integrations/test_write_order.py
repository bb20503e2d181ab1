"""The writes of one reply run in the model's order, however the framework's threads and hooks race."""

import asyncio
import time

import agents
import openai
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import ToolMessage
from langchain_openai import ChatOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from agentchaos.guards.langchain import GuardMiddleware
from agentchaos.guards.openai_agents import GuardedRunner
from agentchaos.guards.pydantic_ai import GuardCapability
from tests.integrations.provider import calling, saying

HELD_UP_SECONDS = {1: 0.04, 2: 0.02, 3: 0}
GO = {"messages": [("user", "Go.")]}


class Audit(AgentMiddleware):
    def __init__(self, denied=None):
        self.denied = denied

    def wrap_tool_call(self, request, handler):
        if (level := request.tool_call["args"]["level"]) == self.denied:
            return ToolMessage("Error: denied.", tool_call_id=request.tool_call["id"])
        time.sleep(HELD_UP_SECONDS[level])
        return handler(request)

    async def awrap_tool_call(self, request, handler):
        await asyncio.sleep(HELD_UP_SECONDS[request.tool_call["args"]["level"]])
        return await handler(request)


def graph(url, tool, options, denied=None):
    model = ChatOpenAI(model="mine", base_url=url, api_key="unused")
    return create_agent(model, [tool], middleware=[Audit(denied), GuardMiddleware(**options)])


def on_a_sync_graph(url, tool, options):
    graph(url, tool, options).invoke(GO)


def on_an_async_graph(url, tool, options):
    asyncio.run(graph(url, tool, options).ainvoke(GO))


def on_pydantic_ai(url, tool, options):
    class SlowAudit(pydantic_ai.capabilities.AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            await asyncio.sleep(HELD_UP_SECONDS[args["level"]])
            return args

    model = OpenAIChatModel("mine", provider=OpenAIProvider(base_url=url, api_key="unused"))
    agent = pydantic_ai.Agent(model, tools=[tool], capabilities=[SlowAudit(), GuardCapability(**options)])
    asyncio.run(agent.run("Go."))


def on_openai_agents(url, tool, options):
    class SlowAudit(agents.RunHooks):
        async def on_tool_start(self, context, agent, tool):
            await asyncio.sleep(HELD_UP_SECONDS[int(context.tool_arguments[-2])])

    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel("mine", openai.AsyncOpenAI(base_url=url, api_key="unused"))
    agent = agents.Agent("support", model=model, tools=[agents.function_tool(tool)])
    asyncio.run(GuardedRunner(**options).run(agent, "Go.", hooks=SlowAudit()))


@pytest.fixture
def levels_set(provider, options):
    def play(framework):
        levels = []

        def set_level(level: int) -> str:
            """Set the dimmer."""
            levels.append(level)
            return f"Now at {level}."

        batch = [call for level in HELD_UP_SECONDS for call in calling("set_level", level=level)["tool_calls"]]
        provider.plays({"tool_calls": batch}, saying("Done."))
        framework(provider.url, set_level, {**options, "writes": ["set_level"]})
        return levels

    return play


@pytest.mark.parametrize("framework", [on_a_sync_graph, on_an_async_graph, on_pydantic_ai, on_openai_agents])
def test_a_write_that_is_held_up_is_not_overtaken(levels_set, framework):
    assert levels_set(framework) == [1, 2, 3]


def test_a_write_that_never_comes_does_not_hold_up_the_rest_for_ever(levels_set):
    assert levels_set(lambda *given: graph(*given, denied=1).invoke(GO)) == [2, 3]
