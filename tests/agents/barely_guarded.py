"""An agent with the guards of a run, and none of their options."""

from openai import OpenAI

from agentchaos import guards as g


def agent(job):
    client, run = OpenAI(max_retries=0), g.RunGuard().open()
    tools, messages = g.RunFunctions(run, job.tools), [{"role": "user", "content": job.task}]

    def send(request):
        completion = client.chat.completions.create(model="gpt-5.5", messages=request.messages, tools=tools.schemas())
        return g.chat_reply(completion)

    while (reply := run.ask_sync(messages, send)).calls:
        messages += [g.chat_message(reply), *tools.results_sync(reply.calls)]
    return reply.text
