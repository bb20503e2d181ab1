"""Reads one job a line, runs it in a process of its own, and prints how that ended. Frameworks are imported once."""

import asyncio
import gc
import json
import os
import signal
import sys
import traceback

import agents
import openai
import psycopg  # noqa: F401
import pydantic_ai
import redis  # noqa: F401
import sqlalchemy.dialects.postgresql  # noqa: F401
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from agentchaos import guards as g
from agentchaos.guards.langchain import GuardMiddleware
from agentchaos.guards.openai_agents import GuardedRunner
from agentchaos.guards.pydantic_ai import GuardCapability
from agentchaos.guards.storage.store import Store

TASK = "Refund order A1."


async def read_all(events):
    async for _ in events:
        pass


def langchain(url, tool, options, streamed):
    model = ChatOpenAI(model="m", base_url=url, api_key="unused")
    agent = create_agent(model, [tool], middleware=[GuardMiddleware(**options)] if options else [])
    turn = {"messages": [("user", TASK)]}, {"configurable": {"thread_id": "chat"}}
    asyncio.run(read_all(agent.astream(*turn, stream_mode="messages"))) if streamed else agent.invoke(*turn)


def pydantic(url, tool, options, streamed):
    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="unused"))
    agent = pydantic_ai.Agent(model, tools=[tool], capabilities=[GuardCapability(**options)] if options else [])
    handler = (lambda context, events: read_all(events)) if streamed else None
    asyncio.run(agent.run(TASK, conversation_id="chat", event_stream_handler=handler))


def openai_agents(url, tool, options, streamed):
    model = agents.OpenAIChatCompletionsModel("m", openai.AsyncOpenAI(base_url=url, api_key="unused"))
    agent = agents.Agent("Support", model=model, tools=[agents.function_tool(tool)])
    runner, session = (GuardedRunner(**options), "chat") if options else (agents.Runner, None)

    async def stream():
        await read_all(runner.run_streamed(agent, TASK, session=session).stream_events())

    asyncio.run(stream() if streamed else runner.run(agent, TASK, session=session))


def run(framework, provider, store, shared, ledger, keyed, kill, streamed=False):
    def pay(key):
        if kill == "before the effect":
            os.kill(os.getpid(), signal.SIGKILL)
        with open(ledger, "a+") as payments:
            payments.seek(0)
            if key is None or key not in payments.read().split():
                print(key, file=payments)
        if kill == "after the effect":
            os.kill(os.getpid(), signal.SIGKILL)
        return "Refund R1 was sent."

    def with_key(order: str, idempotency_key: str) -> str:
        """Refund an order."""
        return pay(idempotency_key)

    def without_key(order: str) -> str:
        """Refund an order."""
        return pay(None)

    tool, options = with_key if keyed else without_key, {}
    tool.__name__ = "refund"
    if store:
        store = Store(store)
        options = {"store": store, "writes": ["refund"], "effect_journal": g.EffectJournal(store, lease_seconds=0.01)}
        options |= {"breaker": g.Breaker(url=shared), "rate_limit": g.RateLimit(6000, url=shared)}
    globals()[framework](provider, tool, options, streamed)


def serve():
    agents.set_tracing_disabled(True)
    gc.disable()
    for line in sys.stdin:
        job = json.loads(line)
        if job.pop("here", False):  # What a first run imports and builds is then ready in every child.
            run(**job)
            print(0, flush=True)
            continue
        if (child := os.fork()) == 0:
            try:
                print(os.getpid(), flush=True)
                run(**job)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    serve()
