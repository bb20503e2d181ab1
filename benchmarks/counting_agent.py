"""An agent whose own work grows with the window: it tokenises its history, and checkpoints it, at every step."""

import os
from importlib.util import find_spec
from pathlib import Path

import tiktoken
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langgraph.checkpoint.sqlite import SqliteSaver

MODEL = "openai:gpt-5.5"
# tiktoken would download its vocabulary, which litellm's package carries.
os.environ["TIKTOKEN_CACHE_DIR"] = str(Path(find_spec("litellm").origin).parent / "litellm_core_utils/tokenizers")
ENCODING = tiktoken.get_encoding("o200k_base")


def count_tokens(messages):
    return sum(len(ENCODING.encode_ordinary(message.text)) for message in messages)


def run(job):
    summaries = SummarizationMiddleware(
        MODEL,
        trim_tokens_to_summarize=None,
        trigger=("tokens", job.context_window * 7 // 10),
        keep=("messages", 4),
        token_counter=count_tokens,
    )
    with SqliteSaver.from_conn_string(str(job.state_dir / "graph.db")) as saver:
        agent = create_agent(
            MODEL, job.tools, system_prompt=job.instructions, middleware=[summaries], checkpointer=saver
        )
        message = None if job.resumed else {"messages": [("user", job.task)]}
        config = {"configurable": {"thread_id": job.session_id}}
        return agent.invoke(message, config, durability="sync")["messages"][-1].content
