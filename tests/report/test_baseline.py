from pathlib import Path

import pytest

from agentchaos.errors import UsageError
from agentchaos.report.baseline import Comparison, compare, read_baseline, write_baseline
from agentchaos.results import Result
from tests.report.samples import report, result

PASS, SKIPPED, UNSURE = result("a/b"), result("a/b", "skipped"), result("a/b", "inconclusive")
ONCE, BOTH = result("a/b", "fail", "once"), result("a/b", "fail", "once", "resumes")
STEADY = result("a/steady")


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "baseline.json"


def against(path: Path, before: Result, now: Result) -> Comparison:
    write_baseline(report(STEADY, before), path)
    return compare(report(STEADY, now), read_baseline(path))


@pytest.mark.parametrize(
    ("before", "now", "changes", "exit_code"),
    [
        (PASS, PASS, [], 0),
        (ONCE, ONCE, [], 0),
        (UNSURE, UNSURE, [], 0),
        (SKIPPED, SKIPPED, [], 0),
        (STEADY, SKIPPED, [], 0),
        (PASS, ONCE, ["new failure"], 1),
        (ONCE, BOTH, ["new failure"], 1),
        (UNSURE, ONCE, ["new failure"], 1),
        (STEADY, ONCE, ["new failure"], 1),
        (ONCE, result("a/b", "fail", "once", target="other:agent"), ["new failure"], 1),
        (ONCE, PASS, ["fixed"], 0),
        (BOTH, ONCE, ["fixed"], 0),
        (PASS, UNSURE, ["unproven"], 3),
        (PASS, SKIPPED, ["unproven"], 3),
        (ONCE, SKIPPED, ["unproven"], 3),
        (ONCE, UNSURE, ["unproven"], 3),
        (STEADY, UNSURE, ["unproven"], 3),
    ],
)
def test_the_gate(path: Path, before: Result, now: Result, changes: list[str], exit_code: int) -> None:
    comparison = against(path, before, now)
    assert [change.kind for change in comparison.changes] == changes
    assert comparison.exit_code == exit_code


def test_only_recorded_trouble_is_known(path: Path) -> None:
    write_baseline(report(ONCE), path)
    assert [read_baseline(path).knows(each) for each in (ONCE, BOTH, UNSURE, PASS)] == [True, False, False, False]


def test_an_empty_or_interrupted_run_is_not_green(path: Path) -> None:
    write_baseline(report(PASS), path)
    assert compare(report(), read_baseline(path)).exit_code == 3
    assert compare(report(PASS, interrupted=True), read_baseline(path)).exit_code == 3


@pytest.mark.parametrize(
    ("field", "before", "under", "over", "detail"),
    [
        ("simulated_seconds", 10, 19.9, 20, "time 10 s → 20 s"),
        ("simulated_seconds", 0, 0.5, 30, "time 0 s → 30 s"),
        ("steps", 4, 11, 12, "steps 4 → 12"),
        ("usd", 0.07, 0.34, 0.35, "cost $0.0700 → $0.35"),
    ],
)
def test_growth_is_flagged(path: Path, field: str, before: float, under: float, over: float, detail: str) -> None:
    was, nearly, grown = (result("a/b", **{field: value}) for value in (before, under, over))
    assert against(path, was, nearly).changes == []
    flagged = against(path, was, grown)
    assert [(change.kind, change.detail) for change in flagged.changes] == [("costlier", detail)]
    assert flagged.exit_code == 0


def test_an_update_changes_only_the_line_of_what_ran(path: Path) -> None:
    write_baseline(report(STEADY, ONCE, result("a/b", target="other:agent")), path)
    before = path.read_text().splitlines()
    write_baseline(report(PASS), path)
    changed = [new for old, new in zip(before, path.read_text().splitlines(), strict=True) if old != new]
    assert len(changed) == 1
    assert '"a/b": {"verdict": "pass"' in changed[0]
    assert compare(report(PASS), read_baseline(path)).not_run == 1


def test_several_seeds_are_all_known_after_an_update(path: Path) -> None:
    run = report(ONCE, result("a/b", "fail", "resumes", seed=1), result("a/b", seed=2))
    write_baseline(run, path)
    comparison = compare(run, read_baseline(path))
    assert (comparison.exit_code, comparison.changes) == (0, [])


def test_another_file_is_not_overwritten(path: Path) -> None:
    path.write_text('{"name": "my-package"}')
    with pytest.raises(UsageError, match="not an agentchaos baseline"):
        write_baseline(report(PASS), path)
    assert path.read_text() == '{"name": "my-package"}'


def test_a_bad_entry_is_found_by_its_line(path: Path) -> None:
    write_baseline(report(ONCE, STEADY), path)
    path.write_text(path.read_text().replace('"pass"', '"passs"'))
    with pytest.raises(UsageError, match=r"baseline\.json:4: targets\.shop:agent\.a/steady\.verdict"):
        read_baseline(path)
