"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import asyncio
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agentchaos import faults, guards
from agentchaos.history import ModelRequest
from agentchaos.report.files import read_report

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def follow(page, folder):
    """Does as a reader would: saves each block whose first line names a file, and types each `$` line.

    Returns the last command's exit code. What the page shows of the output must have been printed.
    """
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "COLUMNS": "200"}
    done = None
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M):
        if named := re.match(r"# (\S+\.(?:py|yaml|toml))\n", text):
            (folder / named[1]).write_text(text[named.end() :])
        elif language in ("console", "text"):
            for line in text.splitlines():
                if line.startswith("$ "):
                    done = subprocess.run(line[2:], shell=True, cwd=folder, env=env, capture_output=True, text=True)
                elif line != "...":
                    assert line in done.stdout + done.stderr
    return done and done.returncode


@pytest.mark.parametrize(("page", "tests"), [("docs/pytest.md", 2), ("docs/scenarios.md", 7)])
def test_the_examples_pass(pytester, page, tests):
    follow(page, pytester.path)
    pytester.makepyprojecttoml('[tool.agentchaos]\ntarget = "agentchaos.bundled:guarded"')
    pytester.runpytest_subprocess().assert_outcomes(passed=tests)


@pytest.mark.parametrize("page", ["README.md", "docs/targets.md"])
def test_the_first_agent_gets_the_finding_that_is_shown(tmp_path, page):
    assert follow(page, tmp_path) == 1


def test_the_walk_goes_from_red_to_green(tmp_path):
    service = shutil.copytree(ROOT / "examples/box_office", tmp_path / "box_office")
    assert follow("docs/walkthrough.md", service) == 0
    assert [result.verdict for result in read_report(service / "reports/latest/failed/report.json").results] == [
        "pass"
    ] * 3
    assert (service / "pyproject.toml").read_text() == (ROOT / "examples/box_office/pyproject.toml").read_text()


def test_the_walks_diff_is_the_examples():
    page = (ROOT / "docs/walkthrough.md").read_text()
    for sign, name in (("-", "stock.py"), ("+", "guarded.py")):
        shown = [line[1:] for line in page.split("```diff\n")[1].split("```")[0].splitlines() if line.startswith(sign)]
        assert shown
        assert set(shown) <= set((ROOT / "examples/box_office" / name).read_text().splitlines())


def on_langchain(names, tools):
    agent = names["build"]("openai:gpt-5.5", tools, None)
    return agent.invoke({"messages": [("user", "Refund A1.")]})["messages"][-1].content


def on_an_async_framework(names, tools):
    return asyncio.run(names["reply_to"](tools, "ann", "Refund A1."))


def on_a_loop(names, tools):
    return names["reply_to"](guards.RunGuard(writes=["send_refund"]), tools, "ann", "Refund A1.")


@pytest.mark.parametrize(
    ("block", "ask"), list(enumerate([on_langchain, on_an_async_framework, on_an_async_framework, on_a_loop]))
)
def test_the_lines_that_add_the_guards_retry_a_read(block, ask, chaos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guard-your-agent.md").read_text(), re.S)
    exec(blocks[block], names := {"__name__": "example"})
    chaos.model.call("lookup_order", order_id="A1").say("It has shipped.")
    chaos.inject(faults.Dead(tool="lookup_order", times=1))
    assert ask(names, chaos.job("Refund A1.").tools) == "It has shipped."
    assert len(chaos.history.of(ModelRequest)) == 2  # The model never heard of the failure.


def test_the_generated_pages_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["generated"]().items():
        assert (ROOT / "docs" / name).read_text() == text, "run python docs/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
