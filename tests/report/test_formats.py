from collections.abc import Callable
from xml.etree.ElementTree import fromstring

import pytest
from markdown_it import MarkdownIt

from agentchaos.report.baseline import Baseline, BaselineEntry, compare
from agentchaos.report.html import to_html
from agentchaos.report.junit import to_junit
from agentchaos.report.markdown import to_markdown
from agentchaos.results import Report
from tests.report.samples import CONTROLS, SCRIPTS, awkward, double_refund, report, result, runaway, six_passes

FORMATS = [to_html, to_junit, to_markdown]
GITHUB = MarkdownIt("commonmark").enable("table")


def outcomes(xml: str) -> dict[str, str]:
    return {case.attrib["name"]: case[0].tag if len(case) else "" for case in fromstring(xml).iter("testcase")}


@pytest.mark.parametrize("draw", FORMATS)
def test_scripts_survive_and_control_characters_do_not(draw: Callable[..., str]) -> None:
    run = awkward()
    drawn = draw(run, compare(run, Baseline()))
    assert SCRIPTS in drawn
    assert not set(CONTROLS) & set(drawn)


@pytest.mark.parametrize("others", [[], six_passes()], ids=["one target", "scoreboard"])
def test_markup_adds_no_structure_to_markdown(others: list) -> None:
    def structure(run: Report) -> list[str]:
        run.results += others
        blocks = GITHUB.parse(to_markdown(run, compare(run, Baseline())))
        return [token.type for block in blocks for token in (block, *(block.children or ()))]

    assert structure(awkward()) == structure(awkward("plain_text"))


def test_markdown_fits_a_pull_request() -> None:
    run = report(*(result(f"a/{SCRIPTS * 9}{n}", "fail", f"check-{n}") for n in range(1000)))
    markdown = to_markdown(run, compare(run, Baseline()))
    assert len(markdown.encode()) < 65_536
    assert markdown.startswith("## agentchaos: Failures found")
    assert "<em>Shortened to fit" in GITHUB.render(markdown)


def test_markdown_puts_targets_side_by_side() -> None:
    markdown = to_markdown(report(*six_passes(target="hardened"), double_refund(target="stock")))
    assert "| `hardened` | No failure found | ✓ 1/1 | ✓ 1/1 | ✓ 1/1 | ✓ 1/1 | ✓ 1/1 | ✓ 1/1 | 6 passed |" in markdown
    assert "| `stock` | Failures found | – | – | – | – | ✗ 0/1 | – | 1 failed |" in markdown


def test_junit_shows_inconclusive_as_an_error() -> None:
    run = report(result("a/1"), result("a/2", "inconclusive"), result("a/3", "skipped"), double_refund("a/4"))
    assert outcomes(to_junit(run)) == {"a/1": "", "a/2": "error", "a/3": "skipped", "a/4": "failure"}
    totals = fromstring(to_junit(run)).attrib
    assert [totals[name] for name in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]


@pytest.mark.parametrize("run", [report(), report(result("a/1", "skipped")), report(result("a/1"), interrupted=True)])
def test_junit_is_not_green_for_a_run_that_proves_nothing(run: Report) -> None:
    assert outcomes(to_junit(run))["the whole run"] == "error"


def test_junit_agrees_with_the_baseline() -> None:
    run = report(double_refund("a/known"), double_refund("a/new"), result("a/hidden", "skipped"))
    known = Baseline(
        targets={"shop:agent": {"a/known": BaselineEntry("fail", ("once",)), "a/hidden": BaselineEntry("pass")}}
    )
    expected = {"a/known": "skipped", "a/new": "failure", "a/hidden": "error"}
    assert outcomes(to_junit(run, compare(run, known))) == expected


def test_markup_stays_text_in_junit() -> None:
    failure = fromstring(to_junit(awkward())).find(".//failure")
    assert failure is not None
    assert "<img src=x onerror=alert(1)>" in failure.attrib["message"]


@pytest.mark.parametrize("draw", FORMATS)
def test_huge_results_and_long_histories_stay_small(draw: Callable[..., str]) -> None:
    huge = runaway(steps=2, limit=1, text="x" * 10_000_000)
    long = runaway(steps=2000, limit=60, text="y" * 5000)
    assert len(draw(report(huge, long))) < 150_000


def test_the_page_grows_linearly() -> None:
    small, medium, large = (
        len(to_html(report(*(double_refund(f"crash/{n:04}") for n in range(size))))) for size in (100, 200, 400)
    )
    assert large - medium == pytest.approx(2 * (medium - small), rel=0.02)
