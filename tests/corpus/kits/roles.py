"""One question, and one plain loop, from which agents with several roles are built."""

import inspect
import json

from openai import OpenAI

_KINDS = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}


def flags(name):
    return {"reasoning": {"type": "string"}, name: {"type": "boolean"}}


def function(name, properties, description=""):
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def offer(tool):
    properties = {name: {"type": _KINDS[p.annotation]} for name, p in inspect.signature(tool).parameters.items()}
    return function(tool.__name__, properties, tool.__doc__ or "")


def ask(prompt, question, fields=None, earlier=()):
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question}, *earlier]
    schema = {"name": "reply", "schema": {"type": "object", "properties": fields}}
    form = {"response_format": {"type": "json_schema", "json_schema": schema}} if fields else {}
    text = OpenAI().chat.completions.create(model="gpt-4o", messages=messages, **form).choices[0].message.content
    return json.loads(text) if fields else text


def loop(prompt, task, tools, *, until=lambda: False, first=None):
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": task}]
    for step in range(30):
        by_name = {tool.__name__: tool for tool in tools}
        choice = {"type": "function", "function": {"name": first}} if first and not step else "auto"
        options = {"tools": [*map(offer, by_name.values())], "tool_choice": choice} if tools else {}
        message = OpenAI().chat.completions.create(model="gpt-4o", messages=messages, **options).choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = by_name[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
        if until():
            return None
    raise RuntimeError("too many steps")
