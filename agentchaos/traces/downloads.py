"""What the web applications of Langfuse and Logfire give to download, read as the spans that it was made from."""

from collections.abc import Iterator
from typing import Any

from agentchaos.input_files import Location
from agentchaos.traces.files import MAX_DEPTH, Unusable, parsed, shaped, valid_text
from agentchaos.traces.spans import Span, failure, start_of

_NO_CONTENT = (
    "Langfuse left out the inputs and outputs, as it does for a large trace and in its older view; "
    "export the trace's rows from the table of observations instead"
)
_LOGFIRE_COLUMNS = ("trace_id", "span_id", "parent_span_id", "span_name", "attributes", "otel_status_code")


def langfuse_observation(raw: dict[str, Any], location: Location) -> Iterator[Span]:
    kind, failed = valid_text(raw.get("type")).lower(), raw.get("level") == "ERROR"
    if kind == "generation" and raw.get("input") is None and raw.get("output") is None and not failed:
        raise Unusable(_NO_CONTENT, location)
    attributes = {
        "langfuse.observation.type": kind,
        "langfuse.observation.input": raw.get("input"),
        "langfuse.observation.output": raw.get("output"),
    }
    trace, id, parent, name = (
        valid_text(raw.get(key) or "") for key in ("traceId", "id", "parentObservationId", "name")
    )
    error = failure({}, [], raw.get("statusMessage")) if failed else ""
    yield Span(trace, id, parent, start_of(raw, "startTime", location), attributes, error, location, name)


def logfire_row(raw: dict[str, Any], location: Location) -> Iterator[Span]:
    """A row of the table `records`. Without its status, a failure would be taken for a success."""
    if missing := [column for column in _LOGFIRE_COLUMNS if column not in raw]:
        raise Unusable(f"a row lacks {', '.join(missing)}; query with `SELECT * FROM records`", location)
    trace, id, parent, name = (valid_text(raw[column] or "") for column in _LOGFIRE_COLUMNS[:4])
    stored = raw["attributes"]
    stored = parsed(stored, MAX_DEPTH) if isinstance(stored, str) else stored
    attributes = {"logfire.msg_template": name} | shaped(stored or None, dict, "`attributes`", location)
    thrown = {"exception.type": raw.get("exception_type"), "exception.message": raw.get("exception_message")}
    failed = raw["otel_status_code"] == "ERROR" or attributes.get("error.type")
    error = failure(attributes, [thrown], raw.get("otel_status_message")) if failed else ""
    yield Span(trace, id, parent, start_of(raw, "start_timestamp", location), attributes, error, location, name)
