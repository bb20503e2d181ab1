import gzip
import json
import random
import re

import pytest

from agentchaos import UsageError
from agentchaos.checks import CHECKS
from agentchaos.explore.saving import save_new, to_yaml
from agentchaos.scenario.loading import load_file
from agentchaos.traces.importing import import_trace

_ODD_VALUES = (None, True, -1, 1e400, "", "\ud800", "{agent}", "[", "<<", [], [None], {}, {"role": []}, [[]], "null")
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


def _mutated(value, rng):
    if isinstance(value, str) and value.startswith(("[{", '{"')) and rng.random() < 0.8:
        return json.dumps(_mutated(json.loads(value), rng))
    if not isinstance(value, dict | list) or not value or rng.random() < 0.07:
        return rng.choice(_ODD_VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.07:
        del value[key]
    else:
        value[key] = _mutated(value[key], rng)
    return value


@pytest.mark.parametrize("name", ["openai.json", "anthropic.json", "otlp.jsonl"])
def test_damaged_trace_gives_a_scenario_that_loads_or_a_usage_error(name, samples, tmp_path, rounds=120):
    text, rng, outcomes = (samples / name).read_text(encoding="utf-8"), random.Random(0), set()
    for number in range(rounds):
        documents = list(map(json.loads, text.splitlines() if name.endswith("l") else [text]))
        index = rng.randrange(len(documents))
        documents[index] = _mutated(documents[index], rng)
        (tmp_path / name).write_text("\n".join(map(json.dumps, documents)))
        try:
            data = import_trace(tmp_path / name).data
        except UsageError as error:
            assert re.match(rf".*{name}:\d+: ", str(error))
            outcomes.add("refused")
        else:
            load_file(save_new(tmp_path, str(number), to_yaml(data)), CHECKS)
            outcomes.add("imported")

    assert outcomes == {"refused", "imported"}
