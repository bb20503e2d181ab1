"""Spans, metrics and log events in OpenTelemetry's GenAI conventions. Silent until an SDK is set up."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import metrics, trace

_log = logging.getLogger("agentchaos.guards")
_log.addHandler(logging.NullHandler())
_tracer = trace.get_tracer("agentchaos")
_meter = metrics.get_meter("agentchaos")
_SECONDS = [0.01 * 2**power for power in range(14)]
_durations = {
    operation: _meter.create_histogram(name, "s", description, explicit_bucket_boundaries_advisory=buckets)
    for operation, name, description, buckets in (
        ("chat", "gen_ai.client.operation.duration", "Time taken by a model call", _SECONDS),
        ("execute_tool", "gen_ai.execute_tool.duration", "Time taken by a tool call", _SECONDS),
        ("invoke_agent", "gen_ai.invoke_agent.duration", "Time taken by a turn", [0.1 * 2**n for n in range(13)]),
    )
}
_tokens = _meter.create_histogram(
    "gen_ai.client.token.usage",
    "{token}",
    "Tokens used by a model call",
    explicit_bucket_boundaries_advisory=[4**power for power in range(14)],
)
_actions = _meter.create_counter("agentchaos.guard.actions", "{action}", "Times that a guard acted")


def captures_content() -> bool:
    mode = os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "")
    return mode.upper() in ("SPAN_ONLY", "SPAN_AND_EVENT", "TRUE")


@contextmanager
def operation(
    name: str, subject: str, attributes: dict[str, str], kind: trace.SpanKind = trace.SpanKind.INTERNAL
) -> Iterator[trace.Span]:
    """A span and a duration. `attributes` label the metric too, so they must have few distinct values."""
    attributes = {"gen_ai.operation.name": name, **attributes}
    started = time.monotonic()
    # An exception's text can quote a user's data, so only its type is recorded.
    with _tracer.start_as_current_span(
        f"{name} {subject}",
        kind=kind,
        attributes=attributes,
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            yield span
        except BaseException as error:
            attributes = {**attributes, "error.type": type(error).__name__}
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(trace.StatusCode.ERROR)
            raise
        finally:
            _durations[name].record(time.monotonic() - started, attributes)


def record_usage(span: trace.Span, attributes: dict[str, str], input_tokens: int, output_tokens: int) -> None:
    for kind, count in (("input", input_tokens), ("output", output_tokens)):
        span.set_attribute(f"gen_ai.usage.{kind}_tokens", count)
        _tokens.record(count, {"gen_ai.operation.name": "chat", **attributes, "gen_ai.token.type": kind})


def record_guard(guard: str, detail: str, stopped: bool) -> None:
    fields: dict[str, str | bool] = {"agentchaos.guard.name": guard, "agentchaos.guard.stopped": stopped}
    _actions.add(1, fields)
    if captures_content():
        fields = {**fields, "agentchaos.guard.detail": detail}
    trace.get_current_span().add_event("agentchaos.guard", fields)
    if stopped:
        _log.warning("%s stopped the run", guard, extra=fields)
    else:
        _log.info("%s acted", guard, extra=fields)
