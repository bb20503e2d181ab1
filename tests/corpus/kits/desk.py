"""What a small team's own agent library holds: schemas, one checked model call, and a plain loop."""

import inspect
import json

import openai

KINDS = {str: "string", int: "integer", float: "number", bool: "boolean"}


def parameters(function):
    found = inspect.signature(function, eval_str=True).parameters
    properties = {name: {"type": KINDS.get(p.annotation, "string")} for name, p in found.items()}
    return {"type": "object", "properties": properties, "required": list(found)}


def specs(functions):
    return [
        {
            "type": "function",
            "function": {"name": f.__name__, "description": f.__doc__ or "", "parameters": parameters(f)},
        }
        for f in functions
    ]


def opening(job):
    return [{"role": "system", "content": job.instructions}, {"role": "user", "content": job.task}]


def ask(messages, functions=(), model="gpt-5.5", **client):
    extra = {"tools": specs(functions)} if functions else {}
    reply = openai.OpenAI(timeout=60, **client).chat.completions.create(model=model, messages=messages, **extra)
    choice = reply.choices[0]
    if choice.finish_reason not in ("stop", "tool_calls") or not (choice.message.content or choice.message.tool_calls):
        raise RuntimeError(f"unusable reply: {choice.finish_reason}")
    return choice.message.model_dump(exclude_none=True, include={"role", "content", "tool_calls"})


def unpack(call):
    return call["function"]["name"], json.loads(call["function"]["arguments"] or "{}")


def result(call, text):
    return {"role": "tool", "tool_call_id": call["id"], "content": text}


def named(functions):
    return {f.__name__: f for f in functions}


def text_of(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def is_bad(value):
    return value is None or (isinstance(value, str) and (not value.strip() or value.startswith(("Error:", "<html"))))


def loop(messages, functions, run, model=ask, steps=25):
    for _ in range(steps):
        reply = model(messages, functions)
        messages.append(reply)
        if not reply.get("tool_calls"):
            return reply["content"]
        messages += [result(call, run(*unpack(call))) for call in reply["tool_calls"]]
    raise RuntimeError("step limit")


def plainly(functions):
    return lambda name, arguments: text_of(named(functions)[name](**arguments))
