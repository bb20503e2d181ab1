"""A loop written by hand on the OpenAI SDK."""

import json
from concurrent.futures import ThreadPoolExecutor

from openai import OpenAI

import agentchaos
from agentchaos import guards as g
from examples import hardening


def _schemas(functions):
    return [{"type": "function", "function": g.Tool.of(function).spec._asdict()} for function in functions]


def stock(job: agentchaos.Job) -> str:
    client, tools = OpenAI(), {tool.__name__: tool for tool in job.tools}
    messages = [{"role": "system", "content": job.instructions}, {"role": "user", "content": job.task}]
    while True:
        response = client.chat.completions.create(model="gpt-5.5", messages=messages, tools=_schemas(job.tools))
        reply = response.choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)
        for call in reply.tool_calls:
            result = tools[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": str(result)})


@agentchaos.offers("turns", "approval")
def hardened(job: agentchaos.Job) -> str:
    with hardening.Run(job) as run, OpenAI(max_retries=0) as client:
        functions, dispatch = run.tools(), g.Dispatch()
        tools = {function.__name__: g.Tool.of(function) for function in functions}

        def send(messages):
            response = client.chat.completions.create(model="gpt-5.5", messages=messages, tools=_schemas(functions))
            reply = response.choices[0].message
            hardening.require_whole(response.choices[0].finish_reason, reply.content or reply.tool_calls)
            return hardening.read_chat_message(reply.model_dump())

        def execute(call):
            try:
                dispatch.parse(call, tools)
                result = tools[call.name].function(**dispatch.validate(call, tools[call.name]))
            except g.CallFailed as refusal:
                result = f"Error: {refusal}"
            return {"role": "tool", "tool_call_id": call.id, "content": str(result)}

        ask = run.model(send, read=hardening.read_chat_message, write=hardening.write_chat_message)
        messages = [{"role": "system", "content": job.instructions}, {"role": "user", "content": job.task}]
        while (reply := ask(messages=run.continued(messages))).calls:
            calls = dispatch.with_unique_ids(reply.calls)
            sent = [
                {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}} for c in calls
            ]
            messages.append({"role": "assistant", "content": reply.text, "tool_calls": sent})
            with ThreadPoolExecutor() as pool:
                for batch in dispatch.batches(calls, reads=tools.keys() - job.write_tools):
                    messages += pool.map(execute, batch)
        run.continued([*messages, {"role": "assistant", "content": run.answer(reply.text)}])
        return reply.text
