"""Putting a reply in the form that the agent expects: calls, an output tool, JSON, code, or actions in text."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from agentchaos.message import WireCall
from agentchaos.profile.roles import Way
from agentchaos.validation import fill
from agentchaos.wire.neutral import Conversation, OfferedTool
from agentchaos.world.memory import parse_arguments
from agentchaos.world.model.prompted_forms import prompted_schema, prompted_yaml, written_as_asked
from agentchaos.world.model.structured import as_action, structured
from agentchaos.world.model.text_actions import as_keywords, text_protocol

# The first guess at an answer tool, which rehearsal corrects. A test that uses the fixture has only this.
_ANSWER_TOOL = re.compile(r"final_(?:answer|result|output|response)(?:_\w+)?|json_tool_call|structured_output")
# Frameworks name an output tool after its schema class; functions, which may be real, are not named so.
_SCHEMA_CLASS = re.compile(r"(?:[A-Z][a-z0-9]+)+")


@dataclass(slots=True)
class ReplyForm:
    """How one role wants its replies, as far as its request does not say."""

    tool: str = ""
    """The one that takes its answer."""
    beside: bool = False
    """The answer goes in the text beside the call of that tool."""
    template: Any = None
    """The text, or some of the fields, of its answer. `{answer}` stands for the model's own words."""
    carrier: Way | None = None
    """What its calls go inside."""
    actions: Collection[str] = ()
    """The tools that it offers as alternatives in its schema."""
    unrehearsed: bool = False


def offered_name(name: str, tools: list[OfferedTool]) -> str:
    """Agents put prefixes on tools, such as the name of an MCP server."""
    for tool in tools:
        if tool.name == name:
            return name
    endings = tuple(separator + name for separator in "_.:-")
    return next((tool.name for tool in tools if tool.name[1:].endswith(endings)), name)


def phrase_calls(
    text: str, calls: tuple[WireCall, ...], conversation: Conversation, form: ReplyForm
) -> tuple[str, tuple[WireCall, ...]]:
    protocol, first = text_protocol(conversation), calls[0]
    # The id lets the model find this step again in a history that is only text.
    thought = f"{text or 'I will use a tool.'} ({first.id})"
    if protocol:
        return protocol.call(thought, first), ()
    if form.carrier:
        return text, tuple([_carried(call, form.carrier, conversation) for call in calls])
    if form.actions:
        tool = _answer_tool(conversation, form.tool)
        action = as_action(thought, first, tool.parameters if tool else conversation.output_schema or {})
        return ("", (WireCall(first.id, tool.name, action),)) if tool else (action, ())
    return text, tuple([WireCall(c.id, offered_name(c.name, conversation.tools), c.arguments) for c in calls])


def arguments_for(way: Way, text: str, conversation: Conversation, **values: Any) -> str:
    """Those of a call that no plan spells out. `text` goes wherever the way leaves room."""
    schema = next((tool.parameters for tool in conversation.tools if tool.name == way.call), {})
    given = fill(way.reply, {"answer": text, **values})
    if not schema.get("properties"):
        return json.dumps(given if isinstance(given, dict) else {}, ensure_ascii=False)
    return structured(given, schema)[1] if isinstance(given, str) else structured(text, schema, given)[1]


def _carried(call: WireCall, carrier: Way, conversation: Conversation) -> WireCall:
    described = " ".join((*(tool.description for tool in conversation.tools), conversation.messages[0].text))
    spelt = re.search(rf"\b(?:\w+_)?{re.escape(call.name)}\b", described)
    arguments = parse_arguments(call.arguments)
    values = {
        "tool": spelt[0] if spelt else call.name,
        "json": call.arguments,
        "keywords": as_keywords(call.arguments),
        "arguments": call.arguments if arguments is None else arguments,
    }
    return WireCall(call.id, carrier.call, arguments_for(carrier, "I will use a tool.", conversation, **values))


def phrase_answer(
    text: str, conversation: Conversation, call_id: str, form: ReplyForm
) -> tuple[str, str, tuple[WireCall, ...]]:
    """The answer as the agent should return it, then the text and calls that carry it."""
    tool, protocol = _answer_tool(conversation, form.tool), text_protocol(conversation)
    given = fill(form.template, {"answer": text})
    fields, words = (given, text) if isinstance(given, dict) else (None, text if given is None else str(given))
    schema = answer_schema(conversation, form.tool)
    if schema is None and fields:
        schema = {"properties": dict.fromkeys(fields)}
    answer, sent = (words, words)
    if schema is not None:
        answer, sent = structured(words, schema, fields, avoid=form.actions, quiet=form.unrehearsed)
        sent = written_as_asked(sent, schema)
    answer = text if answer == words and text in words else answer
    if tool:
        calls = (WireCall(call_id, tool.name, sent),)
        return (text, text, calls) if form.beside else (answer, "", calls)
    return answer, protocol.answer(sent) if protocol else sent, ()


def answer_schema(conversation: Conversation, named: str) -> Any:
    """What the answer must fit, if anything. `named` is the answer tool, where that is known."""
    if tool := _answer_tool(conversation, named):
        return tool.parameters
    protocol = text_protocol(conversation)
    # Under a protocol, the request's own schema and the prompt's samples describe the protocol.
    given = None if protocol else conversation.output_schema
    prompted = given or prompted_schema(conversation.messages, by_example=not protocol)
    if prompted is None and given is None and not (protocol or conversation.tools):
        return prompted_yaml(conversation.messages)
    return prompted or given


def _answer_tool(conversation: Conversation, named: str) -> OfferedTool | None:
    if conversation.tool_choice == "none":
        return None
    must_call = conversation.tool_choice == "required" or conversation.forced_tool is not None
    tools = [tool for tool in conversation.tools if conversation.forced_tool in (None, tool.name)]
    guesses = (
        (tool for tool in tools if tool.name in (named, conversation.forced_tool)),
        (tool for tool in tools if _ANSWER_TOOL.fullmatch(tool.name)),
        (tool for tool in reversed(tools) if must_call and _SCHEMA_CLASS.fullmatch(tool.name)),
    )
    return next((tool for guess in guesses for tool in guess), None)
