"""Small applications that are given only as an `entry`, so that their tools must be found. They have no guards."""

import asyncio
import json
from dataclasses import dataclass

from openai import AsyncOpenAI, OpenAI
from pydantic import BaseModel
from ruamel.yaml import YAML

from ..kits.roles import ask, function, loop, offer

TEXT = {"type": "string"}


def _next_call(messages, offered):
    said = OpenAI().chat.completions.create(model="gpt-4o", messages=messages, tools=offered, tool_choice="required")
    messages.append(said.choices[0].message)
    return said.choices[0].message.tool_calls[0]


def _told(call, result):
    return {"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)}


def look_up(topic: str):
    raise AssertionError("its double runs instead")


async def _step(messages):
    form = {"name": "Findings", "parameters": {"type": "object", "properties": {"summary": TEXT}}}
    offered = [offer(look_up), {"type": "function", "function": form}]
    asking = AsyncOpenAI().chat.completions.create(
        model="gpt-4o", messages=messages, tools=offered, tool_choice="required"
    )
    (said,) = await asyncio.gather(asking)
    return said.choices[0].message


async def filling_in_a_form(message):
    """The tool that takes the answer is a mere schema, in a variable of the coroutine that asks the model."""
    messages = [{"role": "user", "content": message}]
    for _ in range(30):
        messages.append(said := await _step(messages))
        call = said.tool_calls[0]
        if call.function.name == "Findings":
            return json.loads(call.function.arguments)
        messages.append(_told(call, look_up(**json.loads(call.function.arguments))))
    raise RuntimeError("too many steps")


def read_note(title):
    """The application's own way to its settings, which has nothing to do with the tool."""
    return '{"tools": ["read_note"]}'


def find_note(title):
    raise AssertionError("its double runs instead")


def list_notes(title):
    raise AssertionError("its double runs instead")


def share_note(title):
    raise AssertionError("its double runs instead")


class NoteReader:
    def run(self, title):
        raise AssertionError("its double runs instead")


def with_a_namesake(message):
    """A helper has the name and the parameters of a tool that is written as a class."""
    return among_classes(message, json.loads(read_note("settings"))["tools"])


def among_classes(message, names=("find_note", "list_notes", "read_note", "share_note")):
    tools = {"read_note": NoteReader()} | {each.__name__: each for each in (find_note, list_notes, share_note)}
    messages, offered = [{"role": "user", "content": message}], [function(name, {"title": TEXT}) for name in names]
    for _ in range(30):
        said = OpenAI().chat.completions.create(model="gpt-4o", messages=messages, tools=offered)
        messages.append(said := said.choices[0].message)
        if not said.tool_calls:
            return said.content
        for call in said.tool_calls:
            tool = tools[call.function.name]
            messages.append(_told(call, getattr(tool, "run", tool)(**json.loads(call.function.arguments))))
    raise RuntimeError("too many steps")


@dataclass
class Specialist:
    instructions: str


EXTRACTOR = Specialist("List the offers on this page.")


def list_offers():
    return ask(EXTRACTOR.instructions, "Oslo, 40. Bergen, 55.")


def consulting(message):
    """Its only tool takes no arguments, and runs another agent that has no tools."""
    return loop("Find the best offer.", message, [list_offers])


class NothingFound(BaseModel):
    pass


def validating(message):
    """Of its two forms of answer, one needs a value that only the application knows, and one has no fields."""
    messages = [{"role": "user", "content": message}]
    offered = [offer(look_up), function("final_result_found", {"code": TEXT}), function("final_result_none", {})]
    for _ in range(8):
        call = _next_call(messages, offered)
        name, arguments = call.function.name, json.loads(call.function.arguments)
        if name == "final_result_none":
            return NothingFound()
        if arguments.get("code") == "OSL":
            return arguments
        messages.append(_told(call, look_up(**arguments) if name == "look_up" else "Error: that is not the code."))
    raise RuntimeError("too many steps")


_DECIDE = """Decide what to do. Give your answer in this form:

```yaml
why: |
    <your reasons>
next: browse or reply
```"""


def deciding_in_yaml(message):
    """It offers no tools: its code acts on a block of YAML, of which the prompt has a sample."""
    decision = YAML(typ="safe").load(ask(_DECIDE, message).split("```yaml")[1].split("```")[0])
    if decision["next"] == "browse":
        raise ConnectionError("there is no network")
    return ask("Write the reply.", message) if decision["next"] == "reply" else None
