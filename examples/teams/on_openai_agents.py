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
