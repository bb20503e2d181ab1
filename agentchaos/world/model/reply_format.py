"""Putting a reply in the form that the agent expects: calls, an output tool, JSON, or actions in text."""

import re

from agentchaos.message import WireCall
from agentchaos.wire.neutral import Conversation, OfferedTool
from agentchaos.world.model.structured import prompted_schema, structured
from agentchaos.world.model.text_actions import text_protocol

_ANSWER_TOOL = re.compile(r"final_(?:answer|result|output|response)(?:_\w+)?|json_tool_call|structured_output")
# Frameworks name an output tool after its schema class; functions, which may be real, are not named so.
_SCHEMA_CLASS = re.compile(r"(?:[A-Z][a-z0-9]+)+")


def offered_name(name: str, tools: list[OfferedTool]) -> str:
    """Agents put prefixes on tools, such as the name of an MCP server."""
    for tool in tools:
        if tool.name == name:
            return name
    prefixed = re.compile(rf".+[_.:-]{re.escape(name)}")
    return next((tool.name for tool in tools if prefixed.fullmatch(tool.name)), name)


def phrase_calls(
    text: str, calls: tuple[WireCall, ...], conversation: Conversation
) -> tuple[str, tuple[WireCall, ...]]:
    protocol, call = text_protocol(conversation), calls[0]
    if protocol is None:
        return text, tuple(
            [WireCall(call.id, offered_name(call.name, conversation.tools), call.arguments) for call in calls]
        )
    # The id lets the model find this step again in a history that is only text.
    return protocol.call(f"{text or 'I will use a tool.'} ({call.id})", call), ()


def phrase_answer(
    text: str, conversation: Conversation, call_id: str, answer_tool: str | None
) -> tuple[str, str, tuple[WireCall, ...]]:
    """The answer as the agent should return it, then the text and calls that carry it."""
    if tool := _answer_tool(conversation, answer_tool):
        answer, arguments = structured(text, tool.parameters)
        return answer, "", (WireCall(call_id, tool.name, arguments),)
    protocol = text_protocol(conversation)
    # Under a protocol, the request's own schema and the prompt's samples describe the protocol.
    given = None if protocol else conversation.output_schema
    schema = given or prompted_schema(conversation.messages, by_example=not protocol) or given
    answer, sent = (text, text) if schema is None else structured(text, schema)
    return answer, protocol.answer(sent) if protocol else sent, ()


def _answer_tool(conversation: Conversation, named: str | None) -> OfferedTool | None:
    if conversation.tool_choice == "none":
        return None
    must_call = conversation.tool_choice == "required" or conversation.forced_tool is not None
    tools = [tool for tool in conversation.tools if conversation.forced_tool in (None, tool.name)]
    for tool in tools:
        if tool.name == named or _ANSWER_TOOL.fullmatch(tool.name):
            return tool
    return next((tool for tool in reversed(tools) if must_call and _SCHEMA_CLASS.fullmatch(tool.name)), None)
