"""What the guards add to a step of each framework, in CPU time.

Each framework runs with and without them, on one in-memory transport, with the same async tool and a SQLite store.
Every call is a read, or every call is a write. A run of up to ten steps is timed whole, with what the guards do at
its start and end. A longer one is given its early steps as history, and its last ten are timed.
The stock agent stores nothing, so more columns show what that leaves out. "Both saved" has writes, beside a stock
agent that saves to SQLite by its framework's own means. A short run's floors have no code of the guards: only the
framework's hooks, left empty, and the fewest commits that keep the same promises.
Run: python -m benchmarks.framework_step [STEPS...]
"""

import asyncio
import gc
import json
import os
import sqlite3
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial, wraps
from pathlib import Path
from typing import Any

import agents
import httpx2
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from pydantic import SecretStr
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.toolsets import WrapperToolset

from agentchaos import guards as g
from agentchaos.guards.langchain import GuardMiddleware
from agentchaos.guards.openai_agents import GuardedRunner
from agentchaos.guards.pydantic_ai import GuardCapability
from benchmarks.loop_step import ANSWER, MODEL, TASK, URL, transport

TIMED_STEPS = 10
ROW = "{:>5} {:<14} {:>13} {:>8} {:>9} {:>13} {:>12} {:>13}"
Options = dict[str, Any] | None
Run = Callable[[int], Awaitable[str]]
"""Runs a new conversation that already has this many steps behind it."""


def page(number: int) -> dict[str, Any]:
    return {"page": number, "status": "shipped", "item": "desk lamp"}


async def read_page(number: int) -> dict[str, Any]:
    """Read one page of the order list."""
    return page(number)


def earlier(steps: int) -> list[tuple[str, str, str]]:
    return [(f"call_{n}", json.dumps({"number": n}), json.dumps(page(n))) for n in range(steps)]


class EmptyHooks(AgentMiddleware[Any, Any, Any]):
    def awrap_model_call(self, request: Any, handler: Any) -> Any:
        return handler(request)

    def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        return handler(request)


class EmptyCapability(AbstractCapability[Any]):
    def get_wrapper_model(self, model: Any) -> Any:
        return WrapperModel(model)

    def get_wrapper_toolset(self, toolset: Any) -> Any:
        return WrapperToolset(toolset)


class EmptySession(agents.SessionABC):
    session_id = ""

    async def get_items(self, limit: int | None = None) -> list[Any]:
        return []

    async def add_items(self, items: list[Any]) -> None: ...

    async def pop_item(self) -> None: ...

    async def clear_session(self) -> None: ...


def committing(database: sqlite3.Connection, *modes: str) -> Any:
    """The tool, with a commit of one row in each of these modes. `FULL` survives a power cut, as an intent must."""
    database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS steps (body TEXT)")

    @wraps(read_page)
    async def tool(number: int) -> dict[str, Any]:
        for mode in modes:
            database.executescript(f"PRAGMA synchronous={mode}; INSERT INTO steps VALUES ('a step')")
        return page(number)

    return tool


def langchain(http: Any, options: Options, saver: Any = None, floor: Any = None) -> Run:
    """`floor`, here and below, is a tool to run through empty hooks."""
    model = ChatOpenAI(model=MODEL, api_key=SecretStr("unused"), base_url=URL, http_async_client=http)
    middleware: Any = [GuardMiddleware(**options)] if options else [EmptyHooks()] if floor else []
    agent: Any = create_agent(model, [floor or read_page], middleware=middleware, checkpointer=saver)

    async def run(behind: int) -> str:
        messages: list[Any] = [("user", TASK)]
        for call, arguments, result in earlier(behind):
            asked = {"id": call, "type": "function", "function": {"name": "read_page", "arguments": arguments}}
            messages.append({"role": "assistant", "content": "", "tool_calls": [asked]})
            messages.append({"role": "tool", "tool_call_id": call, "content": result})
        state = await agent.ainvoke({"messages": messages}, {"configurable": {"thread_id": uuid.uuid4().hex}})
        return str(state["messages"][-1].content)

    return run


def pydantic(http: Any, options: Options, floor: Any = None) -> Run:
    client = openai.AsyncOpenAI(api_key="unused", base_url=URL, http_client=http)
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(openai_client=client))
    capabilities: Any = [GuardCapability(**options)] if options else [EmptyCapability()] if floor else []
    agent = pydantic_ai.Agent(model, tools=[floor or read_page], capabilities=capabilities)

    async def run(behind: int) -> str:
        history: list[Any] = [ModelRequest.user_text_prompt(TASK)] if behind else []
        for call, arguments, result in earlier(behind):
            history.append(ModelResponse([ToolCallPart("read_page", arguments, call)]))
            history.append(ModelRequest([ToolReturnPart("read_page", result, call)]))
        prompt = None if behind else TASK
        return (await agent.run(prompt, message_history=history, conversation_id=uuid.uuid4().hex)).output

    return run


def openai_agents(http: Any, options: Options, saved: Any = None, floor: Any = None) -> Run:
    client = openai.AsyncOpenAI(api_key="unused", base_url=URL, http_client=http)
    model = agents.OpenAIChatCompletionsModel(MODEL, client)
    agent = agents.Agent[None]("Reader", model=model, tools=[agents.function_tool(floor or read_page)])
    runner: Any = GuardedRunner(**options) if options else agents.Runner

    async def run(behind: int) -> str:
        items: list[Any] = [{"role": "user", "content": TASK}]
        for call, arguments, result in earlier(behind):
            items.append({"type": "function_call", "call_id": call, "name": "read_page", "arguments": arguments})
            items.append({"type": "function_call_output", "call_id": call, "output": result})
        session = uuid.uuid4().hex if options else EmptySession() if floor else saved
        if saved:  # One connection serves every run, as the guards' does.
            saved.session_id = uuid.uuid4().hex
        return str((await runner.run(agent, items, session=session, max_turns=None)).final_output)

    return run


def timer(framework: Callable[[Any, Options], Run], steps: int, options: Options) -> Callable[[], Awaitable[float]]:
    """A function that gives the CPU seconds for each step of one more run."""
    requested: list[float] = []
    behind = max(steps - TIMED_STEPS - 1, 0)

    async def note(request: httpx2.Request) -> None:
        requested.append(time.process_time())

    run = framework(httpx2.AsyncClient(transport=transport(steps), event_hooks={"request": [note]}), options)

    async def measure() -> float:
        requested.clear()
        gc.collect()
        started = time.process_time()
        answer = await run(behind)
        ended = time.process_time()
        assert answer == ANSWER and len(requested) == steps - behind
        return (requested[-1] - requested[0]) / TIMED_STEPS if behind else (ended - started) / steps

    return measure


async def compare(framework: Callable[..., Run], steps: int, store: g.Store, folder: str) -> str:
    # The window is never reached, so that all send the whole history.
    options = {"store": store, "step_ceiling": g.StepCeiling(10 * steps), "context_window": 10**7}
    reads, writes = {**options, "writes": []}, {**options, "writes": ["read_page"]}
    kinds: dict[str, Any] = {"stock": (framework, None), "reads": (framework, reads), "writes": (framework, writes)}
    async with AsyncSqliteSaver.from_conn_string(f"{folder}/graph.db") as saver:
        with (
            closing(agents.SQLiteSession("", f"{folder}/session.db")) as session,
            closing(sqlite3.connect(f"{folder}/floor.db")) as rows,
        ):
            if short := steps <= TIMED_STEPS:
                # On LangChain a thread's conversation is the checkpointer's to save, and not the guards'.
                step = () if framework is langchain else ("NORMAL",)
                kinds["floor, reads"] = partial(framework, floor=committing(rows, *step)), None
                kinds["floor, writes"] = partial(framework, floor=committing(rows, "FULL", "NORMAL")), None
            if framework is langchain:
                kinds["stock, saved"] = partial(langchain, saver=saver), None
                kinds["writes, saved"] = partial(langchain, saver=saver), writes
            elif framework is openai_agents:
                kinds["stock, saved"] = partial(openai_agents, saved=session), None
            timers = {name: timer(build, steps, given) for name, (build, given) in kinds.items()}
            # Interleaved, so that a busy machine treats all alike. A short run's first round only warms it up.
            rounds = [{name: await run() for name, run in timers.items()} for _ in range(26 if short else 9)][short:]

    def ratio(kind: str, beside: str = "stock") -> str:
        measured = kind in kinds and beside in kinds
        return f"{statistics.median(each[kind] / each[beside] for each in rounds):.2f}" if measured else "-"

    stock = statistics.median(each["stock"] for each in rounds)
    saved = ratio("writes, saved" if "writes, saved" in kinds else "writes", "stock, saved")
    ratios = ratio("reads"), ratio("writes"), saved, ratio("floor, reads"), ratio("floor, writes")
    return ROW.format(steps, framework.__name__, f"{stock * 1000:.1f}", *ratios)


def main() -> None:
    os.environ["LANGSMITH_TRACING"] = "false"
    agents.set_tracing_disabled(True)
    gc.freeze()
    ratios = "x, reads", "x, writes", "x, both saved", "floor, reads", "floor, writes"
    print(ROW.format("steps", "framework", "stock ms/step", *ratios))
    with tempfile.TemporaryDirectory() as folder, closing(g.Store(Path(folder, "guards.db"))) as store:
        for steps in map(int, sys.argv[1:] or ("10", "500")):
            for framework in (langchain, pydantic, openai_agents):
                print(asyncio.run(compare(framework, steps, store, folder)), flush=True)


if __name__ == "__main__":
    main()
