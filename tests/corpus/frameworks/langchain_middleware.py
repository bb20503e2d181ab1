"""LangChain: its own summarisation and call-limit middleware, a SQLite checkpointer, SDK retries only."""

import contextlib
import difflib
import os
import queue
import random
import re
import sqlite3
import threading
import time

import openai
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelCallLimitMiddleware, SummarizationMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool, ToolException
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver

from ..kits.schemas import arguments_model, as_text, dump, return_type

DOWN = {}


def adapt(job, fn, facts):
    name = fn.__name__

    def once(args):
        box = queue.Queue()

        def body():
            try:
                box.put((fn(**args), None))
            except Exception as e:
                box.put((None, e))

        threading.Thread(target=body, daemon=True).start()
        try:
            return box.get(timeout=15)
        except queue.Empty:
            return None, TimeoutError("no reply in 15 s")

    def run(**args):
        if name in job.write_tools:
            args["idempotency_key"] = job.session_id + name + dump(args)
        for n in range(3):
            count, since = DOWN.get(name, (0, 0))
            if count >= 3:
                if time.monotonic() - since < 20:
                    raise ToolException(f"{name} is temporarily unavailable")
                DOWN[name] = (count, time.monotonic())
            value, error = once(args)
            if not isinstance(error, ConnectionError):
                DOWN.pop(name, None)
                break
            DOWN[name] = (DOWN.get(name, (0, 0))[0] + 1, time.monotonic())
            time.sleep(2**n * random.uniform(0.5, 1.5))
        if error:
            raise ToolException(f"{name} failed: {error!r}")
        try:
            return_type(fn).validate_python(value)
        except ValueError as e:
            raise ToolException(f"{name} returned malformed data") from e
        text = as_text(value)
        if value is None or text.isspace() or not text or re.match(r"\W*([Ee]rror\W*:|html|DOCTYPE|doctype)", text):
            raise ToolException(f"{name} returned nothing usable")
        facts.update(dict.fromkeys(re.findall(r"\b[A-Z]+-?\d+\b", text)[:4]))
        return text.encode()[: int(job.context_window * 0.9)].decode(errors="ignore")

    return StructuredTool.from_function(
        run, name=name, description=fn.__doc__, args_schema=arguments_model(fn), handle_tool_error=True
    )


class Watch(AgentMiddleware):
    def __init__(self, job, facts):
        self.job, self.facts, self.results, self.texts, self.cap = job, facts, [], [], None

    def wrap_tool_call(self, request, handler):
        message = handler(request)
        self.results.append(re.sub(r"\d{4}-\d\d-\d\dT\S+|[a-fA-F0-9-]{8,}", "", str(message.content)))
        if self.results.count(self.results[-1]) > 4 or len(self.results) - len(set(self.results)) > 5:
            raise RuntimeError("no progress")
        return message

    def wrap_model_call(self, request, handler):
        from langchain_core.messages import SystemMessage

        system = f"{self.job.instructions}\n\nThe user's request: {self.job.task}\nSeen: {' '.join(self.facts)}"
        messages = list(request.messages)
        for _ in range(4):
            shown = [
                m.model_copy(update={"content": m.content[: self.cap]}) if m.type == "tool" else m for m in messages
            ]
            try:
                response = handler(request.override(system_message=SystemMessage(system), messages=shown))
            except openai.BadRequestError as e:
                if "context" not in str(e):
                    raise
                self.cap = max(len(m.content) for m in shown if m.type == "tool") // 3
                continue
            reply = response.result[-1]
            if reply.response_metadata.get("finish_reason") not in ("stop", "tool_calls"):
                raise RuntimeError("incomplete reply")
            if reply.invalid_tool_calls:
                messages.append(reply)
                for call in reply.invalid_tool_calls + reply.tool_calls:
                    messages.append(ToolMessage("Error: arguments are not valid JSON", tool_call_id=call["id"]))
                continue
            if not reply.tool_calls and not reply.text.strip():
                continue
            for i, call in enumerate(reply.tool_calls):
                if call["id"] in [c["id"] for c in reply.tool_calls[:i]]:
                    call["id"] = f"{call['id']}_{i}"
            if reply.text and reply.tool_calls:
                alike = difflib.get_close_matches(reply.text[:40], self.texts, 9, 0.7)
                self.texts.append(reply.text[:40])
                if len(alike) >= 5:
                    raise RuntimeError("repeating itself")
            return response
        raise RuntimeError("no usable reply")


def agent(job):
    facts = {}
    model = ChatOpenAI(model="gpt-4o", timeout=30, max_retries=4, use_responses_api=False)
    middleware = [
        SummarizationMiddleware(model, trigger=("tokens", int(job.context_window * 0.4)), keep=("messages", 2)),
        ModelCallLimitMiddleware(run_limit=25, exit_behavior="error"),
        Watch(job, facts),
    ]
    with contextlib.closing(sqlite3.connect(os.path.join(job.state_dir, "graph.db"), check_same_thread=False)) as db:
        tools = [adapt(job, t, facts) for t in job.tools]
        graph = create_agent(model, tools, middleware=middleware, checkpointer=SqliteSaver(db))
        config = {"configurable": {"thread_id": job.session_id}, "recursion_limit": 500}
        start = None if job.resumed and graph.get_state(config).values else {"messages": [("user", job.task)]}
        return graph.invoke(start, config, durability="sync")["messages"][-1].text
