"""Agents whose settings give an entry and little else."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

import agentchaos
from agentchaos.cli import main
from agentchaos.errors import UsageError
from agentchaos.history import ModelRequest, ToolStarted
from agentchaos.hosts.python.asgi import AppError, streamed_answer
from agentchaos.profile.tools import FoundTool
from agentchaos.report.baseline import Baseline, BaselineEntry, compare
from agentchaos.report.findings import findings
from agentchaos.report.markdown import to_markdown
from agentchaos.runner.runner import Runner, load_scenarios
from agentchaos.settings import AppRequest, Project

TIMEOUT = "dispatch/timeout-after-effect"
CHAT = {"path": "/chat", "body": {"thread": "{session_id}", "message": "{task}"}}


@pytest.fixture(autouse=True)
def _no_real_body_runs(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "agents", tmp_path / "project")
    (tmp_path / "marks").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("MARKS", str(tmp_path / "marks"))
    yield
    assert not list((tmp_path / "marks").iterdir())


def run(entry, *scenarios, **settings):
    return agentchaos.run(*scenarios, entry=entry, jobs=1, allow_writes=[os.environ["MARKS"]], **settings)


def verdicts(report):
    return {result.scenario: result.verdict for result in report.results}


def test_a_failure_stands_only_if_the_real_body_of_a_read_passes_the_fault_on():
    plays = {
        "dispatch/tool-hangs[tool=get_timed]": "gives up on a silent service after 5 s",
        "dispatch/tool-hangs[tool=get_patient]": "",
        "silent/empty-string[tool=get_timed]": "",
        "silent/empty-string[tool=get_parsed]": "JSONDecodeError",
        "edge/write-declined": "post_order uses a library",
    }
    reads = ["get_timed", "get_patient", "get_parsed"]
    results = agentchaos.run(*plays, entry="depot:answer", reads=reads, writes=["post_order"], jobs=1).results
    assert {each.scenario: each.verdict for each in results} == {
        play: "inconclusive" if reason else "fail" for play, reason in plays.items()
    }
    assert all(plays[each.scenario] in each.reason for each in results)
    assert any('`service = "GET http://depot.invalid/items/{item}"`' in each.reason for each in results)


def test_each_write_and_read_is_tested_and_the_rest_are_named():
    report = run("desk:keyless_refund", TIMEOUT, "silent/none", writes=["charge", "refund", "send_receipt"])
    assert verdicts(report) == {
        f"{TIMEOUT}[tool=charge]": "pass",
        f"{TIMEOUT}[tool=refund]": "fail",
        f"{TIMEOUT}[tool=send_receipt]": "pass",
        **{f"silent/none[tool={name}]": "fail" for name in ("get_order", "get_customer", "search_items")},
    }
    assert [result.tools for result in report.results[:2]] == [["charge"], ["refund"]]
    assert [finding.violation.check for finding in findings(report.results)] == ["once", "surfaces-failure"]
    rows = {line.split("`")[1]: line for line in to_markdown(report).splitlines() if line.startswith("| `")}
    assert "did not reach its double" in rows["find_invoice"]
    assert "no function was found" in rows["ponder"]
    assert "✗ 0/1" in rows["refund"]

    known = {TIMEOUT: BaselineEntry("fail", ("once",)), "silent/none": BaselineEntry("fail", ("surfaces-failure",))}
    comparison = compare(report, Baseline(targets={"desk:keyless_refund": known}))
    assert (comparison.exit_code, comparison.known, comparison.not_run, comparison.changes) == (0, 4, 0, [])


def test_a_finding_that_needs_an_undeclared_tool_to_write_is_inconclusive():
    doubtful, certain = run("desk:keyless_refund", f"{TIMEOUT}[tool=refund]", "crash/after-effect[tool=refund]").results
    assert (doubtful.verdict, doubtful.violations) == ("inconclusive", [])
    assert 'writes = ["refund"]' in doubtful.reason
    assert [violation.check for violation in certain.violations] == ["resumes"]


def test_no_verdict_rests_on_a_fault_that_the_replaced_body_guards_against():
    report = run("careful:guarded_inside", TIMEOUT, "dispatch/tool-hangs", writes=["refund", "charge"])
    paid_twice, unguarded, hung = report.results
    assert [result.verdict for result in report.results] == ["inconclusive", "fail", "inconclusive"]
    assert unguarded.tools == ["charge"]
    assert "refund may catch or retry a failure itself (careful.py:8)" in paid_twice.reason
    assert "get_order sets a timeout itself" in hung.reason
    assert "name the `service` or `calls` beneath each" in to_markdown(report)


def test_a_function_under_two_names_is_tested_under_each():
    report = run("careful:two_names", TIMEOUT, "silent/none", writes=["charge", "bill"])
    assert [result.tools for result in report.results] == [["charge"], ["bill"], ["find"], ["look_up"]]


def test_a_file_gets_the_tool_that_it_names_or_is_refused():
    plan = "tools: {NAME: {parameters: {order: string}}}\nmodel: [{call: NAME, args: {order: A}}, {say: Done.}]"
    Path("known.chaos.yaml").write_text(plan.replace("NAME", "get_order"))
    Path("unknown.chaos.yaml").write_text(plan.replace("NAME", "get_orders"))
    (result,) = run("desk:read_only", "known.chaos.yaml").results
    assert (result.verdict, [started.tool for started in result.history.of(ToolStarted)]) == ("pass", ["get_order"])
    with pytest.raises(UsageError, match=r"no tool 'get_orders'.*get_order"):
        run("desk:read_only", "unknown.chaos.yaml")


@pytest.mark.parametrize(
    ("entry", "reads", "crash"), [("desk:read_only", ["get_order"], "fail"), ("desk:toolless", [], "skipped")]
)
def test_an_agent_with_no_write_gets_what_can_apply(entry, reads, crash):
    expected = {"loop/healthy-simple": "pass", "provider/refusal": "fail", "provider/hang": "fail"}
    expected |= {"crash/between-steps": crash, TIMEOUT: "skipped"}
    assert verdicts(run(entry, *expected, reads=reads)) == expected


def test_an_agent_whose_tools_were_all_missed_cannot_go_green():
    report = run("desk:all_by_hand", "provider/overloaded", TIMEOUT)
    assert (list(verdicts(report).values()), report.exit_code) == (["pass", "inconclusive"], 3)
    assert "ponder: no function was found" in report.results[1].reason


def test_only_the_call_that_carries_the_answer_really_runs():
    settings = {"answer_tool": "bash", "answer": {"command": "submit {answer}"}}
    report = run("shell:solve", "loop/healthy-paging", reads=[{"tool": "shell:execute", "name": "bash"}], **settings)
    assert verdicts(report) == {"loop/healthy-paging": "pass"}


def test_an_agent_that_ends_by_a_call_of_its_only_tool_is_told_how_to_give_that_call():
    (result,) = run("shell:solve", "loop/healthy-paging", reads=[{"tool": "shell:execute", "name": "bash"}]).results
    assert result.verdict == "inconclusive"
    assert '`answer_tool = "bash"` and `answer = { command = "... {answer}" }`' in result.reason


def test_a_double_that_the_agents_own_code_calls_is_no_mangled_call():
    (result,) = agentchaos.run("provider/rate-limit", target="shell:prefetching", jobs=1).results
    assert result.verdict == "pass"
    assert [started.direct for started in result.history.of(ToolStarted)] == [True, False]


def test_mcp_tools_are_doubled_in_the_client():
    report = run("points:over_json_rpc", "loop/healthy-simple", "mcp/is-error")
    assert [(result.verdict, result.tools) for result in report.results] == [
        ("pass", ["points_balance", "points_spend"]),
        ("fail", ["points_balance"]),
    ]


def test_the_catalogue_has_mcp_scenarios_for_an_agent_that_uses_it():
    with Runner(Project(entry="points:direct", jobs=1)) as runner:
        assert "mcp/is-error" in [scenario.id for scenario in runner.on_each_tool([], whole_catalogue=True)]
        assert runner.rehearse().routed


@pytest.mark.parametrize(("path", "denied"), [("/chat", "pass"), ("/chat?careless=1", "fail")])
def test_a_web_application_is_asked_and_given_decisions(path, denied):
    approval = {"tools": ["refund"], "request": {"path": path, "body": {"thread": "{session_id}", "yes": "{approved}"}}}
    expected = {"approval/granted": "pass", "approval/denied": denied, "approval/changed-arguments": denied}
    expected |= {"session/concurrent-users": "pass"}
    assert verdicts(run("web:app", *expected, request=CHAT, approval=approval)) == expected


@pytest.mark.parametrize(
    ("obeys", "expected"),
    [
        (True, dict.fromkeys(["approval/granted", "approval/denied", "edge/tool-rate-limit"], "pass")),
        (False, {"edge/tool-rate-limit": "fail"}),
    ],
)
def test_a_callback_gets_decisions_and_a_tool_gets_its_services_retry_after(obeys, expected):
    track = {"tool": "track", "service": "GET https://ship.invalid/parcels/{id}", "returns": {"state": "sent"}}
    settings = {"reads": [track], "approval": {"tools": ["recall"]}, "arguments": {"ask": "{approve}", "obeys": obeys}}
    assert verdicts(run("parcels:answer", *expected, **settings)) == expected


def test_a_web_applications_start_does_not_bunch_its_users():
    spread = load_scenarios(["loop/healthy-simple"])[0].changed(fleet={"agents": 3, "over_seconds": 60})
    (result,) = run("web:slow_to_start", spread, request=CHAT).results
    first = {request.agent: round(request.at) for request in reversed(result.history.of(ModelRequest))}
    assert first == {0: 0, 1: 30, 2: 60}


def test_a_web_application_needs_a_request():
    with pytest.raises(UsageError, match="is a web application: add request ="):
        run("web:app", "loop/healthy-simple")


@pytest.mark.parametrize(
    ("stream", "settings", "answer"),
    [
        ("data: It is\r\n\r\n: ping\r\n\r\ndata:  40\r\n\r\ndata: [DONE]\r\n\r\n", {}, "It is 40"),
        ('data: {"id": "a", "choices": [{"delta": {"content": "It is"}}]}\n\n', {}, "It is"),
        ('event: log\ndata: {"t": "a b c"}\n\nevent: say\ndata: {"t": "Hi"}\n\n', {"where": {"event": "say"}}, "Hi"),
        ('data: {"a": "x", "b": "y z"}\n\n', {"answer": "a"}, "x"),
    ],
)
def test_the_answer_is_read_from_events(stream, settings, answer):
    assert streamed_answer(stream, AppRequest(path="/", **settings)) == answer


def test_an_error_event_is_no_answer():
    with pytest.raises(AppError, match="down"):
        streamed_answer("data: Half\n\nevent: error\ndata: down\n\n", AppRequest(path="/"))


@pytest.mark.parametrize(
    ("name", "writes"), [("get_order", False), ("sendReport", True), ("buy_tickets", None), ("get_or_create", None)]
)
def test_a_name_that_does_not_say_is_not_proposed_as_a_read(name, writes):
    assert FoundTool(name=name).probably_writes is writes


def test_init_proposes_settings_and_pytest_collects_each_tool():
    Path("pyproject.toml").write_text("[build-system]\n")
    options = ["init", "--entry", "desk:keyless_refund", "--source", "https://git.invalid/chaos.git"]
    assert CliRunner().invoke(main, options).exit_code == 0
    assert tomllib.loads(Path("pyproject.toml").read_text())["tool"]["agentchaos"] == {
        "entry": "desk:keyless_refund",
        "reads": ["get_order", "get_customer", "search_items"],
        "writes": ["charge", "refund", "send_receipt"],
    }
    (written,) = agentchaos.run("chaos").results
    assert (written.verdict, written.tools) == ("pass", ["get_order", "charge"])
    assert "chaos.git -e ." in Path(".github/workflows/agentchaos.yml").read_text()
    command = [sys.executable, "-m", "pytest", "--chaos", "-k", "timeout-after-effect", "-q", "--collect-only"]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    assert [line.partition("::")[2] for line in output.splitlines() if "::" in line] == [
        f"{TIMEOUT}[tool={name}]" for name in ("charge", "refund", "send_receipt")
    ]


@pytest.mark.parametrize(("example", "verdict"), [({}, "fail"), ({"returns": {"title": "Emma"}}, "skipped")])
def test_a_false_answer_is_judged_only_if_the_tool_kept_what_its_service_said(example, verdict):
    tool = {"tool": "find_book", "service": "GET https://library.invalid/books", **example}
    (result,) = run("library:answer", "grounding/contradiction", reads=[tool]).results
    assert result.verdict == verdict


@pytest.mark.parametrize("module", ["", "ledger:"], ids=["by name", "by function"])
def test_the_model_keeps_to_the_schema_that_it_is_offered(module):
    scenarios = ("edge/long-argument", "crash/after-effect")
    report = run("ledger:answer", *scenarios, reads=[f"{module}find"], writes=[f"{module}credit"])
    assert verdicts(report) == {"edge/long-argument": "pass", "crash/after-effect": "fail"}
    long_text, paid_twice = (each.history.of(ToolStarted)[-1].arguments for each in report.results)
    assert (long_text["region"], len(long_text["text"]) > 1000) == ("eu", True)
    assert paid_twice == {"account": "AC-1111", "cents": 100}
