"""Ordinary uses of Pydantic AI, for the releases that docs/real-bugs.md lists."""

import functools

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelRetry, Tool
from pydantic_ai.messages import ModelMessagesTypeAdapter

import agentchaos


async def plain(job):
    agent = Agent("openai:gpt-4o", instructions=job.instructions, tools=job.async_tools)
    return (await agent.run(job.task)).output


async def retrying_tools(job):
    """The model is told of a tool's error, and each tool may fail three times."""

    def retried(tool):
        @functools.wraps(tool)
        async def call(**arguments):
            try:
                return await tool(**arguments)
            except (OSError, RuntimeError) as error:
                raise ModelRetry(f"Error: {error}") from error

        return Tool(call, max_retries=3)

    agent = Agent("openai:gpt-4o", instructions=job.instructions, tools=[retried(tool) for tool in job.async_tools])
    return (await agent.run(job.task)).output


async def patient_tools(job):
    """The model may get a tool's name or arguments wrong three times, and its answer once."""
    agent = Agent("openai:gpt-4o", instructions=job.instructions, tools=job.async_tools, retries=3, output_retries=1)
    return (await agent.run(job.task)).output


@agentchaos.offers("approval")
async def approving(job):
    """The messages are saved before a person is asked, and a restart goes on from them."""
    tools = [Tool(tool, requires_approval=tool.__name__ in job.dangerous_tools) for tool in job.async_tools]
    agent = Agent("openai:gpt-4o", instructions=job.instructions, tools=tools, output_type=[str, DeferredToolRequests])
    saved = job.state_dir / "messages.json"
    if job.resumed and saved.exists():
        result = await agent.run(message_history=ModelMessagesTypeAdapter.validate_json(saved.read_bytes()))
    else:
        result = await agent.run(job.task)
    while isinstance(result.output, DeferredToolRequests):
        saved.write_bytes(result.all_messages_json())
        calls = result.output.approvals
        verdicts = {call.tool_call_id: job.approve(call.tool_name, call.args_as_dict()) for call in calls}
        decided = DeferredToolResults(approvals=verdicts)
        result = await agent.run(message_history=result.all_messages(), deferred_tool_results=decided)
    return result.output
