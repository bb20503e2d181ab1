"""A tool's pictures reach the model, and each new one is progress."""

import asyncio
import base64

import agents
import openai
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from agentchaos import guards as g
from tests.integrations.provider import calling, saying


def url_of(picture):
    return f"data:image/png;base64,{base64.b64encode(picture).decode()}"


def on_langchain(url, caption, pictures, options):
    def screenshot() -> list[dict]:
        """Look at the screen."""
        return [{"type": "text", "text": caption}, {"type": "image_url", "image_url": {"url": url_of(next(pictures))}}]

    model = ChatOpenAI(model="mine", base_url=url, api_key="unused")
    agent = create_agent(model, [screenshot], middleware=[g.GuardMiddleware(**options)])
    return agent.invoke({"messages": [("user", "Watch.")]})["messages"][-2].content


def on_pydantic_ai(url, caption, pictures, options, beside=False):
    def screenshot() -> list:
        picture = pydantic_ai.BinaryContent(next(pictures), media_type="image/png")
        return pydantic_ai.ToolReturn([caption], content=[picture]) if beside else [caption, picture]

    model = OpenAIChatModel("mine", provider=OpenAIProvider(base_url=url, api_key="unused"))
    agent = pydantic_ai.Agent(model, tools=[screenshot], capabilities=[g.GuardCapability(**options)])
    return asyncio.run(agent.run("Watch.")).all_messages()[-2].parts


def on_pydantic_ai_beside_the_result(*given):
    return on_pydantic_ai(*given, beside=True)


def on_openai_agents(url, caption, pictures, options):
    def screenshot() -> list:
        return [agents.ToolOutputText(text=caption), agents.ToolOutputImage(image_url=url_of(next(pictures)))]

    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel("mine", openai.AsyncOpenAI(base_url=url, api_key="unused"))
    agent = agents.Agent("support", model=model, tools=[agents.function_tool(screenshot)])
    return asyncio.run(g.GuardedRunner(**options).run(agent, "Watch.")).to_input_list()[-2]


pytestmark = pytest.mark.parametrize(
    "play", [on_langchain, on_pydantic_ai, on_pydantic_ai_beside_the_result, on_openai_agents]
)


@pytest.mark.parametrize("words", [1, 5000])
def test_a_picture_stays_beside_text_of_any_size(provider, options, play, words):
    provider.plays(calling("screenshot"), saying("It is dented."))
    told = str(play(provider.url, "word " * words, iter([b"PNG" * 50_000]), {**options, "context_window": 8000}))
    assert ("image/png" in told, "Failure" in told, "read_result" in told) == (True, False, words > 1)


def test_a_new_picture_is_progress_and_the_same_one_is_not(provider, options, play):
    provider.plays(*(calling("screenshot") for _ in range(6)), saying("It has loaded."))
    play(provider.url, "The screen.", (b"PNG%d" % n for n in range(6)), options)
    provider.answer = lambda request: calling("screenshot")
    with pytest.raises(g.Stopped, match="no-progress"):
        play(provider.url, "The screen.", iter([b"PNG"] * 6), options)
