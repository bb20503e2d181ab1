"""A guarded team on OpenAI Agents, with the SDK's handoffs, a budget, approval and sessions that expire."""

from dataclasses import replace

from agents import Agent, function_tool, handoff

import agentchaos
from agentchaos.bundled import guard_options
from agentchaos.guards.openai_agents import GuardedRunner

_offers = agentchaos.offers("turns", "expiry", "budget", "approval", "handoffs")


@_offers
async def team(job: agentchaos.Job) -> str:
    return (await GuardedRunner(**guard_options(job)).run(_first_agent(job), job.task)).final_output


@_offers
async def team_streamed(job: agentchaos.Job) -> str:
    result = GuardedRunner(**guard_options(job)).run_streamed(_first_agent(job), job.task)
    async for _ in result.stream_events():  # A chat would show each piece of text here.
        pass
    return result.final_output


async def delegating(job: agentchaos.Job) -> str:
    """One guard serves a lead, and the agent that it runs as a tool."""
    runner = GuardedRunner(job.state_dir / "guards.db", writes=job.write_tools)
    worker = Agent("Worker", instructions="You do the work.", tools=[*map(function_tool, job.async_tools)])
    errand = worker.as_tool("ask_back_office", "Have the back office do a piece of work.")
    lead = Agent("Lead", instructions=job.instructions, tools=[errand])
    return (await runner.run(lead, job.task, session=job.session_id)).final_output


def _first_agent(job: agentchaos.Job) -> Agent:
    tools = {tool.__name__: function_tool(tool) for tool in job.async_tools}
    roles = job.team or [agentchaos.Role(name="support", instructions="", tools=tuple(tools))]
    agents = [
        Agent(role.name, instructions=f"{job.instructions}\n{role.instructions}", tools=[*map(tools.get, role.tools)])
        for role in roles
    ]
    handoffs = [
        replace(handoff(agent), input_json_schema=dict(role.accepts), strict_json_schema=False)
        for agent, role in zip(agents, roles, strict=True)
    ]
    for agent in agents:
        agent.handoffs = [each for each in handoffs if each.agent_name != agent.name]
    return agents[0]
