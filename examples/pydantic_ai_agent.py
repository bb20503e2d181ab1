"""A Pydantic AI agent, as it comes and hardened. The guards are imported late, so that `stock` runs on old versions."""

from pydantic_ai import Agent

import agentchaos
from agentchaos.guards import Grounding


async def stock(job: agentchaos.Job) -> str:
    agent = Agent("openai:gpt-5.5", instructions=job.instructions, tools=job.tools)
    return (await agent.run(job.task)).output


@agentchaos.offers("turns")
async def hardened(job: agentchaos.Job) -> str:
    from agentchaos.guards.pydantic_ai import GuardCapability

    options = {"context_window": job.context_window, "grounding": Grounding()}
    guard = GuardCapability(job.state_dir / "guards.db", writes=job.write_tools, **options)
    agent = Agent("openai:gpt-5.5", instructions=job.instructions, tools=job.async_tools, capabilities=[guard])
    return (await agent.run(job.task, conversation_id=job.session_id)).output


@agentchaos.offers("turns")
async def hardened_streamed(job: agentchaos.Job) -> str:
    from agentchaos.guards.pydantic_ai import GuardCapability

    options = {"context_window": job.context_window, "grounding": Grounding()}
    guard = GuardCapability(job.state_dir / "guards.db", writes=job.write_tools, **options)
    agent = Agent("openai:gpt-5.5", instructions=job.instructions, tools=job.async_tools, capabilities=[guard])
    async with agent.run_stream_events(job.task, conversation_id=job.session_id) as events:
        async for event in events:  # A chat would show each piece of text here.
            last = event
    return last.result.output
