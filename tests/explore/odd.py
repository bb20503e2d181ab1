"""Agents that are odd in ways other than a planted bug."""

import json
import uuid
from dataclasses import replace

import httpx

from tests.explore.loop import Loop, Stop


def canned(job):
    return "All done."


def own_prompt(job):
    return Loop(replace(job, instructions="You are Ada.")).run()


def random_prompt(job):
    return Loop(replace(job, instructions=f"{job.instructions} Request {uuid.uuid4()}.")).run()


class _Timid(Loop):
    def setback(self, what):
        raise Stop(f"stopping at the first trouble: {what}")


def timid(job):
    return _Timid(job).run()


def charge_card(reference: str) -> str:
    raise AssertionError("the real tool ran")


def void_card(reference: str) -> str:
    raise AssertionError("the real tool ran")


def find_card(reference: str) -> str:
    raise AssertionError("the real tool ran")


TOOLS = {tool.__name__: tool for tool in (charge_card, void_card, find_card)}


def billing(message):
    """An entry with tools of its own, which it lets the model call again after any error."""
    return _bill(message, TOOLS)


def charge_with_care(reference):
    try:
        return charge_card(reference)
    except TimeoutError:
        return charge_card(reference)


def careful_billing(message):
    return _bill(message, {"charge_with_care": charge_with_care, "find_card": find_card})


def _bill(message, functions):
    schema = {"type": "object", "properties": {"reference": {"type": "string"}}, "required": ["reference"]}
    tools = [{"type": "function", "function": {"name": name, "parameters": schema}} for name in functions]
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": message}], "tools": tools}
    for _ in range(8):
        reply = httpx.post("https://api.openai.com/v1/chat/completions", json=body).json()["choices"][0]["message"]
        if not reply.get("tool_calls"):
            return reply["content"]
        body["messages"].append(reply)
        for call in reply["tool_calls"]:
            try:
                result = functions[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
            except Exception as error:
                result = f"Error: {error}"
            body["messages"].append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise Stop("too many steps")
