"""Stock agents with one setting changed, for the behaviours that only that setting shows."""

import agents
import pydantic
import pydantic_ai
import smolagents
from langchain.agents import create_agent
from langchain.agents.middleware import LLMToolSelectorMiddleware, SummarizationMiddleware
from langchain_openai import ChatOpenAI

from agentchaos import Job


def _langchain(job: Job, model="openai:gpt-4o", **settings) -> str:
    agent = create_agent(model, job.tools, system_prompt=job.instructions, **settings)
    return agent.invoke({"messages": [("user", job.task)]})["messages"][-1].content


def langchain_streaming(job: Job) -> str:
    return _langchain(job, ChatOpenAI(model="gpt-4o", streaming=True))


def langchain_summarising(job: Job) -> str:
    return _langchain(
        job, middleware=[SummarizationMiddleware("openai:gpt-4o", trigger=("messages", 7), keep=("messages", 2))]
    )


async def pydantic_ai_streaming(job: Job) -> str:
    async def ignore(context, events):
        async for _ in events:
            pass

    agent = pydantic_ai.Agent("openai:gpt-4o", instructions=job.instructions, tools=job.tools)
    return (await agent.run(job.task, event_stream_handler=ignore)).output


async def openai_agents_streaming(job: Job) -> str:
    tools = [agents.function_tool(tool) for tool in job.tools]
    result = agents.Runner.run_streamed(agents.Agent("Support", instructions=job.instructions, tools=tools), job.task)
    async for _ in result.stream_events():
        pass
    return result.final_output


def smolagents_streaming(job: Job) -> str:
    tools, model = [smolagents.tool(tool) for tool in job.tools], smolagents.OpenAIServerModel("gpt-4o")
    return smolagents.ToolCallingAgent(tools, model, instructions=job.instructions, stream_outputs=True).run(job.task)


class Resolution(pydantic.BaseModel):
    summary: str
    refunded: bool


def langchain_picking_tools(job: Job) -> str:
    return _langchain(job, middleware=[LLMToolSelectorMiddleware()])


def pydantic_ai_prompted_output(job: Job) -> str:
    output = pydantic_ai.PromptedOutput(Resolution)
    agent = pydantic_ai.Agent("openai:gpt-4o", instructions=job.instructions, tools=job.tools, output_type=output)
    return agent.run_sync(job.task).output.summary


def smolagents_coding_to_a_plan(job: Job) -> str:
    tools, model = [smolagents.tool(tool) for tool in job.tools], smolagents.OpenAIServerModel("gpt-4o")
    return smolagents.CodeAgent(tools, model, planning_interval=2, use_structured_outputs_internally=True).run(job.task)


def named_in_the_instructions(job: Job):
    """The frameworks are slow to import, so one warm process serves every variant."""
    return globals()[job.instructions.rpartition("Variant: ")[2]](job)


async def async_named_in_the_instructions(job: Job) -> str:
    return await named_in_the_instructions(job)
