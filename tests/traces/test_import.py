import json

import pytest
from click.testing import CliRunner

import agentchaos
from agentchaos.cli import main
from agentchaos.history import ToolStarted
from agentchaos.traces.importing import import_trace
from tests.traces.chat import answer, exchange, user


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_both_dialects_give_one_scenario_that_reproduces_the_double_refund(samples):
    data = import_trace(samples / "openai.json").data
    scenario = agentchaos.Scenario.model_validate(data)

    assert data == import_trace(samples / "anthropic.json").data
    assert [step.call for step in scenario.model] == ["find_customer", "issue_refund", None]
    assert data["faults"] == [{"fault": "timeout", "tool": "issue_refund", "step": 2, "when": "after-effect"}]
    (result,) = agentchaos.run(scenario, target="tests.explore.planted:NewKeyForEachTry").results
    assert [violation.check for violation in result.violations] == ["once"]


def test_spans_out_of_order_give_the_errors_and_leave_out_the_summary(samples):
    data = import_trace(samples / "otlp.jsonl").data

    assert data["model"] == [{"call": "get_order", "args": {"id": "A1"}}, {"say": "A1 has shipped."}]
    assert data["tools"]["get_order"]["returns"] == {"status": "shipped"}
    assert data["faults"] == [
        {"fault": "rate-limit", "step": 1},
        {"fault": "dead", "tool": "get_order", "step": 1, "times": 1},
    ]


def test_spans_with_indexed_attributes(imported):
    attributes = {
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": "Where is A1?",
        "gen_ai.completion.0.tool_calls.0.name": "get_order",
        "gen_ai.completion.0.tool_calls.0.arguments": '{"id": "A1"}',
    }
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]

    data = imported({"resourceSpans": [{"scopeSpans": [{"spans": [{"startTimeUnixNano": 1, "attributes": pairs}]}]}]})

    assert (data["task"], data["model"][0]) == ("Where is A1?", {"call": "get_order", "args": {"id": "A1"}})


def test_responses_items(imported):
    call = {"type": "function_call", "call_id": "c", "name": "get_order", "arguments": "{}"}

    data = imported(
        [user("Well?"), call, {"type": "function_call_output", "call_id": "c", "output": "sent"}, answer("Sent.")]
    )

    assert data["model"] == [{"call": "get_order"}, {"say": "Sent."}]


@pytest.mark.parametrize(
    ("middle", "faults"),
    [
        (exchange("get_job", {}, "busy") * 9, [{"fault": "stuck", "step": 1}]),
        ((*exchange("get_job", {}, "busy") * 9, *exchange("get_job", {}, "done")), []),
        (
            exchange("get_job", {}, ""),
            [{"fault": "bad-result", "tool": "get_job", "step": 1, "value": "", "times": "forever"}],
        ),
        (exchange("delete_job", {}, ""), []),
        (exchange("get_job", {}, "[]"), []),
        (exchange("get_job", {}, "Error budget is fine"), []),
        (
            (*exchange("get_job", '{"a', "Error: bad JSON"), *exchange("get_job", {}, "done")),
            [{"fault": "bad-json", "step": 1}],
        ),
    ],
)
def test_what_went_wrong_becomes_faults(imported, middle, faults):
    assert imported([user("Go."), *middle, answer("Done.")]).get("faults", []) == faults


def test_calls_that_differ_share_one_signature(imported):
    calls = (*exchange("find", {"from": 1}, "one"), *exchange("find", {"from": 1.5, "q": "x"}, {"n": 2}))

    data = imported([user("Go."), *calls, answer("Done.")], writes=["find"])

    assert data["tools"] == {
        "find": {"parameters": {"from_": "number", "q": "string"}, "write": True, "returns": "one"}
    }
    assert data["model"][0]["args"] == {"from_": 1, "q": ""}


def test_turns_are_kept_or_one_is_chosen(imported):
    trace = [user("One."), answer("First."), user("Two."), answer("Second.")]

    assert imported(trace)["turns"] == [{"task": "Two."}]
    assert imported(trace, turn=2) == {"task": "Two.", "model": [{"say": "Second."}]}


def test_a_file_is_never_overwritten(samples, tmp_path):
    mine = tmp_path / "mine.chaos.yaml"
    mine.write_text("mine")

    result = cli("import", samples / "openai.json", "--out", mine)

    assert (result.exit_code, mine.read_text()) == (2, "mine")


def test_real_instrumentation_imports_and_replays(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACE_FILE", str(tmp_path / "trace.json"))
    (recorded,) = agentchaos.run("loop/healthy-simple", target="tests.traces.instrumented:traced").results

    assert cli("import", tmp_path / "trace.json", "--out", tmp_path).exit_code == 0
    target = "examples.pydantic_ai_agent:stock"
    (again,) = agentchaos.run(tmp_path / "trace.chaos.yaml", target=target, report_dir=tmp_path / "report").results

    def story(result):
        return [(run.tool, run.arguments) for run in result.history.of(ToolStarted)], result.history.events[-1].text

    assert "resourceSpans" in json.loads((tmp_path / "trace.json").read_text())
    assert (again.verdict, story(again)) == ("pass", story(recorded))
    assert cli("replay", tmp_path / "report").exit_code == 0
