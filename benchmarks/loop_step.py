"""The guarded loop's cost for each step, beside a bare SDK loop and LangGraph with its SQLite checkpointer.

All use the openai SDK, unstreamed, on one in-memory transport, and call the same sync tool.
The bare loop passes `messages=`, which the SDK walks at every step; the guarded loop avoids that walk.
Run: python benchmarks/loop_step.py [STEPS...]
"""

import asyncio
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx2
import openai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from pydantic import SecretStr

from agentchaos import guards as g
from agentchaos.loop import Agent, Guards, OpenAIChat

MODEL, TASK, ANSWER = "gpt-5.5", "Read every page.", "All read."
URL = "http://localhost/v1"


def read_page(number: int) -> dict[str, Any]:
    """Read one page of the order list."""
    return {"page": number, "status": "shipped", "item": "desk lamp"}


def transport(steps: int) -> httpx2.MockTransport:
    def answer(request: httpx2.Request) -> httpx2.Response:
        done = request.content.count(b'"tool_call_id"')
        function = {"name": "read_page", "arguments": json.dumps({"number": done})}
        call = {"id": f"call_{done}", "type": "function", "function": function}
        said = {"content": None, "tool_calls": [call]} if done < steps - 1 else {"content": ANSWER}
        finish = "tool_calls" if done < steps - 1 else "stop"
        choice = {"index": 0, "message": {"role": "assistant", **said}, "finish_reason": finish}
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        body = {"id": f"r{done}", "object": "chat.completion", "created": 0, "model": MODEL, "usage": usage}
        return httpx2.Response(200, json={**body, "choices": [choice]})

    return httpx2.MockTransport(answer)


def bare(steps: int, database: Path) -> str:
    client = openai.OpenAI(api_key="unused", base_url=URL, http_client=httpx2.Client(transport=transport(steps)))
    tools: Any = [{"type": "function", "function": g.Tool.of(read_page).spec._asdict()}]
    messages: Any = [{"role": "user", "content": TASK}]
    while True:
        message: Any = client.chat.completions.create(model=MODEL, messages=messages, tools=tools).choices[0].message
        if not message.tool_calls:
            return str(message.content)
        messages.append(message.to_dict())
        for call in message.tool_calls:
            result = json.dumps(read_page(**json.loads(call.function.arguments)))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def guarded(steps: int, database: Path, *, writes: bool = False) -> str:
    def client() -> openai.AsyncOpenAI:
        http = httpx2.AsyncClient(transport=transport(steps))
        return openai.AsyncOpenAI(api_key="unused", base_url=URL, http_client=http)

    model = OpenAIChat(MODEL, stream=False, client=client)
    with closing(g.Store(database)) as store:
        guards = Guards.on(
            store,
            step_ceiling=g.StepCeiling(steps),
            budget=g.Budget(tokens=10**9, usd=10**6, seconds=3600),
            rate_limit=g.RateLimit(10**6),
            concurrency_cap=g.ConcurrencyCap(10),
            model_fallback=g.ModelFallback(model),
            early_stop=g.EarlyStop(),
            tool_narrowing=g.ToolNarrowing({"read_page": ["page"]}),
            conflict_rule=g.ConflictRule(frozenset({"adviser"})),
        )
        # The window is never reached, so that all send the whole history.
        tools = [g.Tool.of(read_page, writes=writes)]
        return asyncio.run(Agent(model, tools=tools, guards=guards, context_window=10**7).run(TASK))


def journalled(steps: int, database: Path) -> str:
    """Every call is a write, whose intent is flushed to disk. The other loops have nothing like it."""
    return guarded(steps, database, writes=True)


def langgraph(steps: int, database: Path) -> str:
    http = httpx2.Client(transport=transport(steps))
    model = ChatOpenAI(model=MODEL, api_key=SecretStr("unused"), base_url=URL, http_client=http)
    with SqliteSaver.from_conn_string(str(database)) as saver:
        agent: Any = create_agent(model, [read_page], checkpointer=saver)
        state = agent.invoke({"messages": [("user", TASK)]}, {"configurable": {"thread_id": "1"}})
    return str(state["messages"][-1].content)


def measure(loop: Callable[[int, Path], str], steps: int) -> tuple[float, int]:
    """CPU seconds for each step, set-up included, and bytes left on disk."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        answer = loop(steps, Path(folder, "state.db"))
        seconds = time.process_time() - started
        assert answer == ANSWER
        return seconds / steps, sum(file.stat().st_size for file in Path(folder).iterdir())


def main() -> None:
    os.environ["LANGSMITH_TRACING"] = "false"
    loops = (bare, guarded, journalled, langgraph)
    for loop in loops:
        measure(loop, 3)
    print(f"{'steps':>5} {'loop':<10} {'ms/step':>8} {'x bare':>7} {'x langgraph':>12} {'on disk, kB':>12}")
    for steps in map(int, sys.argv[1:] or ("10", "50", "200")):
        # Interleaved, and the best of each taken, so that a busy machine treats all alike.
        rounds = [[measure(loop, steps) for loop in loops] for _ in range(max(1, 150 // steps))]
        best = [min(results) for results in zip(*rounds, strict=True)]
        for loop, (seconds, size) in zip(loops, best, strict=True):
            ratios = f"{seconds / best[0][0]:>7.2f} {seconds / best[-1][0]:>12.2f}"
            print(f"{steps:>5} {loop.__name__:<10} {seconds * 1000:>8.2f} {ratios} {size / 1000:>12.0f}")


if __name__ == "__main__":
    main()
