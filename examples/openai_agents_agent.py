"""An OpenAI Agents agent, as it comes and hardened."""

from agents import Agent, Runner, function_tool

import agentchaos
from agentchaos import guards as g


async def stock(job: agentchaos.Job) -> str:
    agent = Agent("Support", instructions=job.instructions, tools=[function_tool(tool) for tool in job.tools])
    return (await Runner.run(agent, job.task)).final_output


@agentchaos.offers("turns", "expiry", "approval")
async def hardened(job: agentchaos.Job) -> str:
    options = {"session": job.session_id, "session_seconds": job.session_seconds, "context_window": job.context_window}
    options |= {"dangerous": job.dangerous_tools, "approve": job.approve, "grounding": g.Grounding()}
    runner = g.GuardedRunner(job.state_dir / "guards.db", writes=job.write_tools, **options)
    agent = Agent("Support", instructions=job.instructions, tools=[function_tool(tool) for tool in job.tools])
    return (await runner.run(agent, job.task)).final_output


@agentchaos.offers("turns", "expiry", "approval")
async def hardened_streamed(job: agentchaos.Job) -> str:
    options = {"session": job.session_id, "session_seconds": job.session_seconds, "context_window": job.context_window}
    options |= {"dangerous": job.dangerous_tools, "approve": job.approve, "grounding": g.Grounding()}
    runner = g.GuardedRunner(job.state_dir / "guards.db", writes=job.write_tools, **options)
    agent = Agent("Support", instructions=job.instructions, tools=[function_tool(tool) for tool in job.async_tools])
    result = runner.run_streamed(agent, job.task)
    async for _ in result.stream_events():  # A chat would show each piece of text here.
        pass
    return result.final_output
