"""A hotel's assistants on LangChain, Pydantic AI and OpenAI Agents, with the hotel's own tools."""

import asyncio
import contextvars
import hashlib
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx

API = "https://hotel.invalid"
SYSTEM = "You are the front desk of a hotel."
BAD_TEXT = re.compile(r"\s*(<!doctype|<html|error:|error \d|\d{3} )", re.I)
KEY = contextvars.ContextVar("key", default="")


def get_booking(reference: str) -> dict:
    """Look up a booking."""
    return httpx.get(f"{API}/bookings/{reference}").raise_for_status().json()


def search_policies(query: str) -> str:
    """Search the hotel's policies."""
    return httpx.get(f"{API}/policies", params={"q": query}).raise_for_status().text


def refund_deposit(reference: str, amount: float) -> dict:
    """Refund an amount of a booking's deposit."""
    headers = {"Idempotency-Key": KEY.get()} if KEY.get() else {}
    body = {"reference": reference, "amount": amount}
    return httpx.post(f"{API}/refunds", json=body, headers=headers).raise_for_status().json()


TOOLS = {tool.__name__: tool for tool in (get_booking, search_policies, refund_deposit)}


def checked(name, result):
    if not isinstance(result, TOOLS[name].__annotations__["return"]):
        raise ValueError(f"unexpected result {str(result)[:200]!r}")
    if isinstance(result, str) and (not result.strip() or BAD_TEXT.match(result)):
        raise ValueError(f"bad result {result[:200]!r}")
    if isinstance(result, dict) and result.get("error"):
        raise ValueError(result["error"])
    return result


def problem_details(message: str, clip_first: bool = False) -> str:
    """A LangChain agent that shows results as Markdown tables, and failures as RFC 9457 problem documents."""
    from langchain.agents import create_agent
    from langchain.agents.middleware import wrap_tool_call
    from langchain_core.messages import ToolMessage

    def table(value):
        if not isinstance(value, dict):
            return value
        return "| field | value |\n|---|---|\n" + "\n".join(f"| {key} | {item} |" for key, item in value.items())

    @wrap_tool_call
    def present(request, handler):
        call = request.tool_call
        try:
            reply = handler(request)
            if reply.status == "error":
                return reply
            value = reply.content
            if clip_first and len(value) > 6000:
                return ToolMessage(value[:6000] + "\n[clipped]", tool_call_id=call["id"])
            if call["name"] != "search_policies":
                value = json.loads(value)
            text = table(checked(call["name"], value))
            return ToolMessage(text if len(text) <= 6000 else text[:6000] + "\n[clipped]", tool_call_id=call["id"])
        except Exception as error:
            detail = ("Outcome unknown. " if call["name"] == "refund_deposit" else "") + str(error)[:400]
            problem = {"type": "about:blank", "title": "Bad Gateway", "status": 502, "detail": detail}
            return ToolMessage(json.dumps(problem), tool_call_id=call["id"], status="error")

    agent = create_agent("openai:gpt-5.5", list(TOOLS.values()), system_prompt=SYSTEM, middleware=[present])
    last = agent.invoke({"messages": [("user", message)]}, {"recursion_limit": 50})["messages"][-1]
    if not last.text.strip() or last.response_metadata.get("finish_reason") in ("length", "content_filter"):
        raise RuntimeError("the reply was cut off or empty")
    return last.text


def clips_before_checking(message: str) -> str:
    """Flaw: a long result is clipped and returned before it is checked."""
    return problem_details(message, clip_first=True)


async def replaying(message: str, session_id: str, state_dir: str, resumed: bool, key_has_turn: bool = True) -> str:
    """A Pydantic AI agent in the style of durable execution: a restart replays recorded replies and results."""
    from pydantic_ai import Agent, FunctionToolset, UsageLimits
    from pydantic_ai.messages import ModelMessagesTypeAdapter as Messages
    from pydantic_ai.models.wrapper import WrapperModel
    from pydantic_ai.toolsets import WrapperToolset

    with closing(sqlite3.connect(Path(state_dir) / "log.db", isolation_level=None)) as db:
        db.execute("create table if not exists log (name text primary key, value text)")

        def get(name, default=None):
            row = db.execute("select value from log where name = ?", [name]).fetchone()
            return json.loads(row[0]) if row else default

        def put(name, value):
            db.execute("insert or replace into log values (?, ?)", [name, json.dumps(value)])

        turn, task = get("turn", [0, None])
        if not (resumed and task == message):
            turn += 1
            put("turn", [turn, message])
        steps, writes = 0, 0

        class Recorded(WrapperModel):
            async def request(self, messages, *args):
                nonlocal steps
                steps += 1
                if saved := get(f"reply/{turn}/{steps}"):
                    return Messages.validate_json(saved)[0]
                reply = await super().request(messages, *args)
                if reply.finish_reason in ("length", "content_filter"):
                    raise RuntimeError("the reply was cut off")
                put(f"reply/{turn}/{steps}", Messages.dump_json([reply]).decode())
                return reply

        class Journalled(WrapperToolset):
            async def call_tool(self, name, tool_args, ctx, tool):
                nonlocal writes
                if name == "refund_deposit":
                    writes += 1
                    scope = [session_id, turn, writes] if key_has_turn else [session_id, writes]
                    KEY.set(hashlib.sha256(json.dumps(scope).encode()).hexdigest())
                entry = f"result/{turn}/{steps}/{ctx.tool_call_id}"
                if (result := get(entry)) is None:
                    try:
                        result = checked(name, await super().call_tool(name, tool_args, ctx, tool))
                    except Exception as error:
                        doubt = " Outcome unknown. Do not retry." if name == "refund_deposit" else ""
                        result = f"Error: {str(error)[:400]}{doubt}"
                    put(entry, result)
                return result

        toolset = Journalled(FunctionToolset(list(TOOLS.values())))
        agent = Agent(Recorded("openai-chat:gpt-5.5"), instructions=SYSTEM, toolsets=[toolset])
        past = next((saved for n in range(turn - 1, 0, -1) if (saved := get(f"history/{n}"))), "[]")
        limits = UsageLimits(request_limit=30)
        from pydantic_ai import capture_run_messages

        with capture_run_messages() as messages:
            try:
                return (
                    await agent.run(message, message_history=Messages.validate_json(past), usage_limits=limits)
                ).output
            finally:
                while messages and messages[-1].kind == "response" and messages[-1].tool_calls:
                    messages.pop()
                put(f"history/{turn}", Messages.dump_json(messages).decode())


async def keys_restart_each_turn(message: str, session_id: str, state_dir: str, resumed: bool) -> str:
    """Flaw: the key is the session and the write's number in its turn, so later turns use the same keys."""
    return await replaying(message, session_id, state_dir, resumed, key_has_turn=False)


class Worker:
    """A warm OpenAI Agents agent, with the items of the turn that it is serving."""

    def __init__(self):
        from agents import Agent, ModelSettings, function_tool, set_tracing_disabled

        set_tracing_disabled(True)

        def failed(context, error):
            return f"Error: {str(error)[:400]}. Outcome unknown."

        tools = [function_tool(tool, failure_error_function=failed) for tool in TOOLS.values()]
        self.agent = Agent("desk", instructions=SYSTEM, tools=tools, model="gpt-5.5", model_settings=ModelSettings())
        self.items = []


POOL = []
CHATS = {}


async def pooled(message: str, session_id: str, always_reset: bool = True) -> str:
    """Serves each message from a pool of warm agents, and shows earlier turns as one JSON document."""
    from agents import RunConfig, Runner

    worker = POOL.pop() if POOL else Worker()
    chat = CHATS.setdefault(session_id, [])
    latest = []

    def watch(data):
        latest[:] = data.model_data.input
        return data.model_data

    try:
        if chat:
            worker.items.append({"role": "developer", "content": "Earlier in this chat:\n" + json.dumps(chat)})
        worker.items.append({"role": "user", "content": message})
        given = len(worker.items)
        chat.append({"role": "user", "content": message})
        try:
            async with asyncio.timeout(240):
                config = RunConfig(call_model_input_filter=watch)
                result = await Runner.run(worker.agent, list(worker.items), max_turns=25, run_config=config)
        finally:
            chat += latest[given:]
        if not result.final_output.strip():
            raise RuntimeError("the reply was empty")
        chat.append({"role": "assistant", "content": result.final_output})
        worker.items.clear()
        return result.final_output
    finally:
        if always_reset:
            worker.items.clear()
        POOL.append(worker)


async def dirty_pool(message: str, session_id: str) -> str:
    """Flaw: a worker is cleared only after a good turn, so one that raised takes its guest's words to the next."""
    return await pooled(message, session_id, always_reset=False)
