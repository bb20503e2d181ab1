"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import re
import runpy
from pathlib import Path

import pytest

import agentchaos

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def write_examples(page, folder):
    """Each code block whose first line names a file."""
    blocks = re.findall(r"```(?:python|yaml)\n# (\S+\.(?:py|yaml))\n(.*?)```", page.read_text(), re.S)
    for name, text in blocks:
        (folder / name).write_text(text)
    return len(blocks)


@pytest.mark.parametrize(("page", "tests"), [("docs/pytest.md", 2), ("docs/scenarios.md", 7)])
def test_the_examples_pass(pytester, page, tests):
    write_examples(ROOT / page, pytester.path)
    pytester.makepyprojecttoml('[tool.agentchaos]\ntarget = "agentchaos.bundled:guarded"')
    pytester.runpytest_subprocess().assert_outcomes(passed=tests)


@pytest.mark.parametrize("page", ["README.md", "docs/first-run.md"])
def test_the_first_target_gets_a_finding(tmp_path, monkeypatch, page):
    assert write_examples(ROOT / page, tmp_path)
    monkeypatch.chdir(tmp_path)
    report = agentchaos.run("loop/healthy-simple", "crash/after-effect", target="support:agent", jobs=1)
    assert [result.verdict for result in report.results] == ["pass", "fail"]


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
