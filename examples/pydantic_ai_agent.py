"""A Pydantic AI agent, as it comes and hardened."""

from pydantic_ai import Agent

import agentchaos
from agentchaos import guards as g


async def stock(job: agentchaos.Job) -> str:
    agent = Agent("openai:gpt-5.5", instructions=job.instructions, tools=job.tools)
    return (await agent.run(job.task)).output


@agentchaos.offers("turns", "expiry", "approval")
async def hardened(job: agentchaos.Job) -> str:
    options = {"session": job.session_id, "session_seconds": job.session_seconds, "context_window": job.context_window}
    options |= {"dangerous": job.dangerous_tools, "approve": job.approve, "grounding": g.Grounding()}
    guard = g.GuardCapability(job.state_dir / "guards.db", writes=job.write_tools, **options)
    agent = Agent("openai:gpt-5.5", instructions=job.instructions, tools=job.async_tools, capabilities=[guard])
    return (await agent.run(job.task)).output


@agentchaos.offers("turns", "expiry", "approval")
async def hardened_streamed(job: agentchaos.Job) -> str:
    options = {"session": job.session_id, "session_seconds": job.session_seconds, "context_window": job.context_window}
    options |= {"dangerous": job.dangerous_tools, "approve": job.approve, "grounding": g.Grounding()}
    guard = g.GuardCapability(job.state_dir / "guards.db", writes=job.write_tools, **options)
    agent = Agent("openai:gpt-5.5", instructions=job.instructions, tools=job.async_tools, capabilities=[guard])
    async with agent.run_stream_events(job.task) as events:
        async for event in events:  # A chat would show each piece of text here.
            last = event
    return last.result.output
