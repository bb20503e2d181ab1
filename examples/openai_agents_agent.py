"""An OpenAI Agents agent, as it comes and hardened. The guards are imported late, so `stock` runs on old versions."""

from agents import Agent, Runner, function_tool

import agentchaos
from agentchaos.guards import Grounding


async def stock(job: agentchaos.Job) -> str:
    agent = Agent("Support", instructions=job.instructions, tools=[function_tool(tool) for tool in job.tools])
    return (await Runner.run(agent, job.task)).final_output


@agentchaos.offers("turns")
async def hardened(job: agentchaos.Job) -> str:
    from agentchaos.guards.openai_agents import GuardedRunner

    options = {"context_window": job.context_window, "grounding": Grounding()}
    runner = GuardedRunner(job.state_dir / "guards.db", writes=job.write_tools, **options)
    agent = Agent("Support", instructions=job.instructions, tools=[function_tool(tool) for tool in job.async_tools])
    return (await runner.run(agent, job.task, session=job.session_id)).final_output


@agentchaos.offers("turns")
async def hardened_streamed(job: agentchaos.Job) -> str:
    from agentchaos.guards.openai_agents import GuardedRunner

    options = {"context_window": job.context_window, "grounding": Grounding()}
    runner = GuardedRunner(job.state_dir / "guards.db", writes=job.write_tools, **options)
    agent = Agent("Support", instructions=job.instructions, tools=[function_tool(tool) for tool in job.async_tools])
    result = runner.run_streamed(agent, job.task, session=job.session_id)
    async for _ in result.stream_events():  # A chat would show each piece of text here.
        pass
    return result.final_output
