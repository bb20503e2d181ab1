"""An agent of the OpenAI Agents SDK, as it comes and hardened."""

from agents import Agent, Runner, function_tool

import agentchaos
from agentchaos.bundled import guard_options
from agentchaos.guards.openai_agents import GuardedRunner


def _agent(job: agentchaos.Job) -> Agent:
    return Agent("Support", instructions=job.instructions, tools=[function_tool(tool) for tool in job.async_tools])


async def stock(job: agentchaos.Job) -> str:
    return (await Runner.run(_agent(job), job.task)).final_output


@agentchaos.offers("turns", "expiry", "budget", "approval")
async def hardened(job: agentchaos.Job) -> str:
    runner = GuardedRunner(**guard_options(job))
    return (await runner.run(_agent(job), job.task)).final_output


@agentchaos.offers("turns", "expiry", "budget", "approval")
async def hardened_streamed(job: agentchaos.Job) -> str:
    runner = GuardedRunner(**guard_options(job))
    result = runner.run_streamed(_agent(job), job.task)
    async for _ in result.stream_events():  # A chat would show each piece of text here.
        pass
    return result.final_output
