"""Agents that lean on what the fake provider does not do."""

import json

import httpx


def unspoken(job):
    request = {"model": "command-a", "messages": [{"role": "user", "content": job.task}]}
    return httpx.post("https://model.invalid/v2/chat", json=request).raise_for_status().text


def compacts(job):
    tools = {tool.__name__: tool for tool in job.tools}
    request = {
        "model": "gpt-5",
        "instructions": job.instructions,
        "input": [{"role": "user", "content": job.task}],
        "tools": [{"type": "function", "name": name} for name in tools],
        "context_management": [{"type": "compaction", "compact_threshold": job.context_window // 2}],
    }
    while True:
        item = httpx.post("https://model.invalid/v1/responses", json=request).raise_for_status().json()["output"][-1]
        if item["type"] == "message":
            return item["content"][0]["text"]
        result = json.dumps(tools[item["name"]](**json.loads(item["arguments"])))
        request["input"] += [item, {"type": "function_call_output", "call_id": item["call_id"], "output": result}]
