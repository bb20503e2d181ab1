"""A loop written by hand on the OpenAI SDK."""

import json

from openai import OpenAI

import agentchaos
from agentchaos import guards as g
from agentchaos.bundled import guard_options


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


@agentchaos.offers("turns", "expiry", "budget", "approval")
def hardened(job: agentchaos.Job) -> str:
    client, run = OpenAI(max_retries=0), g.RunGuard(**guard_options(job)).open()
    tools = g.RunFunctions(run, job.tools)

    def send(request: g.Outgoing) -> g.Reply:
        options = {} if request.summary else {"tools": tools.schemas(with_reader=request.with_reader)}
        return g.chat_reply(client.chat.completions.create(model=request.model, messages=request.messages, **options))

    messages = run.restore_sync(
        [{"role": "system", "content": job.instructions}, {"role": "user", "content": job.task}]
    )
    messages += tools.results_sync(run.pending)
    while True:
        reply = run.ask_sync(messages, send, model="gpt-5.5", tools=tools.schemas())
        messages.append(g.chat_message(reply))
        if not reply.calls:
            run.finish_sync(messages)
            return reply.text
        run.save_sync(messages)
        messages += tools.results_sync(reply.calls)
