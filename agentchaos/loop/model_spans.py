"""A model call on its span, in OpenTelemetry's GenAI conventions."""

import json

from opentelemetry.trace import Span, SpanKind

from agentchaos.guards import Message, Reply, telemetry
from agentchaos.guards.messages import parse_json
from agentchaos.guards.run.model_calls import with_usage
from agentchaos.loop.model import Json, Model, Request

_FINISH_REASONS = {"complete": "stop", "length": "length", "refusal": "content_filter"}


class TracedModels:
    """The loop's `Models`. It returns an answer whole, so nothing is ever shown early."""

    blocking = shown = False

    def __init__(self, main: Model, summariser: Model) -> None:
        self.main, self.summariser = main, summariser

    def name_of(self, model: Model) -> str:
        return model.name

    def label_of(self, model: Model) -> str:
        return str(model)

    def address_of(self, model: Model) -> str:
        return ""  # Its label names its provider.

    async def complete(self, model: Model, request: Request) -> Reply:
        labels = {"gen_ai.provider.name": model.provider, "gen_ai.request.model": model.name}
        with telemetry.operation("chat", model.name, labels, SpanKind.CLIENT) as span:
            record_request(span, request)
            reply = with_usage(await model.complete(request), request)
            record_reply(span, labels, reply)
        return reply


def record_request(span: Span, request: Request) -> None:
    if span.is_recording() and telemetry.captures_content():
        span.set_attribute("gen_ai.input.messages", json.dumps([_traced(message) for message in request.messages]))
        if request.system:
            span.set_attribute("gen_ai.system_instructions", json.dumps([{"type": "text", "content": request.system}]))
        if request.tools:
            tools = [{"type": "function", **tool._asdict()} for tool in request.tools]
            span.set_attribute("gen_ai.tool.definitions", json.dumps(tools, default=dict))


def record_reply(span: Span, labels: dict[str, str], reply: Reply) -> None:
    telemetry.record_usage(span, labels, reply.input_tokens, reply.output_tokens)
    if not span.is_recording():
        return
    span.set_attribute("gen_ai.usage.cache_read.input_tokens", reply.cache_read_tokens)
    span.set_attribute("gen_ai.usage.cache_creation.input_tokens", reply.cache_write_tokens)
    finish = "tool_call" if reply.calls and reply.finish == "complete" else _FINISH_REASONS.get(reply.finish, "error")
    span.set_attribute("gen_ai.response.finish_reasons", [finish])
    if telemetry.captures_content():
        output = {**_traced(Message("assistant", reply.text, reply.calls)), "finish_reason": finish}
        span.set_attribute("gen_ai.output.messages", json.dumps([output]))


def _traced(message: Message) -> Json:
    if message.role == "tool":
        part = {"type": "tool_call_response", "id": message.call_id, "response": message.text}
        return {"role": "tool", "parts": [part]}
    parts: list[Json] = [{"type": "text", "content": message.text}] if message.text else []
    for call in message.calls:
        arguments = call.arguments if (parsed := parse_json(call.arguments)) is None else parsed
        parts.append({"type": "tool_call", "id": call.id, "name": call.name, "arguments": arguments})
    return {"role": "assistant" if message.role == "assistant" else "user", "parts": parts}
