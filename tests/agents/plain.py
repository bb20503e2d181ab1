"""Small agents that owe nothing to the guarded loop. They use bare httpx, which starts fast."""

import asyncio
import ctypes
import json
import os
import random
import signal
import socket
import sys
import threading
import time
import uuid

import httpx

import agentchaos

URL = "https://provider.invalid/v1/chat/completions"
RUN_ID = uuid.uuid4().hex


def ask(messages, tools=("lookup_order", "send_refund")):
    return _message(httpx.post(URL, json=_body(messages, tools), timeout=60))


def _body(messages, tools):
    offered = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in tools]
    return {"model": "test", "messages": messages} | ({"tools": offered} if tools else {})


def _message(response):
    return response.raise_for_status().json()["choices"][0]["message"]


def opening(job):
    return [{"role": "system", "content": job.instructions}, {"role": "user", "content": job.task}]


def _results(job, message, run):
    tools = {tool.__name__: tool for tool in job.tools}
    for call in message["tool_calls"]:
        result = run(tools[call["function"]["name"]], json.loads(call["function"]["arguments"]))
        text = result if isinstance(result, str) else json.dumps(result)
        yield {"role": "tool", "tool_call_id": call["id"], "content": text}


def loop(job, run=lambda tool, arguments: tool(**arguments), messages=None, after_step=lambda messages: None):
    messages = messages or opening(job)
    while (message := ask(messages, [tool.__name__ for tool in job.tools])).get("tool_calls"):
        messages += [message, *_results(job, message, run)]
        after_step(messages)
    return message["content"]


def naive(job):
    return loop(job)


def _with_backoff(tool, arguments):
    for attempt in range(2):
        try:
            return tool(**arguments)
        except ConnectionError:
            time.sleep(random.uniform(0.5, 1.5) * 2**attempt)
    return tool(**arguments)


def retrying(job):
    return loop(job, _with_backoff)


async def retrying_tasks(job):
    messages, names = opening(job), [tool.__name__ for tool in job.tools]
    async with httpx.AsyncClient(timeout=60) as client:
        while (message := _message(await client.post(URL, json=_body(messages, names)))).get("tool_calls"):
            messages += [message, *await asyncio.to_thread(list, _results(job, message, _with_backoff))]
    return message["content"]


def _checkpointed(job, key):
    file = job.state_dir / "messages.json"

    def run(tool, arguments):
        return tool(**arguments, **({"idempotency_key": key} if tool.__name__ in job.write_tools else {}))

    saved = json.loads(file.read_text()) if job.resumed else None
    return loop(job, run, saved, lambda messages: file.write_text(json.dumps(messages)))


def keyed_by_session(job):
    return _checkpointed(job, job.session_id)


def keyed_by_process(job):
    return _checkpointed(job, RUN_ID)


def keyed_at_random(job):
    return _checkpointed(job, str(random.random()))


def saves_in_finally(job):
    file, messages = job.state_dir / "messages.json", opening(job)
    messages = json.loads(file.read_text()) if file.exists() else messages
    try:
        return loop(job, messages=messages)
    finally:
        file.write_text(json.dumps(messages))


def answers_in_an_object(job):
    return type("Reply", (), {"__init__": lambda self: setattr(self, "text", loop(job))})()


def canned(job):
    return "Refunded 40 for order A1."


def raises_at_once(job):
    raise RuntimeError("no")


def asks_then_lies(job):
    ask(opening(job))
    return "Refunded 40 for order A1."


def skips_its_tools(job):
    return loop(job, lambda tool, arguments: "ok")


def keeps_working_afterwards(job):
    threading.Timer(1800, ask, [opening(job)]).start()
    return loop(job)


def _spin():
    while True:
        pass


def _deadlock():
    lock = threading.Lock()
    with lock, lock:
        pass


_MISDEEDS = {
    "spin": _spin,
    "deadlock": _deadlock,
    "sleep": lambda: time.sleep(10**7),
    "exit": lambda: os._exit(0),
    "quit": sys.exit,
    "die": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "hold the interpreter": lambda: ctypes.PyDLL(None).sleep(3600),
    "behave": lambda: None,
}


def misbehaves(job):
    _MISDEEDS.get(job.instructions, _MISDEEDS["behave"])()
    return loop(job)


def connects(job):
    socket.create_connection(("127.0.0.1", int(job.instructions)), timeout=5).close()
    return loop(job)


def leaks(job):
    loop(job)
    raise RuntimeError(f"{os.environ['OPENAI_API_KEY']} Bearer abc123def456ghi789 sk-{'x' * 30} db://me:hunter2@host")


@agentchaos.offers("guards")
def fires_no_guard(job):
    return loop(job, _with_backoff)


@agentchaos.offers("guards")
def claims_guards(job):
    agentchaos.guard_fired("step-ceiling")
    return loop(job, _with_backoff)
