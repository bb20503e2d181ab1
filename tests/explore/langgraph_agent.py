"""LangGraph with `SqliteSaver` and nothing changed, streaming as a chat front end would."""

from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver


def streaming(job):
    with SqliteSaver.from_conn_string(str(job.state_dir / "graph.db")) as saver:
        agent = create_agent("openai:gpt-4o", job.tools, system_prompt=job.instructions, checkpointer=saver)
        message = None if job.resumed else {"messages": [("user", job.task)]}
        config = {"configurable": {"thread_id": job.session_id}}
        for _ in agent.stream(message, config, stream_mode="messages"):
            pass
        return agent.get_state(config).values["messages"][-1].content
