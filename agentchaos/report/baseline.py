"""Known failures, so that a team can adopt the gate today and fail only on what is new."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from agentchaos.report.findings import Standing, broken_checks, severity
from agentchaos.report.storage import Flaw, read_versioned, wild_figures, write_atomically
from agentchaos.report.wording import VERDICT_WORDS, count, dollars, duration, listing, one_line
from agentchaos.results import Report, Result, Verdict
from agentchaos.text import split_focus

ChangeKind = Literal["new failure", "unproven", "costlier", "fixed"]
_KINDS: tuple[ChangeKind, ...] = ("new failure", "unproven", "costlier", "fixed")
_TIME_FACTOR, _STEPS_FACTOR, _COST_FACTOR = 2, 3, 5
# Twice nothing is no news, so a shorter run is taken to have lasted this long.
_SHORTEST_SECONDS = 0.5


@dataclass(frozen=True)
class BaselineEntry:
    verdict: Verdict
    checks: tuple[str, ...] = ()
    """The checks that the scenario is known to break."""
    simulated_seconds: float = 0.0
    steps: int = 0
    usd: float = 0.0


@dataclass
class Baseline:
    format: Literal[1] = 1
    targets: dict[str, dict[str, BaselineEntry]] = field(default_factory=dict)

    def entry(self, result: Result) -> BaselineEntry | None:
        return self.targets.get(result.target, {}).get(result.scenario)

    def expected(self, result: Result) -> BaselineEntry | None:
        """Its own entry, or else the one from before its scenario was played on each tool."""
        return self.entry(result) or self.targets.get(result.target, {}).get(split_focus(result.scenario)[0])

    def knows_breach(self, result: Result, check: str) -> bool:
        entry = self.expected(result)
        return entry is not None and entry.verdict == "fail" and check in entry.checks

    def knows(self, result: Result) -> bool:
        """Whether a failed or inconclusive result is recorded as such, with every check that it broke."""
        entry = self.expected(result)
        if entry is None or entry.verdict != result.verdict:
            return False
        return result.verdict in ("fail", "inconclusive") and set(broken_checks(result)) <= set(entry.checks)


@dataclass(frozen=True)
class Change:
    kind: ChangeKind
    result: Result
    detail: str

    def __str__(self) -> str:
        return f"{one_line(self.result.scenario)}: {self.detail}"


@dataclass
class Comparison:
    baseline: Baseline
    changes: list[Change]
    known: int
    """How many failed or inconclusive results the baseline excuses."""
    not_run: int
    """How many of the baseline's scenarios, for the targets that ran, are not in the report."""
    exit_code: int

    def standing(self, result: Result) -> Standing:
        return "known" if self.baseline.knows(result) else "new" if result.verdict == "fail" else ""

    @property
    def summary(self) -> str:
        kinds = [change.kind for change in self.changes]
        parts = [count(kinds.count("new failure"), "new failure"), f"{self.known:,} known"]
        parts += [f"{kinds.count(kind):,} {kind}" for kind in _KINDS[1:] if kind in kinds]
        parts += [f"{self.not_run:,} not run"] if self.not_run else []
        gate = "passes" if self.exit_code == 0 else "fails"
        # While the build fails, an update would also accept what broke it.
        worth_updating = "fixed" in kinds and self.exit_code == 0
        advice = " Lock in the fixes with --update-baseline." if worth_updating else ""
        return f"Against the baseline the build {gate}: {', '.join(parts)}.{advice}"


def read_baseline(path: Path) -> Baseline:
    return read_versioned(path, Baseline, _flaws, noun="baseline", key="targets")


def _flaws(baseline: Baseline) -> Iterator[Flaw]:
    for target, entries in baseline.targets.items():
        for scenario, entry in entries.items():
            yield from wild_figures(entry, ("targets", target, scenario), "simulated_seconds", "steps", "usd")


def write_baseline(report: Report, path: Path) -> None:
    """Record the scenarios that ran and keep the rest. Sorted, one a line, so that diffs are small."""
    targets = read_baseline(path).targets if os.path.exists(path) else {}
    ran = _by_scenario(report)
    for target, scenario in _plain(ran) - ran.keys():
        targets.get(target, {}).pop(scenario, None)
    for (target, scenario), results in ran.items():
        targets.setdefault(target, {})[scenario] = _entry(results)
    blocks = []
    for target, entries in sorted(targets.items()):
        lines = (f"    {json.dumps(name)}: {json.dumps(asdict(entries[name]))}" for name in sorted(entries))
        blocks.append(f"  {json.dumps(target)}: {{\n" + ",\n".join(lines) + "\n  }")
    write_atomically(path, '{"format": 1, "targets": {\n' + ",\n".join(blocks) + "\n}}\n")


def _by_scenario(report: Report) -> dict[tuple[str, str], list[Result]]:
    """A scenario has one entry, however many seeds it ran with."""
    seeds: dict[tuple[str, str], list[Result]] = {}
    for result in report.results:
        seeds.setdefault((result.target, result.scenario), []).append(result)
    return seeds


def _plain(ran: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
    return {(target, split_focus(scenario)[0]) for target, scenario in ran}


def _entry(results: list[Result]) -> BaselineEntry:
    return BaselineEntry(
        verdict=max(results, key=severity).verdict,
        checks=tuple(sorted({check for result in results for check in broken_checks(result)})),
        simulated_seconds=round(max(result.simulated_seconds for result in results), 2),
        steps=max(result.steps for result in results),
        usd=round(max(result.usd for result in results), 6),
    )


def compare(report: Report, baseline: Baseline) -> Comparison:
    ran = _by_scenario(report)
    found = [look(result, baseline) for result in report.results for look in (_regression, _growth)]
    found += [_repair(results, baseline) for results in ran.values()]
    changes = sorted(filter(None, found), key=lambda change: _KINDS.index(change.kind))
    kinds = {change.kind for change in changes}
    judged = any(result.verdict in ("pass", "fail") for result in report.results)
    unproven = "unproven" in kinds or report.interrupted or not judged
    targets = {target for target, _ in ran}
    recorded = {(target, name) for target in targets for name in baseline.targets.get(target, ())}
    return Comparison(
        baseline,
        changes,
        known=sum(map(baseline.knows, report.results)),
        not_run=len(recorded - ran.keys() - _plain(ran)),
        exit_code=1 if "new failure" in kinds else 3 if unproven else 0,
    )


def _regression(result: Result, baseline: Baseline) -> Change | None:
    entry, broken = baseline.expected(result), broken_checks(result)
    recorded = entry.checks if entry else ()
    before = f"the baseline has it as {VERDICT_WORDS[entry.verdict]}" if entry else "not in the baseline"
    if result.verdict == "fail" and not baseline.knows(result):
        new = listing([check for check in broken if check not in recorded])
        if entry and entry.verdict == "fail":
            return Change("new failure", result, f"newly broken: {new}")
        return Change("new failure", result, f"broken: {new}; {before}")
    hidden = result.verdict == "skipped" and entry is not None and entry.verdict in ("pass", "fail")
    if hidden or (result.verdict == "inconclusive" and not baseline.knows(result)):
        return Change("unproven", result, f"{result.verdict}; {before}")
    return None


def _repair(results: list[Result], baseline: Baseline) -> Change | None:
    worst = max(results, key=severity)
    before, now = baseline.entry(worst), _entry(results)
    if before is None or before.verdict not in ("fail", "inconclusive"):
        return None
    if now.verdict == "pass":
        return Change("fixed", worst, "now passes")
    # A run that breaks something new may have stopped short of the old failure.
    if now.verdict == "fail" and set(now.checks) < set(before.checks):
        return Change("fixed", worst, f"no longer broken: {listing(sorted({*before.checks} - {*now.checks}))}")
    return None


def _growth(result: Result, baseline: Baseline) -> Change | None:
    """A run that now gets further is not costlier, so only like verdicts are compared."""
    entry = baseline.entry(result)
    if entry is None or entry.verdict != result.verdict:
        return None
    grown = []
    if round(result.simulated_seconds, 2) >= _TIME_FACTOR * max(entry.simulated_seconds, _SHORTEST_SECONDS):
        grown.append(f"time {duration(entry.simulated_seconds)} → {duration(result.simulated_seconds)}")
    if result.steps >= _STEPS_FACTOR * entry.steps > 0:
        grown.append(f"steps {entry.steps:,} → {result.steps:,}")
    if round(result.usd, 6) >= round(_COST_FACTOR * entry.usd, 6) > 0:
        grown.append(f"cost {dollars(entry.usd)} → {dollars(result.usd)}")
    return Change("costlier", result, ", ".join(grown)) if grown else None
