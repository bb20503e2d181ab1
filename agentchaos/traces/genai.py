"""One conversation, put together from OpenTelemetry GenAI spans."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from agentchaos.message import WireCall, WireMessage
from agentchaos.traces.files import Unusable, as_text, shaped
from agentchaos.traces.recording import Recording
from agentchaos.traces.spans import Span
from agentchaos.wire.neutral import OfferedTool

_INPUT, _OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
_INDEXED = {_INPUT: "gen_ai.prompt", _OUTPUT: "gen_ai.completion"}
"""Older instrumentations spell a message out as `gen_ai.prompt.0.role` and so on."""
_MODEL_ERRORS = {
    r"quota|billing|credit balance": "quota",
    r"\b429\b|rate.?limit": "rate-limit",
    r"\b5(03|29)\b|overloaded|unavailable": "overloaded",
    r"time.?out|timed out": "hang",
    r"connect": "dead",
    r"context.?(length|window)|too long": "small-window",
    r"\b5\d\d\b|server": "server-error",
}
_ENDINGS = {"length": "cut", "max_tokens": "cut", "content_filter": "refusal", "refusal": "refusal"}


def is_request(span: Span) -> bool:
    operation = span.text("gen_ai.operation.name", "llm.request.type")
    return operation in ("chat", "generate_content", "text_completion") or "gen_ai.prompt.0.role" in span.attributes


def read_genai(spans: list[Span]) -> Recording:
    requests = [span for span in spans if is_request(span)]
    # A framework's span and its SDK's span inside it tell of one request.
    outer = {span.id for span in requests if span.id and _messages(span, _INPUT)}
    requests = [span for span in requests if span.parent not in outer]
    first = next((span for span in requests if _messages(span, _INPUT)), None)
    opening = _messages(first, _INPUT) if first else _opening_of_run(spans)
    if not opening:
        advice = "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY, or your framework's like setting"
        raise Unusable(f"the spans hold no messages; {advice}", requests[0].location if requests else ())
    instructions = [WireMessage("system", text) for text in [_instructions(first or requests[0])] if text]
    recording = Recording([*instructions, *opening], _tools(requests))
    story = _Story(recording, [span for span in spans if span.text("gen_ai.operation.name") == "execute_tool"])
    for span in requests:
        story.add(span)
    story.end()
    return recording


def _opening_of_run(spans: list[Span]) -> list[WireMessage]:
    """Pydantic AI puts no messages on a request that failed, but has them on the span of the whole run."""
    raw = [(each, span) for span in spans for each in span.objects("pydantic_ai.all_messages")]
    return [message for each, span in raw for message in _neutral(each, span)]


class _Story:
    """Each request repeats, trims or summarises the past, so only what is new at its end is taken from it."""

    def __init__(self, recording: Recording, executions: list[Span]) -> None:
        self._recording, self._messages = recording, recording.messages
        self._executions: defaultdict[tuple[str, str], deque[tuple[int, Span]]] = defaultdict(deque)
        for order, span in enumerate(executions):
            self._executions[span.text("gen_ai.tool.name"), span.text("gen_ai.tool.call.id")].append((order, span))
        self._said: WireMessage | None = None
        """Text that is an answer, unless the work goes on: then it was a summary or an aside."""

    def add(self, request: Span) -> None:
        shown = _messages(request, _INPUT)
        last = max((index for index, message in enumerate(shown) if message.role == "assistant"), default=-1)
        if self._messages[-1].calls and last >= 0:
            self._add_results([message for message in shown[last + 1 :] if message.role == "tool"])
        elif self._said and last >= 0 and shown[last].text == self._said.text and shown[last + 1 :]:
            self._messages += (self._said, *shown[last + 1 :])
            self._said = None
        reply = next(iter(_messages(request, _OUTPUT)), None)
        mishap = _mishap(request, reply)
        if mishap or (reply and reply.calls):
            self._add_results([])
        if mishap:
            self._recording.mishaps.setdefault(len(self._messages), []).append(mishap)
        if reply and reply.calls and not mishap:
            self._messages.append(reply)
            self._said = None
        elif reply and reply.text and not reply.calls and (last >= 0 or not self._said):
            self._said = reply

    def end(self) -> None:
        self._add_results([])
        self._messages += [self._said] if self._said else []

    def _add_results(self, told: list[WireMessage]) -> None:
        """A tool's own span knows of failures that the model never heard about."""
        for call in self._messages[-1].calls:
            tries = self._take_executions(call)
            self._messages += (WireMessage("tool", span.error, (), call.id, True) for span in tries if span.error)
            result = next((message for message in told if message.call_id == call.id), None)
            told = [message for message in told if message is not result]
            if tries and tries[-1].error:
                continue
            if tries and (text := tries[-1].text("gen_ai.tool.call.result", "tool_response")):
                result = WireMessage("tool", text, (), call.id)
            self._messages += [result] if result else []

    def _take_executions(self, call: WireCall) -> list[Span]:
        """Up to the first that worked, since ids can be missing or used again."""
        tries = []
        queues = [self._executions[call.name, id] for id in (call.id, "")]
        while any(queues):
            _, span = min(filter(None, queues), key=lambda queue: queue[0][0]).popleft()
            tries.append(span)
            if not span.error or not span.text("gen_ai.tool.call.id"):
                break
        return tries


def _mishap(request: Span, reply: WireMessage | None) -> dict[str, Any] | None:
    if request.error:
        error = f"{request.error} {request.text('http.response.status_code')}".lower()
        name = next((name for pattern, name in _MODEL_ERRORS.items() if re.search(pattern, error)), "server-error")
        return {"fault": name}
    reasons = request.text("gen_ai.response.finish_reasons", "gen_ai.completion.0.finish_reason")
    reasons += " ".join(as_text(message.get("finish_reason")) for message in request.objects(_OUTPUT))
    ending = next((fault for reason, fault in _ENDINGS.items() if reason in reasons.lower()), None)
    if ending == "cut":
        return {"fault": "cut", "where": "arguments" if reply and reply.calls else "text", "how": "length"}
    if ending or (reply and not reply.text and not reply.calls):
        return {"fault": ending or "empty-reply"}
    return None


def _instructions(span: Span) -> str:
    text = span.text("gen_ai.system_instructions")
    if not text.startswith("["):
        return text
    return "\n".join(as_text(part.get("content", "")) for part in span.objects("gen_ai.system_instructions"))


def _messages(span: Span, attribute: str) -> list[WireMessage]:
    raw = span.objects(attribute) or _indexed(span, _INDEXED[attribute])
    return [message for each in raw for message in _neutral(each, span)]


def _neutral(message: dict[str, Any], span: Span) -> Iterator[WireMessage]:
    texts, calls = [], []
    for item in shaped(message.get("parts"), list, "a message's `parts`", span.location):
        part = shaped(item, dict, "each of a message's `parts`", span.location)
        call_id = as_text(part.get("id") or "")
        if part.get("type") == "text" and "content" in part:
            texts.append(as_text(part["content"]))
        elif part.get("type") == "tool_call":
            calls.append(WireCall(call_id, as_text(part.get("name")), as_text(part.get("arguments") or {})))
        elif part.get("type") == "tool_call_response":
            yield WireMessage("tool", as_text(part.get("response", part.get("result"))), (), call_id)
    role, text = message.get("role"), "\n".join(texts)
    if role in ("assistant", "model"):
        yield WireMessage("assistant", text, tuple(calls))
    elif texts:
        yield WireMessage("system" if role in ("system", "developer") else "user", text)


def _indexed(span: Span, prefix: str) -> list[dict[str, Any]]:
    messages = []
    for fields in _numbered(span.attributes, prefix):
        parts = [{"type": "text", "content": fields["content"]}] if fields.get("content") else []
        if fields.get("role") == "tool":
            parts = [
                {"type": "tool_call_response", "id": fields.get("tool_call_id"), "response": fields.get("content", "")}
            ]
        parts += ({**call, "type": "tool_call"} for call in _numbered(fields, "tool_calls"))
        messages.append({"role": fields.get("role", "assistant"), "parts": parts})
    return messages


def _numbered(attributes: dict[str, Any], prefix: str) -> list[dict[str, Any]]:
    groups: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    pattern = re.compile(rf"{re.escape(prefix)}\.([0-9]{{1,9}})\.(.+)")
    for key, value in attributes.items():
        if found := pattern.fullmatch(key):
            groups[int(found[1])][found[2]] = value
    return [groups[number] for number in sorted(groups)]


def _tools(requests: list[Span]) -> list[OfferedTool]:
    tools = {}
    for span in requests:
        for definition in span.objects("gen_ai.tool.definitions"):
            inner = shaped(definition.get("function", definition), dict, "a tool's definition", span.location)
            schema = shaped(inner.get("parameters"), dict, "a tool's `parameters`", span.location)
            tools[as_text(inner.get("name"))] = (as_text(inner.get("description") or ""), schema)
    return [OfferedTool(name, *rest) for name, rest in tools.items()]
