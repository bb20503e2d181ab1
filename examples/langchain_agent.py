"""LangChain's `create_agent`, as it comes, with a checkpointer, and hardened."""

from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver

import agentchaos
from agentchaos import guards as g


def stock(job: agentchaos.Job) -> str:
    agent = create_agent("openai:gpt-5.5", job.tools, system_prompt=job.instructions)
    return agent.invoke({"messages": [("user", job.task)]})["messages"][-1].content


def checkpointed(job: agentchaos.Job) -> str:
    """Resumes after a crash, but still repeats a write that it was killed inside."""
    with SqliteSaver.from_conn_string(str(job.state_dir / "graph.db")) as saver:
        agent = create_agent("openai:gpt-5.5", job.tools, system_prompt=job.instructions, checkpointer=saver)
        message = None if job.resumed else {"messages": [("user", job.task)]}
        config = {"configurable": {"thread_id": job.session_id}}
        return agent.invoke(message, config, durability="sync")["messages"][-1].content


@agentchaos.offers("turns", "expiry", "approval")
def hardened(job: agentchaos.Job) -> str:
    options = {"session": job.session_id, "session_seconds": job.session_seconds, "context_window": job.context_window}
    options |= {"dangerous": job.dangerous_tools, "approve": job.approve, "grounding": g.Grounding()}
    guard = g.GuardMiddleware(job.state_dir / "guards.db", writes=job.write_tools, **options)
    agent = create_agent("openai:gpt-5.5", job.tools, system_prompt=job.instructions, middleware=[guard])
    return agent.invoke({"messages": [("user", job.task)]})["messages"][-1].content


@agentchaos.offers("turns", "expiry", "approval")
async def hardened_streamed(job: agentchaos.Job) -> str:
    options = {"session": job.session_id, "session_seconds": job.session_seconds, "context_window": job.context_window}
    options |= {"dangerous": job.dangerous_tools, "approve": job.approve, "grounding": g.Grounding()}
    guard = g.GuardMiddleware(job.state_dir / "guards.db", writes=job.write_tools, **options)
    agent = create_agent("openai:gpt-5.5", job.async_tools, system_prompt=job.instructions, middleware=[guard])
    shown = {}
    async for chunk, source in agent.astream({"messages": [("user", job.task)]}, stream_mode="messages"):
        if source["langgraph_node"] == "model":
            shown[chunk.id] = shown.get(chunk.id, "") + chunk.text  # A chat would show each piece here.
    return shown.popitem()[1]


@agentchaos.offers("turns")
def hardened_checkpointed(job: agentchaos.Job) -> str:
    options = {"context_window": job.context_window, "grounding": g.Grounding()}
    guard = g.GuardMiddleware(job.state_dir / "guards.db", writes=job.write_tools, **options)
    with SqliteSaver.from_conn_string(str(job.state_dir / "graph.db")) as saver:
        agent = create_agent(
            "openai:gpt-5.5", job.tools, system_prompt=job.instructions, middleware=[guard], checkpointer=saver
        )
        message = None if job.resumed else {"messages": [("user", job.task)]}
        config = {"configurable": {"thread_id": job.session_id}}
        # By default a checkpoint is written in the background, and a kill can come first.
        return agent.invoke(message, config, durability="sync")["messages"][-1].content
