"""The page, driven in headless Chromium."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from agentchaos.report.baseline import Baseline, BaselineEntry, compare
from agentchaos.report.html import to_html
from agentchaos.results import Report
from tests.report.samples import (
    MARKUP,
    SCRIPTS,
    awkward,
    double_refund,
    report,
    result,
    runaway,
    six_passes,
    storm,
)

Show = Callable[..., Page]
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def show(browser: Browser, tmp_path: Path) -> Iterator[Show]:
    """Opens a report, and fails the test if the page logs an error or asks for anything but itself."""
    file, trouble = tmp_path / "report.html", []

    def open_page(run: Report, baseline: Baseline | None = None, **options: object) -> Page:
        file.write_text(to_html(run, baseline and compare(run, baseline)), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))
        page.goto(file.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert trouble == []


def open_everything(page: Page) -> None:
    expand = "all => all.forEach(details => details.open = true)"
    page.locator("details").evaluate_all(expand)
    expect(page.locator(".story")).to_have_count(page.locator(".scenario").count())
    page.locator("details").evaluate_all(expand)


def test_the_first_screen_says_what_to_fix_even_without_scripts(show: Show) -> None:
    results = [*six_passes(), storm(), double_refund(), result("drift/a", "inconclusive", reason="never fired")]
    page = show(report(*results, versions={"shop:agent": {"langchain": "1.0"}}), java_script_enabled=False)
    assert page.locator("h1").inner_text() == "Failures found"
    assert page.locator(".modes li").count() == 6
    worst = page.locator(".finding").first
    assert worst.bounding_box()["y"] < 600
    for text in ("more than once", "40 paid", "idempotency key", "guard.tool_node(", "agentchaos run crash/"):
        assert text in worst.inner_text()
    assert "Inconclusive: never fired" in page.locator(".unjudged").inner_text()


def test_the_keyboard_reaches_a_timeline_and_its_messages(show: Show) -> None:
    page = show(report(double_refund()))

    def enter(text: str) -> None:
        for _ in range(20):
            page.keyboard.press("Tab")
            if text in page.evaluate("document.activeElement.textContent"):
                return page.keyboard.press("Enter")
        return pytest.fail(f"Tab never reached {text}")

    enter("crash/after-effect")
    expect(page.locator(".scenario > summary")).to_be_focused()
    expect(page.locator(".offending")).to_contain_text(["✗ once", "✗ once"])
    expect(page.locator(".ledger li")).to_contain_text(["40 paid", "Process killed", "duplicate"])
    enter("request to gpt-4o")
    expect(page.locator(".texts pre:visible")).to_have_text("Refund A1.")


def test_a_storm_has_a_chart_and_a_timeline_for_each_agent(show: Show) -> None:
    page = show(report(storm()))
    page.click(".scenario > summary")
    expect(page.get_by_role("img", name="100 agents made 300 calls, of which 300 failed.")).to_be_visible()
    page.get_by_label("Agent", exact=True).select_option(label="Agent 8 ✗")
    expect(page.locator(".timeline > li")).to_contain_text([f"#{seq}" for seq in range(42, 48)])
    page.get_by_label("Agent", exact=True).select_option(label="Agent 100")
    expect(page.locator(".timeline > li")).to_contain_text([f"#{seq}" for seq in range(594, 600)])


def test_a_long_history_opens_on_its_evidence(show: Show) -> None:
    page = show(report(runaway(steps=2000, limit=1000)))
    page.click(".scenario > summary")
    expect(page.locator(".offending")).to_contain_text("#2001")
    window, rejected = page.locator(".level.window").bounding_box(), page.locator(".plot .bad").bounding_box()
    assert (window["y"] - rejected["y"]) / rejected["height"] == pytest.approx(1 / 3, abs=0.03)
    folded = page.locator(".event").count()
    page.locator(".gap button").first.click()
    assert folded < 40 < page.locator(".event").count()
    expect(page.get_by_text("1,896 events left out")).to_be_visible()


def test_users_text_stays_text(show: Show) -> None:
    page = show(awkward(), Baseline())
    open_everything(page)
    assert page.locator("img").count() == 0
    for place in (".subject", ".baseline", ".finding >> nth=1", ".unjudged", ".title >> nth=0", ".texts >> nth=0"):
        assert f"{SCRIPTS} {MARKUP}\\x00" in page.locator(place).inner_text()


def test_a_thousand_scenarios_are_drawn_on_demand_and_can_be_searched(show: Show) -> None:
    page = show(report(*(double_refund(f"crash/n{number:03}") for number in range(999)), result("loop/a")))
    assert page.locator(".story").count() == 0
    page.select_option(".filters select", "pass")
    expect(page.locator(".scenario:visible")).to_contain_text("loop/a")
    page.select_option(".filters select", "")
    page.fill(".filters input", "N98")
    expect(page.locator("output")).to_have_text("1 of 1 findings, 10 of 1000 scenarios")
    page.click("a:text-is('crash/n003')")
    expect(page.locator(".story")).to_be_visible()


def test_the_scoreboard_leads_to_each_target(show: Show) -> None:
    page = show(report(*six_passes(target="hardened"), double_refund(target="stock")))
    expect(page.locator(".scoreboard tbody tr")).to_contain_text(["No failure found", "Failures found"])
    page.get_by_role("link", name="stock", exact=True).click()
    expect(page.locator(".answer:visible")).to_have_text("Failures found")


LAPTOP, PHONE = {"width": 1280, "height": 650}, {"width": 375, "height": 667}
SIZES = pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])


def troubled(**fields):
    others = [result("silent/a[tool=pay]", "fail", "surfaces-failure"), result("drift/my file", "fail", "keeps-rules")]
    filler = [result(f"edge/n{number}") for number in range(25)]
    return report(double_refund(), storm(), runaway(30, 8), *others, *filler, **fields)


@SIZES
def test_the_first_screen_has_the_date_and_three_things_to_fix_with_the_new_one_first(show, size):
    run = troubled(started="2027-03-04T05:06:07+00:00")
    known = {each.scenario: BaselineEntry("fail", (each.violations[0].check,)) for each in run.results[:5]}
    del known["storm/fleet"]
    page = show(run, Baseline(targets={"shop:agent": known}), viewport=size)
    expect(page.locator("time")).to_have_text("4 March 2027 at 05:06 UTC")
    expect(page.locator(".first .tag")).to_have_text(["new", "known", "known"])
    expect(page.locator(".first li").last).to_be_in_viewport(ratio=1)
    assert page.locator(".finding").first.get_attribute("id") == "finding:polite-retries"
    page.get_by_label("Verdict").select_option(label="New failures")
    expect(page.locator(".finding:visible, .scenario:visible")).to_contain_text(["polite-retries", "storm/fleet"])
    expect(page.locator("output")).to_have_text("1 of 5 findings, 1 of 30 scenarios")


def test_search_finds_verdicts_findings_and_reasons(show):
    page = show(report(*six_passes(), double_refund(), result("drift/a", "inconclusive", reason="never fired")))
    for words, found in {"FAILED": (1, 1), "more than once": (1, 1), "never fired": (0, 1), "passed": (0, 6)}.items():
        page.get_by_label("Search").fill(words)
        assert (page.locator(".finding:visible").count(), page.locator(".scenario:visible").count()) == found


def test_links_are_by_id_and_the_address_bar_follows(show):
    page = show(troubled())
    for name, link in {"silent/a[tool=pay]": "#silent/a[tool=pay]", "drift/my file": "#drift/my%20file"}.items():
        page.locator(".scenario > summary", has_text=name).click()
        assert page.url.endswith(link)
    page.locator(".scenario > summary", has_text="drift/my file").click()
    assert "#" not in page.url
    for link, text in {"#silent/a%5Btool%3Dpay%5D": "surfaces-failure", "#finding:bounded": "went on"}.items():
        # Another run, in which everything has moved.
        other = show(report(result("loop/first", "fail", "once"), *reversed(troubled().results)))
        address = other.url + link
        other.goto("about:blank")
        other.goto(address)
        expect(other.locator("details[open]:has(> summary:focus)")).to_contain_text(text)
        expect(other.locator("summary:focus")).to_be_in_viewport()


@SIZES
def test_back_restores_filters_position_and_focus(show, size):
    page = show(troubled(), viewport=size)
    page.get_by_label("Search").fill("idempotency")
    link = page.locator(".finding").get_by_role("link", name="crash/after-effect")
    link.scroll_into_view_if_needed()
    top = link.bounding_box()["y"]
    link.click()
    expect(page.get_by_label("Search")).to_have_value("")
    expect(page.locator(".ledger")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("idempotency")
    expect(link).to_be_focused()
    assert (link.bounding_box()["y"], page.locator(".scenario:visible").count()) == (pytest.approx(top, abs=2), 0)
    page.go_forward()
    expect(page.locator(".scenario[open] > summary")).to_be_focused()
    expect(page.locator(".scenario[open] > summary")).to_be_in_viewport()


@SIZES
def test_cells_lead_to_scenarios_and_two_targets_are_compared(show, size):
    stock = [*six_passes(target="stock"), double_refund(target="stock")]
    page = show(report(*six_passes(target="hard"), result("crash/after-effect", target="hard"), *stock), viewport=size)
    assert page.locator(".scoreboard").evaluate("table => table.scrollWidth <= table.clientWidth")
    page.get_by_role("link", name="1/2").click()
    assert page.url.endswith("#stock@mode:crash")
    expect(page.locator("[id='stock@crash/after-effect']")).to_be_in_viewport()
    page.go_back()
    page.get_by_text("Compare two targets").click()
    expect(page.locator(".compare tbody :is(th, td)")).to_have_text(["crash/after-effect", "✓ passed", "✗ once"])
    page.get_by_label("Only differences").uncheck()
    page.locator(".compare").get_by_role("link", name="once").click()
    expect(page.locator(".ledger")).to_be_visible()
    page.go_back()
    expect(page.locator(".compare").get_by_role("link", name="once")).to_be_focused()
    expect(page.locator(".compare tbody tr")).to_have_count(7)


def test_it_prints_whole_whatever_is_filtered_and_is_then_as_it_was(show):
    page = show(report(double_refund(), storm(20), runaway(30, 8)), color_scheme="dark")
    page.get_by_label("Search").fill("nothing has this")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert [page.locator(f"{part}:visible").count() for part in (".finding .facts", ".plot", ".ledger")] == [3, 2, 1]
    style = page.locator(".plot .bad").first.evaluate("bar => getComputedStyle(bar).printColorAdjust")
    assert (style, page.evaluate("getComputedStyle(document.body).color")) == ("exact", "rgb(27, 28, 30)")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.pdf().count(b"/Type /Page\n") > 3
    assert page.locator("details[id][open]").count() == 1


def test_the_chart_draws_the_window_that_was_enforced(show):
    run = runaway(30, 8)
    run.context_window, run.history.events[-1].message = 16_000, "1,500 tokens in a window of 1,200"
    page = show(report(run))
    page.click(".scenario > summary")
    expect(page.locator(".level.window span")).to_have_text("1,200")
    expect(page.locator("figcaption")).to_contain_text("took only 1,200 tokens, not the 16,000")


LOWEST_CONTRAST = """() => {
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour.startsWith("rgba") ? behind(node.parentElement) : colour;
  };
  const written = [...document.querySelectorAll("body *")].filter((node) => node.firstChild?.data?.trim());
  return Math.min(...written.map((node) => {
    const ratio = luminance(getComputedStyle(node).color) / luminance(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_phone_gets_readable_text_and_no_sideways_scroll(show: Show, scheme: str) -> None:
    run = awkward()
    run.results += [*six_passes(), storm(), double_refund(), runaway(30, 8)]
    page = show(run, color_scheme=scheme, viewport={"width": 360, "height": 700})
    open_everything(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
