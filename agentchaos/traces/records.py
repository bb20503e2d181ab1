"""Spans that were written one by one and not as OTLP: a console exporter's, LangSmith's runs, or a download's rows."""

from collections.abc import Callable, Iterator
from typing import Any

from agentchaos.input_files import Location
from agentchaos.traces.downloads import langfuse_observation, logfire_row
from agentchaos.traces.files import shaped, valid_text
from agentchaos.traces.spans import Span, failure, in_order, start_of

_OPERATIONS = {"llm": "chat", "tool": "execute_tool"}
_LISTS = ("observations", "rows", "data")
"""Where a download, or the answer to a query, keeps its records."""


def read_records(documents: list[Any]) -> list[Span]:
    """Nothing, if the file is of another kind."""
    records = [record for index, document in enumerate(documents) for record in _records_in(document, (index,))]
    read = _reader_of(records[0][0]) if records else None
    if read is None:
        return []
    return in_order([span for each, place in records for span in read(shaped(each, dict, "a span", place), place)])


def _records_in(document: Any, location: Location) -> list[tuple[Any, Location]]:
    if isinstance(document, list):
        return [(each, (*location, index)) for index, each in enumerate(document)]
    for key in _LISTS if isinstance(document, dict) else ():
        if isinstance(document.get(key), list):
            return _records_in(document[key], (*location, key))
    return [(document, location)]


def _reader_of(record: Any) -> Callable[[dict[str, Any], Location], Iterator[Span]] | None:
    readers = {
        ("start_time", "context"): _console_span,
        ("start_time", "run_type"): _runs,
        ("startTime", "traceId", "type"): langfuse_observation,
        ("start_timestamp",): logfire_row,
    }
    keys = record.keys() if isinstance(record, dict) else set()
    return next((read for marks, read in readers.items() if keys >= set(marks)), None)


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
    ids = (valid_text(id or "") for id in (context.get("trace_id"), context.get("span_id"), raw.get("parent_id")))
    trace, id, parent = ids
    yield Span(
        trace,
        id,
        parent,
        start_of(raw, "start_time", location),
        attributes,
        error,
        location,
        valid_text(raw.get("name")),
    )


def _runs(raw: dict[str, Any], location: Location) -> Iterator[Span]:
    """A run and those inside it, with the attributes that LangSmith gives them as spans."""
    extra = shaped(raw.get("extra"), dict, "`extra`", location)
    attributes = {
        "gen_ai.operation.name": _OPERATIONS.get(valid_text(raw.get("run_type"))),
        "gen_ai.prompt": raw.get("inputs"),
        "gen_ai.completion": raw.get("outputs"),
        "gen_ai.tool.definitions": shaped(extra.get("invocation_params"), dict, "`invocation_params`", location).get(
            "tools"
        ),
    }
    if raw.get("run_type") == "tool" and isinstance(outputs := raw.get("outputs"), dict):
        attributes["gen_ai.completion"] = outputs.get("output", outputs)
    trace, id, parent, error, name = (
        valid_text(raw.get(key) or "") for key in ("trace_id", "id", "parent_run_id", "error", "name")
    )
    error = error.partition("Traceback (most recent call last)")[0].strip() or error
    yield Span(trace, id, parent, start_of(raw, "start_time", location), attributes, error, location, name)
    for index, child in enumerate(shaped(raw.get("child_runs"), list, "`child_runs`", location)):
        place = (*location, "child_runs", index)
        yield from _runs(shaped(child, dict, "a run", place), place)
