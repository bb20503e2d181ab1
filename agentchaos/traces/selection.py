"""Which spans tell of one run, and which of a run's requests are the agent's own work."""

from agentchaos.traces.conventions import TracedRequest, is_request, read_request
from agentchaos.traces.files import Unusable, parsed
from agentchaos.traces.spans import Span


def runs_among(spans: list[Span]) -> dict[str, str]:
    """For each trace with a request, the trace in which its run began.

    Where nothing puts a span around the run, each request is a trace. One that answers another's call continues it.
    """
    began: dict[str, str] = {}
    asked_in: dict[str, str] = {}
    for span in filter(is_request, spans):
        try:
            request = read_request(span)
        except Unusable:  # That is told if this run is the one chosen.
            began.setdefault(span.trace, span.trace)
            continue
        last = next((each for each in reversed(request.shown) if each.role == "assistant"), None)
        answered = [each.call_id for each in request.tail if each.role == "tool"]
        ids = [*answered, *(call.id for call in last.calls)] if answered and last else answered
        run = began.setdefault(span.trace, next((asked_in[id] for id in ids if id in asked_in), span.trace))
        asked_in |= {call.id: run for call in request.reply.calls if call.id} if request.reply else {}
    return began


def own_work(requests: list[TracedRequest], executed: set[str]) -> list[TracedRequest]:
    """Without those of a guardrail, a router or a formatter, which have prompts of their own and run no tools."""
    ran = executed | {call.name for request in requests for message in request.shown for call in message.calls}
    answered = {message.call_id for request in requests for message in request.shown if message.role == "tool"}

    def is_at_work(request: TracedRequest) -> bool:
        calls = request.reply.calls if request.reply else ()
        shows_a_result = any(message.role == "tool" for message in request.shown)
        return shows_a_result or any(call.name in ran or call.id in answered for call in calls)

    working = [request for request in requests if is_at_work(request)] or sorted(requests, key=_weight)[-1:]
    roles = set(map(_role, working))
    return [request for request in requests if _role(request) in roles or not request.shown]


def _role(request: TracedRequest) -> tuple[str, ...]:
    """Its tools if it has any, since a prompt may change from one request to the next."""
    prompt = (message.text for message in request.shown if message.role == "system")
    return tuple(tool.name for tool in request.tools) or tuple(dict.fromkeys(prompt))


def _weight(request: TracedRequest) -> tuple[bool, int, bool, int]:
    """Where no tool ran, the agent is taken to be the one with the most tools, or else the one that writes prose."""
    text = request.reply.text if request.reply else ""
    return bool(request.shown), len(request.tools), parsed(text) == text, len(text)
