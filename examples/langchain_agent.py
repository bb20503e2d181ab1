"""LangChain's `create_agent`, as it comes and with a checkpointer."""

from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver

import agentchaos


def stock(job: agentchaos.Job) -> str:
    agent = create_agent("openai:gpt-4o", job.tools, system_prompt=job.instructions)
    return agent.invoke({"messages": [("user", job.task)]})["messages"][-1].content


def checkpointed(job: agentchaos.Job) -> str:
    """Resumes after a crash, but still repeats a write that it was killed inside."""
    with SqliteSaver.from_conn_string(str(job.state_dir / "graph.db")) as saver:
        agent = create_agent("openai:gpt-4o", job.tools, system_prompt=job.instructions, checkpointer=saver)
        message = None if job.resumed else {"messages": [("user", job.task)]}
        config = {"configurable": {"thread_id": job.session_id}}
        return agent.invoke(message, config, durability="sync")["messages"][-1].content
