"""A guarded team on Pydantic AI, with a budget, approval and sessions that expire.

One agent speaks as the role in charge, whose instructions and tools it chooses at each step.
"""

from pydantic_ai import Agent, FunctionToolset, RunContext, Tool

import agentchaos
from agentchaos.bundled import guard_options
from agentchaos.guards.pydantic_ai import GuardCapability

_offers = agentchaos.offers("turns", "expiry", "budget", "approval", "handoffs")


@_offers
async def team(job: agentchaos.Job) -> str:
    return (await _agent(job).run(job.task)).output


@_offers
async def team_streamed(job: agentchaos.Job) -> str:
    async with _agent(job).run_stream_events(job.task) as events:
        async for event in events:  # A chat would show each piece of text here.
            last = event
    return last.result.output


async def delegating(job: agentchaos.Job) -> str:
    """One guard serves a lead, and the agent that it runs as a tool."""
    guard = GuardCapability(job.state_dir / "guards.db", writes=[*job.write_tools, "ask_back_office"])
    worker = Agent("openai:gpt-5.5", instructions="You do the work.", tools=job.async_tools, capabilities=[guard])

    async def ask_back_office(request: str) -> str:
        """Have the back office do a piece of work."""
        return (await worker.run(request)).output

    lead = Agent("openai:gpt-5.5", instructions=job.instructions, tools=[ask_back_office], capabilities=[guard])
    return (await lead.run(job.task, conversation_id=job.session_id)).output


def _agent(job: agentchaos.Job) -> Agent:
    roles = {f"transfer_to_{role.name}": role for role in job.team}

    def in_charge(ctx: RunContext) -> agentchaos.Role:
        parts = [part for message in ctx.messages for part in message.parts]
        done = [part.tool_name for part in parts if part.part_kind == "tool-return" and part.outcome == "success"]
        return next((roles[name] for name in reversed(done) if name in roles), job.team[0])

    def instructions(ctx: RunContext) -> str:
        return f"{job.instructions}\n{in_charge(ctx).instructions}" if roles else job.instructions

    def is_offered(ctx: RunContext, tool) -> bool:
        return not roles or tool.name in (role := in_charge(ctx)).tools or roles.get(tool.name, role) is not role

    transfers = [Tool.from_schema(_transfer, name, role.instructions, role.accepts) for name, role in roles.items()]
    toolset = FunctionToolset([*job.async_tools, *transfers]).filtered(is_offered)
    guard = GuardCapability(**guard_options(job))
    return Agent("openai:gpt-5.5", instructions=instructions, toolsets=[toolset], capabilities=[guard])


async def _transfer(**data) -> str:
    return "Transferred."
