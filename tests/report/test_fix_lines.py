import ast
import importlib
import inspect

import pytest

import agentchaos
from agentchaos import guards
from agentchaos.checks.registry import CHECKS
from agentchaos.report.fix_lines import _BY_LIBRARY, _OPTIONS, _WITH_GUARDS, fix_lines
from agentchaos.report.html import to_html
from agentchaos.report.markdown import to_markdown
from agentchaos.report.terminal import print_summary
from tests.report.samples import double_refund, report


@pytest.mark.parametrize(
    ("loaded", "shown"),
    [
        (["openai"], "results_sync"),
        (["openai", "langgraph"], "guard.tool_node"),
        (["langchain"], "middleware=[guard]"),
        (["langchain", "crewai"], ".guarded()"),
        (["pydantic_ai_slim"], "guards.pydantic_ai"),
        (["openai", "openai-agents"], "guards.openai_agents"),
    ],
)
def test_a_finding_shows_the_lines_for_its_framework_in_each_format(loaded, shown, capsys):
    run = report(double_refund(), versions={"shop:agent": dict.fromkeys(loaded, "1.0")})
    print_summary(run)
    terminal = capsys.readouterr().out
    assert 'writes=["send_refund"]' in terminal
    for text in (terminal, to_markdown(run), to_html(run)):
        assert shown in text
        assert "examples/" not in text


@pytest.mark.parametrize("library", [*_BY_LIBRARY, "openai"])
def test_the_lines_are_python_and_import_what_exists(library):
    for node in ast.walk(ast.parse("\n".join(fix_lines([library], "grounded", ['a"b{0}'])))):
        if isinstance(node, ast.ImportFrom):
            assert all(hasattr(importlib.import_module(node.module), name.name) for name in node.names)


def test_no_lines_are_promised_where_the_guards_cannot_help():
    assert _OPTIONS.keys() <= CHECKS.keys()
    assert fix_lines(["langchain"], "a-check-of-the-users", []) == []
    assert fix_lines([], "once", []) == []


def test_an_agent_that_has_the_guards_is_told_the_option_that_it_lacks(capsys):
    print_summary(agentchaos.run("grounding/contradiction", target="tests.agents.barely_guarded:agent"))
    terminal = capsys.readouterr().out
    assert "already has the guards" in terminal and "grounding=Grounding()" in terminal
    assert "RunGuard(" not in terminal


def test_the_options_that_advice_names_exist():
    assert _OPTIONS.keys() <= _WITH_GUARDS.keys() <= CHECKS.keys()
    known = {*inspect.signature(guards.RunGuard).parameters, *inspect.signature(guards.Guards).parameters}
    for check in _WITH_GUARDS:
        call = (
            ast.parse("guard({}\n)".format("\n".join(fix_lines(["agentchaos.guards"], check, ["pay"])))).body[0].value
        )
        assert {keyword.arg for keyword in call.keywords} <= known
        made = [node.func.id for node in ast.walk(call) if isinstance(node, ast.Call) and node is not call]
        assert set(made) <= set(guards.__all__)
