"""One conversation, put together from a run's spans."""

from collections import defaultdict, deque
from dataclasses import replace

from agentchaos.message import WireCall, WireMessage
from agentchaos.traces.conventions import TracedExecution, TracedRequest, is_request, read_execution, read_request
from agentchaos.traces.files import Unusable, parsed, valid_text
from agentchaos.traces.mishaps import mishap_of
from agentchaos.traces.recording import Recording
from agentchaos.traces.selection import own_work
from agentchaos.traces.shapes import messages_in
from agentchaos.traces.spans import Span
from agentchaos.traces.steps import paired


def tell(spans: list[Span]) -> Recording:
    every = [read_request(span) for span in spans if is_request(span)]
    # A framework's span and its SDK's span inside it tell of one request.
    outer = {request.span.id for request in every if request.span.id and _has_messages(request)}
    every = [request for request in every if request.span.parent not in outer]
    executions = list(filter(None, map(read_execution, spans)))
    requests = own_work(every, {execution.tool for execution in executions})
    first = next(filter(_has_messages, requests), None)
    opening = first.shown if first else _opening_of_run(spans)
    if not opening:
        advice = "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY, or your framework's like setting"
        raise Unusable(f"the spans hold no messages; {advice}", requests[0].span.location)
    tools = {tool.name: tool for request in requests for tool in request.tools}
    recording = Recording([*([] if first else requests[0].shown), *opening], list(tools.values()))
    if aside := len(every) - len(requests):
        recording.notes.append(f"Requests with a prompt of their own, such as a guardrail's, were left out: {aside:,}.")
    story = _Story(recording, executions)
    for request in requests:
        story.add(request)
    story.end()
    return recording


def _has_messages(request: TracedRequest) -> bool:
    return any(message.role != "system" for message in request.shown)


def _opening_of_run(spans: list[Span]) -> list[WireMessage]:
    """Pydantic AI puts no messages on a request that failed, but has them on the span of the whole run."""
    return [each for span in spans for each in messages_in(span.value("pydantic_ai.all_messages"), span.location)]


def _envelops(recorded: str, told: str) -> bool:
    """Whether a tracer kept an object of the framework's, in which what the model was told is one field."""
    return recorded != told and bool(told) and valid_text([told])[1:-1] in valid_text(parsed(recorded))


class _Story:
    """Each request repeats, trims or summarises the past, so only what is new at its end is taken from it."""

    def __init__(self, recording: Recording, executions: list[TracedExecution]) -> None:
        self._recording, self._messages = recording, recording.messages
        self._executions: defaultdict[tuple[str, str], deque[tuple[int, TracedExecution]]] = defaultdict(deque)
        for order, execution in enumerate(executions):
            self._executions[execution.tool, execution.call_id].append((order, execution))
        self._said: WireMessage | None = None
        """Text that is an answer, unless the work goes on: then it was a summary or an aside."""

    def add(self, request: TracedRequest) -> None:
        reply, tail = request.reply, [message for message in request.tail if message.role != "system"]
        last = next((message for message in reversed(request.shown) if message.role == "assistant"), None)
        # A request that continues a stored response shows the results alone.
        told = [message for message in tail if message.role == "tool"]
        if self._messages[-1].calls and told:
            self._add_results(told)
        elif self._said and last and last.text == self._said.text and tail:
            self._add_results([])
            self._messages += (self._said, *tail)
            self._said = None
        mishap = mishap_of(request, self._recording.notes)
        if mishap or (reply and reply.calls):
            self._add_results([])
        if mishap:
            self._recording.mishaps.setdefault(len(self._messages), []).append(mishap)
        if reply and reply.calls and not mishap:
            self._messages.append(reply)
            self._said = None
        elif reply and reply.text and not reply.calls and (last or told or not self._said):
            self._said = reply

    def end(self) -> None:
        self._add_results([])
        self._messages += [self._said] if self._said else []
        if unused := sum(map(len, self._executions.values())):
            self._recording.notes.append(
                f"Executions of tools that match no call of the model were left out: {unused:,}."
            )

    def _add_results(self, told: list[WireMessage]) -> None:
        """A tool's own span knows of failures that the model never heard about, and has the result unclipped."""
        calls = self._messages[-1].calls
        for call, heard in zip(calls, paired(calls, told, self._recording.notes), strict=True):
            tries = self._take_executions(call, heard[0].call_id if heard else call.id)
            final = tries[-1] if tries else None
            if final is None or (heard and not final.is_error and _envelops(final.text, heard[0].text)):
                tries = [*tries[:-1], *heard[:1]]
            self._messages += (replace(result, call_id=call.id) for result in tries if result)

    def _take_executions(self, call: WireCall, other_id: str) -> list[WireMessage | None]:
        """Up to the first that worked, since ids can be missing or used again. A result may be missing too."""
        tries = []
        queues = [self._executions[call.name, id] for id in dict.fromkeys((call.id, other_id, ""))]
        while any(queues):
            _, execution = min(filter(None, queues), key=lambda queue: queue[0][0]).popleft()
            tries.append(execution.result)
            if not (execution.result and execution.result.is_error and execution.call_id):
                break
        return tries
