"""In each framework, the text of a reply reaches the journal, so the model can confirm a write that was held back."""

import asyncio

import agents
import openai
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from agentchaos.guards import ToolTimeout
from agentchaos.guards.langchain import GuardMiddleware
from agentchaos.guards.openai_agents import GuardedRunner
from agentchaos.guards.pydantic_ai import GuardCapability
from tests.integrations.provider import calling, results_in, saying


def on_langchain(url, tool, options):
    model = ChatOpenAI(model="mine", base_url=url, api_key="unused")
    create_agent(model, [tool], middleware=[GuardMiddleware(**options)]).invoke({"messages": [("user", "Go.")]})


def on_pydantic_ai(url, tool, options):
    model = OpenAIChatModel("mine", provider=OpenAIProvider(base_url=url, api_key="unused"))
    asyncio.run(pydantic_ai.Agent(model, tools=[tool], capabilities=[GuardCapability(**options)]).run("Go."))


def on_openai_agents(url, tool, options):
    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel("mine", openai.AsyncOpenAI(base_url=url, api_key="unused"))
    agent = agents.Agent("support", model=model, tools=[agents.function_tool(tool)])
    asyncio.run(GuardedRunner(**options).run(agent, "Go."))


@pytest.mark.parametrize("play", [on_langchain, on_pydantic_ai, on_openai_agents])
def test_a_write_is_held_back_after_an_error_or_a_success_until_it_is_confirmed(play, provider, options):
    sent = []

    def refund() -> str:
        """Refund the order."""
        sent.append(len(provider.requests))
        if len(sent) == 1:
            raise ValueError("no receipt")
        return "paid"

    marks = ["", "", "[retry refund 2]", "", "[repeat refund 3]"]
    provider.plays(*({**calling("refund"), "pieces": (mark,)} for mark in marks), saying("Done."))
    play(provider.url, refund, options)
    told = results_in(provider.requests[-1])
    assert (sent, marks[2] in told[1], marks[4] in told[3]) == ([1, 3, 5], True, True)


def test_an_agent_that_is_a_write_can_write_and_confirm(provider, options):
    sent = []

    def refund() -> str:
        """Refund the order."""
        sent.append(1)
        return "paid"

    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel("mine", openai.AsyncOpenAI(base_url=provider.url, api_key="unused"))
    billing = agents.Agent("billing", model=model, tools=[agents.function_tool(refund)]).as_tool("billing", "Refunds.")
    errand = ({**calling("refund"), "pieces": (mark,)} for mark in ("", "", "[repeat refund 2]"))
    provider.plays(calling("billing", input="Refund twice."), *errand, saying("Sent."), saying("Done."))
    runner = GuardedRunner(**{**options, "writes": ["billing", "refund"]}, tool_timeout=ToolTimeout(5))
    asyncio.run(runner.run(agents.Agent("support", model=model, tools=[billing]), "Go."))
    assert len(sent) == 2
