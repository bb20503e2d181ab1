"""An OpenAI Agents agent, as it comes and hardened. The guards are imported late, so `stock` runs on old versions."""

from agents import Agent, Runner, function_tool

import agentchaos
from agentchaos.bundled import guard_options


async def stock(job: agentchaos.Job) -> str:
    agent = Agent("Support", instructions=job.instructions, tools=[function_tool(tool) for tool in job.tools])
    return (await Runner.run(agent, job.task)).final_output


@agentchaos.offers("turns", "expiry", "budget", "approval")
async def hardened(job: agentchaos.Job) -> str:
    from agentchaos.guards.openai_agents import GuardedRunner

    agent = Agent("Support", instructions=job.instructions, tools=[function_tool(tool) for tool in job.async_tools])
    return (await GuardedRunner(**guard_options(job)).run(agent, job.task)).final_output


@agentchaos.offers("turns", "expiry", "budget", "approval")
async def hardened_streamed(job: agentchaos.Job) -> str:
    from agentchaos.guards.openai_agents import GuardedRunner

    agent = Agent("Support", instructions=job.instructions, tools=[function_tool(tool) for tool in job.async_tools])
    result = GuardedRunner(**guard_options(job)).run_streamed(agent, job.task)
    async for _ in result.stream_events():  # A chat would show each piece of text here.
        pass
    return result.final_output
