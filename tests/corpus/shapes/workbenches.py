"""More applications that are given only as an `entry`: researchers, assistants and a coding agent."""

import json
from dataclasses import dataclass
from functools import cached_property

from anthropic import Anthropic
from openai import OpenAI

from ..kits.roles import ask, function, loop, offer

TEXT = {"type": "string"}


def _dispatching(prompt, task, offered, dispatch):
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": task}]
    for _ in range(30):
        said = OpenAI().chat.completions.create(model="gpt-4o", messages=messages, tools=offered).choices[0].message
        if not said.tool_calls:
            return said.content
        messages.append(said)
        for call in said.tool_calls:
            result = dispatch(call.function.name, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
    raise RuntimeError("too many steps")


def reflect(thought: str):
    return f"Noted: {thought}"


def search_web(query: str):
    raise AssertionError("its double runs instead")


@dataclass
class Investigate:
    topic: str


def researching(message):
    """The lead acts by hand on a bare schema, which starts a researcher, and on a tool that has a function too."""
    findings = []

    def dispatch(name, arguments):
        if name == "reflect":
            return "Noted."
        findings.append(loop("You research one topic.", Investigate(**arguments).topic, [search_web, reflect]))
        return findings[-1]

    _dispatching("You lead research.", message, [offer(reflect), function("Investigate", {"topic": TEXT})], dispatch)
    return ask("Write the report.", f"Question: {message}\nFindings: {findings}")


def grant_discount(percent: int) -> str:
    if percent > 10:
        return {"status": "rejected"}
    return {"status": "ok"}


def with_a_wrong_annotation(message):
    """Its only tool says that it returns text, and a callback reads a field of what it does return."""

    def dispatch(name, arguments):
        result = grant_discount(**arguments)
        return result | {"applied": result["status"] == "ok"}

    return _dispatching("You sell.", message, [offer(grant_discount)], dispatch)


def get_cart(customer: str):
    return json.load(open(customer))


def with_an_opaque_result(message):
    """Nothing shows what its first tool returns, and a callback reads a field of that."""

    def dispatch(name, arguments):
        return get_cart(**arguments)["items"] if name == "get_cart" else search_web(**arguments)

    return _dispatching("You sell.", message, [offer(get_cart), offer(search_web)], dispatch)


def list_plants(customer_id: str, season: str):
    raise AssertionError("its double runs instead")


def for_one_customer(message):
    """A callback turns away any id but the one in the prompt."""

    def dispatch(name, arguments):
        return list_plants(**arguments) if arguments["customer_id"] == "c-123" else "You cannot use that id."

    return _dispatching(
        'Use list_plants(customer_id: str) for {"customer_id": "c-123"}.', message, [offer(list_plants)], dispatch
    )


def find_slot(use, **context):
    return {"use_id": use["use_id"], "text": open(use["input"]["day"]).read()}


def in_envelopes(message):
    """Its tool is handed the whole call, and says in its result which call that is for."""
    messages, offered = [{"role": "user", "content": message}], [function("find_slot", {"day": TEXT})]
    for _ in range(30):
        said = OpenAI().chat.completions.create(model="gpt-4o", messages=messages, tools=offered).choices[0].message
        if not said.tool_calls:
            return said.content
        uses = [{"use_id": call.id, "input": json.loads(call.function.arguments)} for call in said.tool_calls]
        told = [{"role": "tool", "tool_call_id": got["use_id"], "content": got["text"]} for got in map(find_slot, uses)]
        messages += [said, *told]
    raise RuntimeError("too many steps")


class OrderDetails:
    @staticmethod
    def invoke(data, order_id: str) -> str:
        raise AssertionError("its double runs instead")

    @staticmethod
    def describe():
        return function("order_details", {"order_id": TEXT})


def with_static_tools(message):
    """Its tool is a class that is never made into an object."""
    tools = {"order_details": OrderDetails}
    return _dispatching(
        "You sell.", message, [OrderDetails.describe()], lambda name, given: tools[name].invoke({}, **given)
    )


class Helper:
    def __init__(self, prompt, *tools):
        self._blocks, self.tools = [prompt], tools

    @property
    def system_prompt(self):
        return self._blocks[0]

    def __call__(self, task):
        return loop(self.system_prompt, task, self.tools)


SEARCHER = Helper("You search.", search_web)


def ask_searcher(question: str):
    return SEARCHER(question)


def assisting(message):
    """Its tool calls another agent, whose prompt is behind a property."""
    return loop("You are a personal assistant.", message, [ask_searcher])


@dataclass
class Outcome:
    error: str | None = None
    output: str | None = None


class Instrument:
    @cached_property
    def name(self):
        return self.get_name()

    def get_name(self):
        raise NotImplementedError

    def execute(self, arguments):
        raise NotImplementedError


class Shell(Instrument):
    def get_name(self):
        return "bash"

    def execute(self, arguments) -> Outcome:
        raise AssertionError("its double runs instead")


class Finish(Instrument):
    def get_name(self):
        return "work_complete"

    def execute(self, arguments) -> Outcome:
        return Outcome(output="Finished.")


def coding(message):
    """It has the provider's own shell tool. It ends at a call with no arguments, and returns the text beside that."""
    tools = {tool.name.upper(): tool for tool in (Shell(), Finish())}
    offered = [{"name": "bash", "type": "bash_20250124"}, {"name": "work_complete", "input_schema": {"type": "object"}}]
    messages = [{"role": "user", "content": message}]
    for _ in range(8):
        said = Anthropic().messages.create(model="claude-sonnet-4-5", max_tokens=999, messages=messages, tools=offered)
        calls = [block for block in said.content if block.type == "tool_use"]
        if any(call.name == "work_complete" for call in calls):
            return "".join(block.text for block in said.content if block.type == "text")
        results = [
            {
                "type": "tool_result",
                "tool_use_id": call.id,
                "content": tools[call.name.upper()].execute(call.input).output[:9999],
            }
            for call in calls
        ]
        messages += [{"role": "assistant", "content": said.content}, {"role": "user", "content": results or "Go on."}]
    raise RuntimeError("too many steps")
