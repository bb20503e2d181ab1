import gzip
import json
import re

import pytest

from agentchaos import UsageError
from agentchaos.traces.importing import import_trace

_NO_CONTENT = (
    b'{"startTimeUnixNano": 1, "attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}]}'
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", ":1: the file is empty"),
        (b'[\n{"role": "user",\n"content": "Hel', ":3: the trace is cut short or is not JSON"),
        (b'{"name": "left-pad"}', ":1: this is not a trace"),
        (gzip.compress(b"[]", mtime=0), ":1: not UTF-8 text"),
        (b"[" * 101 + b"]" * 101, "limit of 100 levels"),
        (b"[" * 100_000, "limit of 100 levels"),
        (
            b'[\n{"role": "user", "content": "Hi"},\n{"role": "robot", "content": "Hi"}]',
            ":3: `messages[1].role` should be",
        ),
        (b'{"role": "user", "content": "Hi"}\n\n{"role": "tool", "content": "Hi"}', ":3: `messages[1].tool_call_id`"),
        (b'[{"role": "user", "content": "Hi"}]', "no reply from the model"),
        (b'{"messages": []}\n{"messages": []}', "choose one with --trace: 1, 2"),
        (b'{"resourceSpans": [\n{"scopeSpans": 3}]}', ":2: `scopeSpans` should be an array"),
        (b'{"resourceSpans": []}', "none of its 0 spans is a model request"),
        (b'{"resourceSpans": [{"scopeSpans": [{"spans": [%s]}]}]}' % _NO_CONTENT, "the spans hold no messages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_names_the_line_and_cause(content, message, tmp_path):
    (tmp_path / "trace.json").write_bytes(content)

    with pytest.raises(UsageError, match=re.escape(message)):
        import_trace(tmp_path / "trace.json")


def test_size_limit(samples, monkeypatch):
    monkeypatch.setattr("agentchaos.traces.files.MAX_BYTES", 100)

    with pytest.raises(UsageError, match="over the limit of 100 bytes"):
        import_trace(samples / "openai.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(samples, tmp_path, encoding):
    text = (samples / "openai.json").read_text(encoding="utf-8")
    (tmp_path / "trace.json").write_text(text, encoding=encoding, newline="\r\n")

    assert import_trace(tmp_path / "trace.json") == import_trace(samples / "openai.json")


def _asking_for(arguments):
    calls = [{"id": "1", "type": "function", "function": {"name": "f", "arguments": json.dumps(a)}} for a in arguments]
    return [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": calls}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([{}] * 5001, "limit of 5,000 calls"), ([{f"p{n}": 1} for n in range(400)], "limit of 100,000 values")],
    ids=["calls", "parameters"],
)
def test_a_run_too_large_for_a_scenario(imported, arguments, message):
    with pytest.raises(UsageError, match=message):
        imported(_asking_for(arguments))


def test_names_that_python_cannot_take_stay_distinct(imported):
    data = imported(_asking_for([dict.fromkeys(("ชื่อ", "ราคา", "n", "n_2", "class", "class_"), 1)]))

    assert len(data["tools"]["f"]["parameters"]) == 6
