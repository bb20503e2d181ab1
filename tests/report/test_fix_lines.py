import ast
import importlib

import pytest

from agentchaos.checks.registry import CHECKS
from agentchaos.report.fix_lines import _BY_LIBRARY, _OPTIONS, fix_lines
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
