"""A tool loop on the bare SDK, for the agents beside it."""

import inspect
import json

import openai


def described(name, *parameters):
    schema = {"type": "object", "properties": {each: {"type": "string"} for each in parameters}}
    return {"type": "function", "function": {"name": name, "parameters": schema | {"required": list(parameters)}}}


async def converse(messages, tools, run, pause_before=()):
    """None if it has paused. A later call takes up the calls that have no result."""
    client = openai.AsyncOpenAI()
    while True:
        if messages[-1]["role"] != "assistant":
            reply = await client.chat.completions.create(model="m", messages=messages, tools=tools or openai.omit)
            messages.append(reply.choices[0].message.model_dump(exclude_none=True))
            if any(call["function"]["name"] in pause_before for call in messages[-1].get("tool_calls", ())):
                return None
        if not messages[-1].get("tool_calls"):
            return messages[-1]["content"]
        for call in messages[-1]["tool_calls"]:
            try:
                result = run(call["function"]["name"], json.loads(call["function"]["arguments"]))
                result = await result if inspect.isawaitable(result) else result
            except Exception as error:
                result = f"Error: {error}"
            text = result if isinstance(result, str) else json.dumps(result)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})


def asking(message):
    return [{"role": "user", "content": message}]
