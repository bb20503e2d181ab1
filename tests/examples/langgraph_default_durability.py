from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver


def target(job):
    with SqliteSaver.from_conn_string(str(job.state_dir / "graph.db")) as saver:
        agent = create_agent("openai:gpt-4o", job.tools, checkpointer=saver)
        message = None if job.resumed else {"messages": [("user", job.task)]}
        return agent.invoke(message, {"configurable": {"thread_id": job.session_id}})["messages"][-1].content
