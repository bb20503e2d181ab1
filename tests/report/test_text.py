import io
import sys

import pytest

from agentchaos.history import Effect, History
from agentchaos.report.baseline import Baseline, BaselineEntry, compare
from agentchaos.report.progress import ProgressDisplay
from agentchaos.report.terminal import print_summary
from agentchaos.report.text import describe_event, failure_block
from tests.report.samples import CONTROLS, SCRIPTS, awkward, double_refund, report, result, storm


def test_a_failure_block_gives_rule_evidence_fix_and_replay() -> None:
    assert failure_block(double_refund()).splitlines() == [
        "FAIL crash/after-effect: A refund is paid once",
        "  Rule      once: Each effect happens at most once.",
        "  Observed  send_refund took effect 2 times; once is allowed",
        '        #4     0.50 s  send_refund(order_id="A1", amount=40) took effect',
        '        #8     3.50 s  send_refund(order_id="A1", amount=40) took effect',
        "  Fix       Use an idempotency key.",
        "  Replay    agentchaos run crash/after-effect",
    ]


def test_a_fleets_repeats_are_folded() -> None:
    block = failure_block(storm())
    assert block.count("Observed") == 1
    assert "(and 19 more like it)" in block
    assert "agent 1: lookup_order() began" in block


def test_an_inconclusive_result_gives_its_reason() -> None:
    assert "the fault never fired" in failure_block(result("a/b", "inconclusive", reason="the fault never fired"))


def test_every_kind_of_event_is_one_printable_line() -> None:
    history = awkward().results[0].history
    assert all(describe_event(history, event).isprintable() for event in history)


def test_a_dangling_reference_is_still_described() -> None:
    assert describe_event(History(), Effect(execution=7)) == "a write took effect"


def test_control_characters_never_reach_the_terminal(capsys: pytest.CaptureFixture[str]) -> None:
    run = awkward()
    with ProgressDisplay(2, run.results[0].target) as progress:
        for each in run.results:
            progress.start(each.scenario)
            progress.add(each)
    print_summary(run, compare(run, Baseline()))
    shown = capsys.readouterr().out
    assert not set(CONTROLS) & set(shown)
    assert SCRIPTS in shown
    assert "\\x1b" in shown


def test_the_summary_shows_a_cause_once_and_hides_nothing(capsys: pytest.CaptureFixture[str]) -> None:
    unsure = result("loop/a", "inconclusive", reason="no request")
    skipped = result("loop/b", "skipped", reason="no streaming")
    print_summary(report(double_refund("crash/a"), double_refund("crash/b"), unsure, skipped))
    shown = capsys.readouterr().out
    assert shown.count("Use an idempotency key.") == 1
    for line in ("Also in   crash/b", "loop/a: no request", "loop/b: no streaming", "1 inconclusive, 1 skipped"):
        assert line in shown


def test_known_failures_get_no_block(capsys: pytest.CaptureFixture[str]) -> None:
    run = report(double_refund(), result("loop/a", "fail", "bounded"))
    known = Baseline(targets={"shop:agent": {"crash/after-effect": BaselineEntry("fail", ("once",))}})
    print_summary(run, compare(run, known))
    shown = capsys.readouterr().out
    assert "FAIL loop/a" in shown
    assert "FAIL crash/after-effect" not in shown
    assert "1 new failure, 1 known" in shown


def test_a_known_failure_that_is_replayed_alone_gets_its_block(capsys):
    run = report(double_refund())
    known = Baseline(targets={"shop:agent": {"crash/after-effect": BaselineEntry("fail", ("once",))}})
    print_summary(run, compare(run, known))
    assert "FAIL crash/after-effect" in capsys.readouterr().out


def test_piped_progress_leaves_out_passes_and_names_what_takes_long(capsys, monkeypatch):
    monkeypatch.setattr("agentchaos.report.progress._QUIET_SECONDS", 0.01)
    with ProgressDisplay(3, "shop:agent") as progress:
        for each in (result("loop/a"), double_refund()):
            progress.start(each.scenario)
            progress.add(each)
        progress.start("storm/slow")
        shown = ""
        while "running storm/slow" not in shown:
            shown += capsys.readouterr().out
    lines = shown.splitlines()
    assert "2/3 done; running storm/slow" in lines
    assert [line for line in lines if " done" not in line] == [
        "Running 3 scenarios against shop:agent",
        "fail         crash/after-effect (once)",
    ]


def test_the_live_bar_names_what_is_running(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self) -> bool:
            return True

    monkeypatch.setattr(sys, "stdout", screen := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    with ProgressDisplay(2, "shop:agent") as progress:
        progress.start("crash/after-effect")
        progress.add(double_refund())
        progress.start("silent/a[tool=pay]")
    last = screen.getvalue().rpartition("1/2")[2]
    assert "1 failed; running silent/a[tool=pay]" in last
