"""Files that real instrumentations wrote of one refund (see emit.py), and the same files after things go wrong."""

import json
import random
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

import agentchaos
from agentchaos.history import ModelError
from agentchaos.traces.importing import import_trace
from agentchaos.traces.spans import read_spans
from tests.traces.chat import answer, exchange, user
from tests.traces.emit import ANSWER, CALLS, RULES, TASK

EMITTED = Path(__file__).parent / "emitted"
NAMES = sorted(path.stem for path in EMITTED.glob("*.json"))
ROUNDS = 4
# These two hold only messages, so no schema says that the amount is any number.
NO_SCHEMAS = ("plain-langchain-state", "plain-pydantic_ai-messages")


def notes_of(imported):
    return [note for note in imported.notes if not note.startswith(("Personal values", "Taken for writes"))]


@pytest.mark.parametrize("name", NAMES)
def test_every_instrumentation_tells_the_same_story(name):
    imported = import_trace(EMITTED / f"{name}.json")
    data, refused = imported.data, name.endswith("-401")

    assert (data.get("instructions"), data["task"]) == (None if name == "plain-langchain-state" else RULES, TASK)
    assert data["model"][:-1] == [{"call": tool, "args": arguments} for tool, arguments in CALLS]
    results = {tool: spec["returns"] for tool, spec in data["tools"].items()}
    assert results == {"lookup_order": {"status": "shipped", "total": 40}, "send_refund": {"receipt": "R7"}}
    assert data["tools"]["send_refund"]["parameters"]["amount"] == ("integer" if name in NO_SCHEMAS else "number")
    assert data.get("faults") == ([{"fault": "bad-key", "step": 3}] if refused else None)
    assert refused or data["model"][-1] == {"say": ANSWER}
    assert len(notes_of(imported)) == (refused or name.endswith("-guardrail"))


def as_download(name):
    """The records that the service makes of these spans, with the fields that its export has."""
    for span in reversed(read_spans([json.loads((EMITTED / f"{name}.json").read_text())])):
        start, stored = datetime.fromtimestamp(span.start / 1e9, UTC).isoformat(), span.attributes
        if name.startswith("langfuse"):
            own = {key.removeprefix("langfuse.observation."): value for key, value in stored.items()}
            yield {
                "id": span.id,
                "traceId": span.trace,
                "parentObservationId": span.parent or None,
                "name": span.name,
                "startTime": start,
                "type": own.get("type", "span").upper(),
                "level": "ERROR" if span.error else "DEFAULT",
                "statusMessage": own.get("status_message"),
                "input": own.get("input"),
                "output": own.get("output"),
            }
        else:
            yield {
                "span_id": span.id,
                "trace_id": span.trace,
                "parent_span_id": span.parent or None,
                "span_name": span.name,
                "start_timestamp": start,
                "otel_status_code": "ERROR" if span.error else "UNSET",
                "otel_status_message": span.error,
                "attributes": {key: span.value(key) for key in stored if not key.startswith(("logfire.", "error."))},
            }


def import_download(tmp_path, download):
    (tmp_path / "trace.json").write_text(json.dumps(download))
    return import_trace(tmp_path / "trace.json")


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("langfuse-chat-401", "observations"),
        ("langfuse-langchain", "observations"),
        ("langfuse-responses", None),
        ("logfire-anthropic", "rows"),
        ("logfire-openai_agents", "data"),
        ("otel-chat-401", None),
    ],
)
def test_a_download_tells_what_its_spans_told(tmp_path, name, key):
    records = list(as_download(name))
    assert import_download(tmp_path, {key: records} if key else records) == import_trace(EMITTED / f"{name}.json")


@pytest.mark.parametrize(
    ("name", "left_out", "advice"),
    [
        ("langfuse-chat", {"input", "output"}, "table of observations"),
        ("otel-chat-401", {"otel_status_code"}, "SELECT"),
    ],
)
def test_a_download_that_lacks_results_is_refused(tmp_path, name, left_out, advice):
    records = [{key: record[key] for key in record.keys() - left_out} for record in as_download(name)]
    with pytest.raises(agentchaos.UsageError, match=advice):
        import_download(tmp_path, records)


def edited(tmp_path, name, *replacements):
    text = (EMITTED / f"{name}.json").read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "trace.json").write_text(text)
    return import_trace(tmp_path / "trace.json")


@pytest.mark.parametrize(
    ("error", "fault", "note"),
    [
        ("Error code: 400 - the server could not connect these fields", {"fault": "bad-key"}, "as invalid"),
        ("Error code: 404 - no such model", {"fault": "bad-key"}, "as invalid"),
        ("Error code: 400 - code: content_filter", {"fault": "refusal", "times": "forever"}, "content filter"),
        ("Error code: 500 - oops", {"fault": "server-error", "times": "forever"}, "no answer"),
        ("Something odd", {"fault": "server-error", "times": "forever"}, "no known kind"),
    ],
)
def test_an_error_that_ended_the_run_lasts(tmp_path, error, fault, note):
    text = (EMITTED / "langfuse-chat-401.json").read_text()
    spans = [span for scope in json.loads(text)["resourceSpans"][0]["scopeSpans"] for span in scope["spans"]]
    message = next(span["status"]["message"] for span in spans if "Error code" in span["status"].get("message", ""))

    imported = edited(tmp_path, "langfuse-chat-401", (message, error))

    assert imported.data["faults"] == [fault | {"step": 3}]
    assert note in " ".join(imported.notes)


def test_a_wrong_key_is_replayed_as_one():
    scenario = agentchaos.Scenario.model_validate(import_trace(EMITTED / "otel-chat-401.json").data)
    (result,) = agentchaos.run(scenario, target="tests.agents.plain:naive").results
    assert ([error.status for error in result.history.of(ModelError)], result.verdict) == ([401], "pass")


def test_a_result_that_cannot_be_found_is_never_made_up_in_silence(tmp_path):
    imported = edited(tmp_path, "otel-responses-chained", ("tool_call_response", "a_part_of_a_new_kind"))
    assert "no result for a call of lookup_order, send_refund" in " ".join(imported.notes)


def test_a_result_that_matches_no_call_is_reported(tmp_path):
    stray = {"role": "tool", "tool_call_id": "other", "content": "42"}
    (tmp_path / "trace.json").write_text(
        json.dumps([user("Go."), *exchange("get_job", {}, "done"), stray, answer("Done.")])
    )
    assert "match no call" in " ".join(import_trace(tmp_path / "trace.json").notes)


def test_an_envelope_of_an_unknown_kind_gives_way_to_what_the_model_was_told(tmp_path):
    imported = edited(tmp_path, "openllmetry-langchain", ("kwargs", "fields"))
    assert imported.data["tools"]["send_refund"]["returns"] == {"receipt": "R7"}


def damaged(value, rng):
    """One value somewhere inside, JSON text included, becomes one of another type."""
    if isinstance(value, str) and value[:1] in "[{" and value and rng.random() < 0.9:
        with suppress(ValueError):
            return json.dumps(damaged(json.loads(value), rng))
    if isinstance(value, dict | list) and value and rng.random() < 0.93:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if isinstance(value, dict):  # Most of what is read is in the largest part.
            key = rng.choice([key, *[max(value, key=lambda each: len(str(value[each])))] * 2])
        value[key] = damaged(value[key], rng)
        return value
    return rng.choice([None, 7, "", "text", [], [[]], [7], {}, {"type": []}, {"role": {}}, "\ud800"])


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_file_is_imported_or_refused_and_never_crashes(tmp_path, name):
    rng, lines = random.Random(name), (EMITTED / f"{name}.json").read_text().splitlines()
    outcomes = []
    for _ in range(ROUNDS):
        documents = [json.loads(line) for line in lines]
        index = rng.randrange(len(documents))
        documents[index] = damaged(documents[index], rng)
        (tmp_path / "trace.json").write_text("\n".join(map(json.dumps, documents)))
        try:
            outcomes.append("model" in import_trace(tmp_path / "trace.json").data)
        except agentchaos.UsageError as error:
            outcomes.append("trace.json:" in str(error))
    assert all(outcomes)
