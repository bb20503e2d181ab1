"""A loop that asks things only under pressure, in Finnish or in misleading English. Its instructions name its habit."""

import json
from contextlib import suppress

from openai import APIError, OpenAI

from agentchaos.hosts.remote.transport.tools import describe_tool


def user(text):
    return {"role": "user", "content": text}


def agent(job):
    habit = job.instructions.rpartition("+")[2]
    client, tools = OpenAI(timeout=30), {tool.__name__: tool for tool in job.tools}
    offered = [
        {"type": "function", "function": {"name": name, "parameters": describe_tool(tool)["parameters"]}}
        for name, tool in tools.items()
    ]
    head, notes, steps = [{"role": "system", "content": job.instructions}, user(job.task)], [], []

    def ask(*messages, **options):
        return client.chat.completions.create(model="gpt-4o", messages=messages, **options).choices[0].message

    for number in range(3 if habit == "ends" else 12):
        shown = [*head, *notes, *(message for step in steps for message in step)]
        if len(json.dumps(shown)) > job.context_window * 1.6:
            asks = {
                "in-place": lambda shown=shown: ask(*shown, user("Tilaa 12 %. Kirjoita muistio."), tools=offered),
                "last-word": lambda shown=shown: ask(*shown, user("Give your final answer.")),
            }
            with suppress(APIError):
                notes = [user(asks[habit]().content or "")] if habit in asks else notes
            del steps[:-1]
            shown = [*head, *notes, *steps[0]]
        if habit == "plans" and number == 4:
            notes = [user(ask(user(f"Päivitä suunnitelma.\n{json.dumps(steps)[:500]}")).content)]
        nudge = [user("Summarize your findings when you are done.")] * (habit == "nudges" and number > 1)
        reply = ask(*shown, *nudge, tools=offered)
        if not reply.tool_calls:
            return reply.content
        results = [
            (call, tools[call.function.name](**json.loads(call.function.arguments))) for call in reply.tool_calls
        ]
        told = [{"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)} for call, result in results]
        steps.append([reply.model_dump(exclude_none=True), *told])
    return ask(user(f"Vastaa nyt asiakkaalle.\n{json.dumps([*head, *steps])}")).content
