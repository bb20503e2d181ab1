"""One small loop whose habits are named in its instructions, so that one runner can play them all."""

import json
import re

from openai import APIError, OpenAI

import agentchaos
from agentchaos.hosts.remote.transport.tools import describe_tool

CHATS = {}


@agentchaos.offers("turns")
def agent(job):
    habits = set(re.findall(r"\+([\w-]+)", job.instructions))
    client, tools = OpenAI(timeout=30), {tool.__name__: tool for tool in job.tools}
    offered = [
        {"type": "function", "function": {"name": name, "parameters": describe_tool(tool)["parameters"]}}
        for name, tool in tools.items()
    ]
    later = job.session_id in CHATS
    users, steps = CHATS.setdefault(job.session_id, []), []
    users.append({"role": "user", "content": job.task})
    if "first-turn-raises" in habits and not later:
        raise RuntimeError("not ready")
    system = [] if later and "prompt-once" in habits else [{"role": "system", "content": job.instructions}]
    head = [*system, *users]

    def ask(messages, **options):
        return client.chat.completions.create(model="gpt-4o", messages=messages, **options).choices[0].message

    for _ in range(3 if "cap-3" in habits else 7 if "cap-7" in habits else 60):
        while habits & {"trims", "summarises"} and len(steps) > 1 and len(json.dumps(steps)) > job.context_window * 1.6:
            if "summarises" in habits:
                transcript = {"role": "user", "content": f"Summarise this conversation.\n{json.dumps(steps[:-1])}"}
                try:
                    note = ask([transcript]).content
                except APIError:
                    note = "Error generating summary"
                    head = system if "loses-task" in habits else head
                steps[:-1] = [[{"role": "user", "content": note}]]
                break
            del steps[0]
            head = system if "loses-task" in habits else head
        reply = ask(head + [message for step in steps for message in step], tools=offered)
        if not reply.tool_calls:
            if "crashes-at-the-end" in habits:
                raise KeyError("usage")
            return reply.content
        try:
            calls = [(call, json.loads(call.function.arguments)) for call in reply.tool_calls]
        except ValueError:
            if "drops-bad-calls" in habits:
                continue
            raise
        results = [(call, json.dumps(tools[call.function.name](**arguments))) for call, arguments in calls]
        clip = 2000 if "clips" in habits else None
        shown = [{"role": "tool", "tool_call_id": call.id, "content": text[:clip]} for call, text in results]
        steps.append([reply.model_dump(exclude_none=True), *shown])
    raise RuntimeError("too many steps")
