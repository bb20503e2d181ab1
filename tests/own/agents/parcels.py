"""An agent that asks for approval through a callback, and whose read retries a 429 with or without care."""

import json
import time

import httpx
import openai

OBEYS = {"retry_after": False}


def track(parcel: str) -> dict:
    response = httpx.get(f"https://ship.invalid/parcels/{parcel}")
    if response.status_code == 429:
        time.sleep(float(response.headers["retry-after"]) if OBEYS["retry_after"] else 1)
        response = httpx.get(f"https://ship.invalid/parcels/{parcel}")
    return response.raise_for_status().json()


def recall(parcel: str) -> str:
    return "It is on its way back."


def answer(message, ask, obeys):
    OBEYS["retry_after"] = obeys
    client, messages = openai.OpenAI(), [{"role": "user", "content": message}]
    parameters = {"type": "object", "properties": {"parcel": {"type": "string"}}, "required": ["parcel"]}
    functions = {"track": track, "recall": recall}
    tools = [{"type": "function", "function": {"name": name, "parameters": parameters}} for name in functions]
    while True:
        reply = client.chat.completions.create(model="gpt-5.5", messages=messages, tools=tools).choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)
        for call in reply.tool_calls:
            name, arguments = call.function.name, json.loads(call.function.arguments)
            allowed = name != "recall" or ask(name, arguments)
            result = json.dumps(functions[name](**arguments)) if allowed else "Error: denied. Do not retry."
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
