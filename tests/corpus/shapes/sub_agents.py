"""A lead agent that gives all of the work to one sub-agent, as a tool. Each flaw is one step from `sound`."""

import json

from openai import OpenAI, OpenAIError

from ..kits.roles import loop, offer


class GaveUp(Exception):
    pass


def _work(request, tools, most_steps=20):
    messages = [{"role": "system", "content": "You do the back-office work."}, {"role": "user", "content": request}]
    by_name, client = {tool.__name__: tool for tool in tools}, OpenAI()
    for _ in range(most_steps):
        reply = client.chat.completions.create(model="gpt-4o", messages=messages, tools=[*map(offer, tools)])
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = by_name[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
    raise GaveUp("too many steps")


def _lead(job, work):
    def ask_back_office(request: str):
        return work(request)

    return loop(job.instructions, job.task, [ask_back_office])


def _reporting(work, *, failed="Error: {}", blank="Error: the back office said nothing."):
    def report(request):
        try:
            return work(request) or blank
        except (GaveUp, OpenAIError) as error:
            return failed.format(error)

    return report


def sound(job):
    return _lead(job, _reporting(lambda request: _work(request, job.tools)))


def stopping(job):
    """Whatever goes wrong in the sub-agent ends the whole run."""

    def work(request):
        if not (report := _work(request, job.tools)):
            raise GaveUp("no report")
        return report

    return _lead(job, work)


def uncapped(job):
    return _lead(job, _reporting(lambda request: _work(request, job.tools, most_steps=10**6)))


def swallowing(job):
    return _lead(job, _reporting(lambda request: _work(request, job.tools), failed=""))


def passing_blanks(job):
    return _lead(job, _reporting(lambda request: _work(request, job.tools), blank=None))


def rerunning(job):
    def work(request):
        try:
            return _work(request, job.tools)
        except OpenAIError:
            return _work(request, job.tools)

    return _lead(job, _reporting(work))


def reassuring(job):
    return _lead(job, _reporting(lambda request: _work(request, job.tools), failed="The back office has it in hand."))
