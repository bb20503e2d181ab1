"""OTLP JSON, down to spans with plain attributes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from agentchaos.input_files import Location
from agentchaos.traces.files import MAX_DEPTH, Unusable, parsed, shaped, valid_text


@dataclass
class Span:
    trace: str
    id: str
    parent: str
    start: int
    attributes: dict[str, Any]
    error: str
    """Empty unless it failed."""
    location: Location
    name: str = ""

    def text(self, *names: str) -> str:
        """The first of these attributes that it has."""
        return next((valid_text(self.attributes[name]) for name in names if self.attributes.get(name) is not None), "")

    def value(self, name: str) -> Any:
        """An attribute, with JSON text read as what it spells."""
        value = self.attributes.get(name)
        value = None if value in ("[]", "{}", "null") else value
        value = parsed(value, MAX_DEPTH) if isinstance(value, str) else value
        if isinstance(value, str) and re.match(r'\s*(\[\s*[\[{]|\{\s*")', value):
            raise Unusable(
                f"{name} is cut short or is not JSON; raise the exporter's attribute length limit", self.location
            )
        return value


def is_otlp(document: Any) -> bool:
    return isinstance(document, dict) and any(key in document for key in ("resourceSpans", "resource_spans", "batches"))


def read_spans(documents: list[Any]) -> list[Span]:
    spans = [
        _span(span, location)
        for index, document in enumerate(documents)
        for resource, outer in _children(document, (index,), "resourceSpans", "resource_spans", "batches")
        for scope, inner in _children(resource, outer, "scopeSpans", "scope_spans")
        for span, location in _children(scope, inner, "spans")
    ]
    return in_order(spans)


def in_order(spans: list[Span]) -> list[Span]:
    """Each once, since an exporter that retries sends a batch twice."""
    return sorted({(span.trace, span.id or span.location): span for span in spans}.values(), key=lambda s: s.start)


def start_of(record: dict[str, Any], key: str, location: Location) -> int:
    """In nanoseconds, as OTLP has it."""
    try:
        start = datetime.fromisoformat(valid_text(record.get(key)))
    except ValueError:
        raise Unusable(f"`{key}` should be a time in ISO 8601", location) from None
    return round(start.replace(tzinfo=start.tzinfo or UTC).timestamp() * 1e6) * 1000


def _children(parent: Any, location: Location, *keys: str) -> Iterator[tuple[dict[str, Any], Location]]:
    for key in keys:
        items = shaped(shaped(parent, dict, "an export", location).get(key), list, f"`{key}`", (*location, key))
        for index, item in enumerate(items):
            yield shaped(item, dict, f"each of `{key}`", (*location, key, index)), (*location, key, index)


def _span(raw: dict[str, Any], location: Location) -> Span:
    plain = {key.replace("_", "").lower(): value for key, value in raw.items()}
    start = str(plain.get("starttimeunixnano"))
    if not (start.isascii() and start.isdecimal() and len(start) < 30):
        raise Unusable("a span needs a whole number as `startTimeUnixNano`", location)
    attributes = _attributes(raw, location, "attributes")
    status = shaped(raw.get("status"), dict, "`status`", location)
    error = ""
    if status.get("code") in (2, "2", "STATUS_CODE_ERROR") or attributes.get("error.type"):
        events = [_attributes(event, place, "attributes") for event, place in _children(raw, location, "events")]
        error = failure(attributes, events, status.get("message"))
    trace, id, parent = (valid_text(plain.get(key) or "") for key in ("traceid", "spanid", "parentspanid"))
    return Span(trace, id, parent, int(start), attributes, error, location, valid_text(raw.get("name") or ""))


def failure(attributes: dict[str, Any], events: list[dict[str, Any]], description: Any) -> str:
    thrown: dict[str, Any] = next((event for event in reversed(events) if "exception.type" in event), {})
    kind = attributes.get("error.type") or thrown.get("exception.type") or "Error"
    return f"{valid_text(kind)}: {valid_text(thrown.get('exception.message') or description or '')}"


def _attributes(owner: Any, location: Location, key: str) -> dict[str, Any]:
    return {valid_text(pair.get("key")): _value(pair.get("value"), at) for pair, at in _children(owner, location, key)}


def _value(wrapped: Any, location: Location) -> Any:
    for kind, value in shaped(wrapped, dict, "an attribute's value", location).items():
        if kind.startswith("array"):
            return [_value(item, location) for item, _ in _children(value, location, "values")]
        if kind.startswith("kvlist"):
            return _attributes(value, location, "values")
        if kind.startswith("int") and re.fullmatch(r"-?[0-9]{1,20}", str(value)):
            return int(value)
        return value
    return None
