"""A guarded team on LangChain, with a budget, approval and sessions that expire.

One agent speaks as the role in charge, which a middleware of the application's chooses.
"""

from langchain.agents import create_agent
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import SystemMessage
from langchain_core.tools import StructuredTool

import agentchaos
from agentchaos.bundled import guard_options
from agentchaos.guards.langchain import GuardMiddleware

_offers = agentchaos.offers("turns", "expiry", "budget", "approval", "handoffs")


@_offers
async def team(job: agentchaos.Job) -> str:
    return (await _agent(job).ainvoke({"messages": [("user", job.task)]}))["messages"][-1].text


@_offers
async def team_streamed(job: agentchaos.Job) -> str:
    async for mode, data in _agent(job).astream({"messages": [("user", job.task)]}, stream_mode=["messages", "values"]):
        if mode == "values":  # A chat would show the others.
            state = data
    return state["messages"][-1].text


async def delegating(job: agentchaos.Job) -> str:
    """One guard serves a lead, and the agent that it runs as a tool."""
    writes = [*job.write_tools, "ask_back_office"]
    guard = GuardMiddleware(job.state_dir / "guards.db", writes=writes, session=job.session_id)
    worker = create_agent("openai:gpt-5.5", job.async_tools, system_prompt="You do the work.", middleware=[guard])

    async def ask_back_office(request: str) -> str:
        """Have the back office do a piece of work."""
        return (await worker.ainvoke({"messages": [("user", request)]}))["messages"][-1].text

    lead = create_agent("openai:gpt-5.5", [ask_back_office], system_prompt=job.instructions, middleware=[guard])
    return (await lead.ainvoke({"messages": [("user", job.task)]}))["messages"][-1].text


def _agent(job: agentchaos.Job):
    roles = {f"transfer_to_{role.name}": role for role in job.team}

    @wrap_model_call
    async def as_role(request, handler):
        done = [each.name for each in request.messages if each.type == "tool" and each.status == "success"]
        role = next((roles[name] for name in reversed(done) if name in roles), job.team[0])
        tools = [tool for tool in request.tools if tool.name in role.tools or roles.get(tool.name, role) is not role]
        prompt = SystemMessage(f"{job.instructions}\n{role.instructions}")
        return await handler(request.override(system_message=prompt, tools=tools))

    transfers = [
        StructuredTool(name=name, description=role.instructions, args_schema=dict(role.accepts), func=_transfer)
        for name, role in roles.items()
    ]
    guard = GuardMiddleware(**guard_options(job))
    middleware = [as_role, guard] if roles else [guard]
    tools = [*job.async_tools, *transfers]
    return create_agent("openai:gpt-5.5", tools, system_prompt=job.instructions, middleware=middleware)


def _transfer(**data) -> str:
    return "Transferred."
