"""Putting a reply in the form that the agent expects: calls, an output tool, JSON, or actions in text."""

import json
import re
from collections.abc import Mapping
from typing import Any, Literal

from agentchaos.wire.neutral import Call, Conversation, Tool
from agentchaos.world.memory import parse_arguments

_ANSWER_TOOL = re.compile(r"final_(?:answer|result|output|response)(?:_\w+)?|json_tool_call|structured_output")
# Frameworks name an output tool after its schema class; functions, which may be real, are not named so.
_SCHEMA_CLASS = re.compile(r"(?:[A-Z][a-z0-9]+)+")
_MAX_SCHEMA_DEPTH = 12
_FORMATS = {
    "date": "2025-01-15",
    "date-time": "2025-01-15T12:00:00Z",
    "time": "12:00:00",
    "uuid": "0f8fad5b-d9cb-469f-a165-70867728950e",
    "email": "user@example.com",
    "uri": "https://example.com/",
}


def text_protocol(conversation: Conversation) -> Literal["action", "code"] | None:
    """How an agent that sends no tools asks for its actions, if it does."""
    if conversation.tools:
        return None
    prompt = conversation.messages[0].text
    if "Action Input" in prompt and "Final Answer" in prompt:
        return "action"
    return "code" if "<code>" in prompt and "final_answer(" in prompt else None


def offered_name(name: str, tools: list[Tool]) -> str:
    """Agents put prefixes on tools, such as the name of an MCP server."""
    if any(tool.name == name for tool in tools):
        return name
    prefixed = re.compile(rf".+[_.:-]{re.escape(name)}")
    return next((tool.name for tool in tools if prefixed.fullmatch(tool.name)), name)


def phrase_calls(text: str, calls: tuple[Call, ...], conversation: Conversation) -> tuple[str, tuple[Call, ...]]:
    protocol, call = text_protocol(conversation), calls[0]
    if protocol is None:
        return text, tuple(c._replace(name=offered_name(c.name, conversation.tools)) for c in calls)
    thought = f"Thought: {text or 'I will use a tool.'} ({call.id})"
    if protocol == "action":
        return f"{thought}\nAction: {call.name}\nAction Input: {call.arguments}", ()
    arguments = parse_arguments(call.arguments)
    listed = call.arguments if arguments is None else ", ".join(f"{k}={v!r}" for k, v in arguments.items())
    return f"{thought}\n<code>\nprint({call.name}({listed}))\n</code>", ()


def phrase_answer(
    text: str, conversation: Conversation, call_id: str, answer_tool: str | None
) -> tuple[str, str, tuple[Call, ...]]:
    """The answer as the agent should return it, then the text and calls that carry it."""
    if tool := _answer_tool(conversation, answer_tool):
        answer, arguments = _structured(text, tool.parameters)
        return answer, "", (Call(call_id, tool.name, arguments),)
    if conversation.output_schema is not None:
        return *_structured(text, conversation.output_schema), ()
    match text_protocol(conversation):
        case "action":
            return text, f"Thought: I now know the final answer\nFinal Answer: {text}", ()
        case "code":
            return text, f"Thought: That is all.\n<code>\nfinal_answer({text!r})\n</code>", ()
    return text, text, ()


def _answer_tool(conversation: Conversation, named: str | None) -> Tool | None:
    if conversation.tool_choice == "none":
        return None
    must_call = conversation.tool_choice == "required" or conversation.forced_tool is not None
    tools = [tool for tool in conversation.tools if conversation.forced_tool in (None, tool.name)]
    for tool in tools:
        if tool.name == named or _ANSWER_TOOL.fullmatch(tool.name):
            return tool
    return next((tool for tool in reversed(tools) if must_call and _SCHEMA_CLASS.fullmatch(tool.name)), None)


def _structured(text: str, schema: Mapping[str, Any]) -> tuple[str, str]:
    if parse_arguments(text) is not None:
        return text, text
    value = _instance(schema, schema, text, 0) if schema.get("properties") or "$ref" in schema else {"answer": text}
    encoded = json.dumps(value, ensure_ascii=False)
    return text if json.dumps(text, ensure_ascii=False) in encoded else encoded, encoded


def _instance(schema: Any, root: Mapping[str, Any], text: str, depth: int) -> Any:
    """The plainest value that fits a JSON Schema, with the answer in every free string."""
    if not isinstance(schema, Mapping) or depth > _MAX_SCHEMA_DEPTH:
        return None
    if "$ref" in schema:
        target: Any = root
        for part in str(schema["$ref"]).split("/")[1:]:
            target = target.get(part, {})
        return _instance(target, root, text, depth + 1)
    if "const" in schema or schema.get("enum"):
        return schema.get("const", (schema.get("enum") or [None])[0])
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return _instance(options[-1 if depth > 4 else 0], root, text, depth + 1)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) and kind else kind:
        case "object":
            return {k: _instance(v, root, text, depth + 1) for k, v in schema.get("properties", {}).items()}
        case "array":
            count = min(100, max(schema.get("minItems", 0), int(depth <= 4)))
            return [_instance(schema.get("items", {}), root, text, depth + 1) for _ in range(count)]
        case "integer" | "number":
            low = schema.get("minimum", schema.get("exclusiveMinimum", 0) + 1)
            high = schema.get("maximum", schema.get("exclusiveMaximum"))
            return low if high is None or low < high else (schema.get("exclusiveMinimum", high - 1) + high) / 2
        case "boolean":
            return True
        case "null":
            return None
    if schema.get("format") in _FORMATS:
        return _FORMATS[schema["format"]]
    return text[: schema.get("maxLength")].ljust(schema.get("minLength", 0), ".")
