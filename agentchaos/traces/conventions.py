"""Where each family of instrumentations puts a model request, and a tool's execution, among a span's attributes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from agentchaos.message import WireMessage
from agentchaos.traces.files import MAX_DEPTH, parsed, valid_text
from agentchaos.traces.shapes import messages_in, tools_in, unwrapped_result
from agentchaos.traces.spans import Span
from agentchaos.wire.neutral import OfferedTool

_KIND = ("gen_ai.operation.name", "llm.request.type", "openinference.span.kind", "langfuse.observation.type")
_REQUESTS = ("chat", "generate_content", "text_completion", "llm", "generation")
_INPUTS = ("gen_ai.input.messages", "llm.input_messages", "langfuse.observation.input", "gen_ai.prompt", "raw_input")
_OUTPUTS = (
    "gen_ai.output.messages",
    "llm.output_messages",
    "langfuse.observation.output",
    "gen_ai.completion",
    "response",
)
_RESULTS = (
    "gen_ai.tool.call.result",
    "tool_response",
    "output.value",
    "langfuse.observation.output",
    "gen_ai.completion",
    "output",
)
_REASONS = ("gen_ai.response.finish_reasons", "gen_ai.completion.0.finish_reason", "llm.finish_reason")
_REASON_IN_A_REPLY = re.compile(r'(?<!\\)"(?:finish_reason|stop_reason|incomplete_details": ?\{"reason)": ?"(\w+)"')
_NAMES_ITS_CONTENT = re.compile(r"(message|message_content|tool_call|function|tool)\.")


@dataclass
class TracedRequest:
    span: Span
    shown: list[WireMessage]
    """With the instructions."""
    reply: WireMessage | None
    tools: list[OfferedTool]
    finish_reasons: str

    @property
    def tail(self) -> list[WireMessage]:
        """What comes after the model's last message."""
        last = max((index for index, message in enumerate(self.shown) if message.role == "assistant"), default=-1)
        return self.shown[last + 1 :]


@dataclass
class TracedExecution:
    tool: str
    call_id: str
    result: WireMessage | None


def is_request(span: Span) -> bool:
    return span.text(*_KIND).lower() in _REQUESTS or "gen_ai.prompt.0.role" in span.attributes


def read_request(span: Span) -> TracedRequest:
    asked, answered = _content(span, _INPUTS), _content(span, _OUTPUTS)
    shown, said = messages_in(asked, span.location), messages_in(answered, span.location, "assistant")
    offered = _content(span, ("gen_ai.tool.definitions", "llm.tools")) or []
    # A reply of OpenAI's Responses repeats the instructions and the tools.
    for body in (asked, answered):
        offered = offered or (body.get("tools") if isinstance(body, dict) else None)
    rules = span.value("gen_ai.system_instructions")
    instructions = messages_in({"system": rules}, span.location) or [each for each in said if each.role == "system"]
    # Langfuse's handler for LangChain lists the tools among the messages.
    listed = [each for each in shown if each.role == "tool" and not each.call_id and _is_definition(each.text)]
    shown = [each for each in (*instructions, *shown) if each not in listed]
    tools = tools_in(offered or [parsed(each.text, MAX_DEPTH) for each in listed], span.location)
    reply = next((each for each in said if each.role == "assistant"), None)
    reasons = [span.text(*_REASONS), *_REASON_IN_A_REPLY.findall(valid_text(answered))]
    return TracedRequest(span, shown, reply, tools, " ".join(reasons).lower())


def read_execution(span: Span) -> TracedExecution | None:
    of_logfire = span.text("logfire.msg_template") == "Function: {name}"
    if not (of_logfire or span.text(*_KIND).lower() in ("execute_tool", "tool")):
        return None
    text = span.text(*_RESULTS)
    result = WireMessage("tool", span.error, is_error=True) if span.error else unwrapped_result(text) if text else None
    call_id = span.text("gen_ai.tool.call.id") or (result.call_id if result else "")
    return TracedExecution(span.text("gen_ai.tool.name", "tool.name", "name") or span.name, call_id, result)


def _is_definition(text: str) -> bool:
    value = parsed(text, MAX_DEPTH)
    return isinstance(value, dict) and bool(value.keys() & {"function", "input_schema", "parameters"})


def _content(span: Span, names: tuple[str, ...]) -> Any:
    """The first of these that the span has, whether whole or spelt out as `NAME.0.role` and so on."""
    forms = (list(map(_gathered, _spelt_out(span.attributes, name))) or span.value(name) for name in names)
    return next(filter(None, forms), None)


def _spelt_out(attributes: dict[str, Any], name: str) -> list[Any]:
    groups: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    pattern = re.compile(rf"{re.escape(name)}\.([0-9]{{1,9}})\.(.+)")
    for key, value in attributes.items():
        if found := pattern.fullmatch(key):
            groups[int(found[1])][_NAMES_ITS_CONTENT.sub("", found[2])] = value
    return [groups[number] for number in sorted(groups)]


def _gathered(fields: dict[str, Any]) -> Any:
    if "json_schema" in fields:
        return parsed(valid_text(fields["json_schema"]), MAX_DEPTH)
    parts, calls = _spelt_out(fields, "contents"), _spelt_out(fields, "tool_calls")
    return fields | {"content": fields.get("content") or parts or None, "tool_calls": calls}
