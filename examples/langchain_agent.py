"""LangChain's `create_agent`, as it comes, with a checkpointer, and hardened."""

import json

from langchain.agents import create_agent
from langchain.agents.middleware import after_model, wrap_model_call
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver

import agentchaos
from agentchaos import guards as g
from examples import hardening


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


@agentchaos.offers("turns", "approval")
def hardened(job: agentchaos.Job) -> str:
    def send(messages, request, handler):
        response = handler(request.override(messages=messages))
        reply = response.result[-1]
        calls = [*reply.tool_calls, *reply.invalid_tool_calls]
        hardening.require_whole(reply.response_metadata.get("finish_reason"), reply.text or calls)
        for call, unique in zip(calls, hardening.unique_ids(call["id"] for call in calls), strict=True):
            call["id"] = unique
        return response

    with hardening.Run(job) as run, SqliteSaver.from_conn_string(str(job.state_dir / "graph.db")) as saver:
        ask = run.model(send, read=_read, write=HumanMessage)

        @wrap_model_call
        def guarded(request, handler):
            return ask(messages=request.messages, request=request, handler=handler)

        model = ChatOpenAI(model="gpt-5.5", max_retries=0)
        agent = create_agent(
            model,
            run.tools(),
            system_prompt=job.instructions,
            middleware=[guarded, _refuse_bad_json],
            checkpointer=saver,
        )
        message = None if job.resumed else {"messages": [("user", job.task)]}
        config = {"configurable": {"thread_id": job.session_id}}
        # By default a checkpoint is written in the background, and a kill can come first.
        return run.answer(agent.invoke(message, config, durability="sync")["messages"][-1].text)


@after_model(can_jump_to=["model"])
def _refuse_bad_json(state, runtime):
    """Left alone, LangChain ends the run with an empty answer."""
    reply = state["messages"][-1]
    if not reply.invalid_tool_calls:
        return None
    refusal = "Error: no call of this reply ran, since some arguments were not valid JSON. Send them again."
    calls = [*reply.tool_calls, *reply.invalid_tool_calls]
    return {"messages": [ToolMessage(refusal, tool_call_id=call["id"]) for call in calls], "jump_to": "model"}


def _read(message) -> g.Message:
    role = {"human": "user", "ai": "assistant", "tool": "tool"}[message.type]
    calls = tuple(g.ToolCall(c["id"], c["name"], json.dumps(c["args"])) for c in getattr(message, "tool_calls", ()))
    return g.Message(role, message.text, calls, getattr(message, "tool_call_id", ""))
