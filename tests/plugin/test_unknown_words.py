"""The fixture cannot play a test again, so it admits to a guess, and takes the setting that ends it."""

import json
import tomllib

import openai

from agentchaos import faults
from agentchaos.clock.patches import Patches
from agentchaos.hosts.fixture import Chaos
from agentchaos.settings import Project

TOOLS = [{"type": "function", "function": {"name": "lookup_order", "parameters": {"type": "object"}}}]


def agent(look_up):
    messages, client = [{"role": "user", "content": "Where is A1?"}], openai.OpenAI()
    while True:
        message = client.chat.completions.create(model="gpt-4o", messages=messages, tools=TOOLS).choices[0].message
        if not message.tool_calls:
            return message.content
        call = message.tool_calls[0]
        result = look_up(**json.loads(call.function.arguments)) or "This order is eligible for a full refund."
        messages += [message, {"role": "tool", "tool_call_id": call.id, "content": result}]


def verdict(**settings):
    with Patches() as patches:
        chaos = Chaos(patches, Project(**settings), "test")
        chaos.model.call("lookup_order", order_id="A1").say("It has shipped.")
        chaos.inject(faults.BadResult(tool="lookup_order", times="forever"))
        chaos.expect("surfaces-failure")
        chaos.run(agent, chaos.tools[0])
        return chaos.verdict()


def test_unknown_words_are_inconclusive_until_they_are_declared():
    unsure = verdict()
    assert unsure.verdict == "inconclusive"
    line = unsure.reason.rpartition("set: ")[2]
    assert verdict(**tomllib.loads(line)).verdict == "pass"
    assert verdict(**tomllib.loads(line.replace('"failure"', '"success"'))).verdict == "fail"
