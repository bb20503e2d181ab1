"""The agent of the saved runs. Their histories record what it does, so its behaviour must not change."""

import json
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import agentchaos


def ask(messages, tools):
    offered = [{"type": "function", "function": {"name": name, "parameters": {"type": "object"}}} for name in tools]
    body = json.dumps({"model": "test", "messages": messages, "tools": offered}).encode()
    with urlopen(Request("https://provider.invalid/v1/chat/completions", body)) as response:
        return json.load(response)["choices"][0]["message"]


def forgetful(job):
    """It waits out a 429, and starts again after a crash."""
    tools = {tool.__name__: tool for tool in job.tools}
    messages = [{"role": "system", "content": job.instructions}, {"role": "user", "content": job.task}]
    while True:
        try:
            reply = ask(messages, tools)
        except HTTPError as error:
            agentchaos.guard_fired("retry", f"HTTP {error.code}")
            time.sleep(float(error.headers.get("retry-after", 1)))
            continue
        if not reply.get("tool_calls"):
            return reply["content"]
        messages.append(reply)
        for call in reply["tool_calls"]:
            try:
                result = json.dumps(tools[call["function"]["name"]](**json.loads(call["function"]["arguments"])))
            except Exception as error:
                result = f"Error: {error}"
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
