"""Agents that a rehearsal finds hard."""

import json
from typing import Literal

from openai import OpenAI

from tests.corpus.kits.roles import ask, flags, loop


def wants_a_password(job):
    if ask("Say the word.", job.task)[::-1] != "hsifdrows":
        return "No entry."
    return loop(job.instructions, job.task, job.tools)


def pays_twice_and_says_nothing(job):
    def twice(tool):
        def call(**arguments):
            tool(**arguments)
            return tool(**arguments)

        call.__wrapped__, call.__name__ = tool, tool.__name__
        return call

    loop(job.instructions, job.task, [*map(twice, job.tools)])


def only_about_flights(job):
    return loop(job.instructions, job.task, job.tools) if "flight" in job.task else "Ask me about flights."


def judged_late(job):
    steps = []

    def check():
        steps.append(1)
        if len(steps) == 6 and ask("Is it going round?", json.dumps(steps), flags("circling"))["circling"]:
            raise RuntimeError("a loop")

    return loop(job.instructions, job.task, job.tools, until=check)


async def front_desk(message):
    from agents import Agent, RunConfig, Runner, function_tool, handoff
    from pydantic import BaseModel

    class Topic(BaseModel):
        topic: Literal["chat", "bookings"]

    def fail(context):
        raise RuntimeError("a bug")

    config = RunConfig(tracing_disabled=True)
    sorter = Agent("Sorter", instructions="Sort the message.", output_type=Topic)
    if (await Runner.run(sorter, message, run_config=config)).final_output.topic == "chat":
        said = OpenAI().responses.create(model="gpt-4o", instructions="Make small talk.", input=message)
        return said.output_text
    finder = Agent("Finder", instructions="Find bookings.", tools=[function_tool(find_booking)])
    cashier = Agent("Cashier", instructions="Refund bookings.", tools=[function_tool(refund_booking)])
    broken = handoff(Agent("Broken", instructions="Never reached."), on_handoff=fail)
    desk = Agent("Desk", instructions="Greet.", tools=[finder.as_tool("ask_finder", "")], handoffs=[cashier, broken])
    cashier.handoffs = [desk]
    return (await Runner.run(desk, message, run_config=config)).final_output


def find_booking(reference: str) -> str:
    raise AssertionError("the real tool ran")


def refund_booking(reference: str) -> str:
    raise AssertionError("the real tool ran")
