"""Spans that were written one by one and not as OTLP: by OpenTelemetry's console exporter, or as LangSmith's runs."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from agentchaos.input_files import Location
from agentchaos.traces.files import Unusable, as_text, shaped
from agentchaos.traces.spans import Span, failure, in_order

_OPERATIONS = {"llm": "chat", "tool": "execute_tool"}


def read_records(documents: list[Any]) -> list[Span]:
    """Nothing, if the file is of another kind."""
    records: list[tuple[Any, Location]] = []
    for index, document in enumerate(documents):
        is_array = isinstance(document, list)
        records += [(each, (index, n)) for n, each in enumerate(document)] if is_array else [(document, (index,))]
    first = records[0][0] if records else None
    if not (isinstance(first, dict) and "start_time" in first and first.keys() & {"context", "run_type"}):
        return []
    read = _console_span if "context" in first else _runs
    return in_order([span for each, place in records for span in read(shaped(each, dict, "a span", place), place)])


def _console_span(raw: dict[str, Any], location: Location) -> Iterator[Span]:
    context, status, attributes = (
        shaped(raw.get(key), dict, f"`{key}`", location) for key in ("context", "status", "attributes")
    )
    events = [
        shaped(each, dict, "an event", location) for each in shaped(raw.get("events"), list, "`events`", location)
    ]
    details = [shaped(event.get("attributes"), dict, "an event's `attributes`", location) for event in events]
    failed = status.get("status_code") == "ERROR" or attributes.get("error.type")
    error = failure(attributes, details, status.get("description")) if failed else ""
    ids = (as_text(id or "") for id in (context.get("trace_id"), context.get("span_id"), raw.get("parent_id")))
    trace, id, parent = ids
    yield Span(trace, id, parent, _start(raw, location), attributes, error, location, as_text(raw.get("name")))


def _runs(raw: dict[str, Any], location: Location) -> Iterator[Span]:
    """A run and those inside it, with the attributes that LangSmith gives them as spans."""
    extra = shaped(raw.get("extra"), dict, "`extra`", location)
    attributes = {
        "gen_ai.operation.name": _OPERATIONS.get(as_text(raw.get("run_type"))),
        "gen_ai.prompt": raw.get("inputs"),
        "gen_ai.completion": raw.get("outputs"),
        "gen_ai.tool.definitions": shaped(extra.get("invocation_params"), dict, "`invocation_params`", location).get(
            "tools"
        ),
    }
    if raw.get("run_type") == "tool" and isinstance(outputs := raw.get("outputs"), dict):
        attributes["gen_ai.completion"] = outputs.get("output", outputs)
    trace, id, parent, error, name = (
        as_text(raw.get(key) or "") for key in ("trace_id", "id", "parent_run_id", "error", "name")
    )
    error = error.partition("Traceback (most recent call last)")[0].strip() or error
    yield Span(trace, id, parent, _start(raw, location), attributes, error, location, name)
    for index, child in enumerate(shaped(raw.get("child_runs"), list, "`child_runs`", location)):
        place = (*location, "child_runs", index)
        yield from _runs(shaped(child, dict, "a run", place), place)


def _start(raw: dict[str, Any], location: Location) -> int:
    try:
        start = datetime.fromisoformat(as_text(raw.get("start_time")))
    except ValueError:
        raise Unusable("`start_time` should be a time in ISO 8601", location) from None
    return round(start.replace(tzinfo=start.tzinfo or UTC).timestamp() * 1e6) * 1000
