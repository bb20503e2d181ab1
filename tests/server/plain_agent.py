"""One small agent, as a target and as a command that knows only the contract. It starts fast: no SDK."""

import json
import os
import random
import sys
import time
import urllib.request
from functools import partial
from pathlib import Path

RETRY_WAITS = {
    "no-retry": list,
    "at-once": lambda: [0, 0, 0],
    "constant": lambda: [0.3, 0.3, 0.3, 0.3],
    "growing": lambda: [0.25, 0.75],
    "jittered": lambda: [random.uniform(0.1, 0.7), random.uniform(1, 1.2)],
    "for-ever": lambda: [0.2 + n / 50 for n in range(200)],
    "chatting": list,
}


def post(url, data, timeout=None):
    with urllib.request.urlopen(url, json.dumps(data).encode(), timeout) as response:
        return json.load(response)


def retrying(call, style):
    for wait in RETRY_WAITS[style]():
        try:
            return call()
        except Exception:
            time.sleep(wait)
    return call()


def solve(task, instructions, tools, ask, style, state_dir):
    offered = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in tools]
    messages, saved = [{"role": "system", "content": instructions}], Path(state_dir, "chat.json")
    if style == "chatting" and saved.exists():
        messages = json.loads(saved.read_text())
    messages.append({"role": "user", "content": task})
    while True:
        request = {"model": "gpt-4o", "messages": messages, "tools": offered}
        messages.append(reply := retrying(lambda: ask(request), style)["choices"][0]["message"])  # noqa: B023
        if style == "chatting":  # Before the tools run, so a stop leaves a call unanswered.
            saved.write_text(json.dumps(messages))
        if not reply.get("tool_calls"):
            return reply["content"]
        for call in reply["tool_calls"]:
            tool, arguments = tools[call["function"]["name"]], json.loads(call["function"]["arguments"])
            result = retrying(lambda: tool(**arguments), style)  # noqa: B023
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})


def _target(style):
    def target(job):
        import httpx

        def ask(request):
            response = httpx.post("http://127.0.0.1/v1/chat/completions", json=request, timeout=None)
            return response.raise_for_status().json()

        tools = {tool.__name__: tool for tool in job.tools}
        return solve(job.task, job.instructions, tools, ask, style, job.state_dir)

    return target


no_retry, at_once, constant, growing, jittered = map(_target, list(RETRY_WAITS)[:5])
chatting = _target("chatting")


def main(style="no-retry", timeout=None):
    with open(os.environ["AGENTCHAOS_JOB"], encoding="utf-8") as file:
        job = json.load(file)
    seconds = timeout and float(timeout)
    tools = {tool["name"]: lambda url=tool["url"], **args: post(url, args, seconds) for tool in job["tools"]}
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    ask = partial(post, url, timeout=seconds)
    print(solve(job["task"], job["instructions"], tools, ask, style, job["state_dir"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
