"""Ordinary uses of LangChain's middleware, for the releases that docs/real-bugs.md lists."""

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, ToolCallLimitMiddleware
from langgraph.checkpoint.memory import InMemorySaver

import agentchaos

_THREADS = InMemorySaver()


def _chat(job, middleware):
    agent = create_agent(
        "openai:gpt-4o", job.tools, system_prompt=job.instructions, middleware=[middleware], checkpointer=_THREADS
    )
    state = agent.invoke({"messages": [("user", job.task)]}, {"configurable": {"thread_id": job.session_id}})
    return state["messages"][-1].content


@agentchaos.offers("turns")
def summarising(job):
    trigger = ("tokens", job.context_window * 3 // 4)
    return _chat(job, SummarizationMiddleware("openai:gpt-4o-mini", trigger=trigger, keep=("messages", 6)))


@agentchaos.offers("turns")
def limited(job):
    return _chat(job, ToolCallLimitMiddleware(run_limit=15, exit_behavior="end"))
