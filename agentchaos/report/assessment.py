"""What was found in a target, and what was and was not tested. Only what was proven counts in its favour."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from agentchaos.history import Blocked, ToolStarted
from agentchaos.report.baseline import Comparison
from agentchaos.report.findings import Finding, findings, severity
from agentchaos.report.fix_lines import fix_lines
from agentchaos.report.tool_table import ToolRow, tool_rows
from agentchaos.report.wording import VERDICT_WORDS, count, listing, one_line
from agentchaos.results import SIX_MODES, Report, Result, Verdict

MODE_NAMES = {
    "loop": "Infinite loop",
    "overflow": "Context overflow",
    "silent": "Silent tool failure",
    "drift": "Instruction drift",
    "crash": "Crash and restart",
    "storm": "Retry storm",
}
# A scripted model cannot show that an agent is safe, only what went wrong under these faults.
_ANSWERS = {"pass": "No failure found", "fail": "Failures found", "inconclusive": "Not fully tested"}
_PART_PASSES = "The chosen scenarios pass"


@dataclass
class Tally:
    """The results of one mode, or of a whole target."""

    results: list[Result] = field(default_factory=list)

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(result.verdict for result in self.results)

    @property
    def verdict(self) -> Verdict:
        counts = self.counts
        if counts["fail"] or counts["inconclusive"]:
            return "fail" if counts["fail"] else "inconclusive"
        # A healthy twin that passes shows nothing about the failure itself.
        proven = any(result.verdict == "pass" and not _is_twin(result) for result in self.results)
        return "pass" if proven else "skipped"

    @property
    def worst(self) -> Result:
        return max(self.results, key=severity)

    @property
    def score(self) -> str:
        """Passes out of everything, so that what was skipped or inconclusive cannot raise it."""
        return f"{self.counts['pass']}/{len(self.results)}"

    def by_reason(self, verdict: str) -> dict[str, list[Result]]:
        """The inconclusive or the skipped results, with each reason once."""
        groups: dict[str, list[Result]] = {}
        for result in self.results:
            if result.verdict == verdict:
                groups.setdefault(result.reason, []).append(result)
        return groups

    @property
    def parts(self) -> list[str]:
        counts = self.counts
        parts = [f"{counts[verdict]:,} {word}" for verdict, word in VERDICT_WORDS.items() if counts[verdict]]
        return parts or ["not run"]

    def __str__(self) -> str:
        return ", ".join(self.parts)


@dataclass
class Assessment:
    target: str
    versions: dict[str, str]
    total: Tally
    modes: dict[str, Tally]
    """The six modes, run or not, and then any others."""
    findings: list[Finding]
    interrupted: bool

    @property
    def name(self) -> str:
        return self.target or "tests"

    @property
    def verdict(self) -> Literal["pass", "fail", "inconclusive"]:
        if self.total.verdict == "fail":
            return "fail"
        return "inconclusive" if self._doubts() and not self._is_a_passing_part else "pass"

    @property
    def answer(self) -> str:
        return _PART_PASSES if self._is_a_passing_part else _ANSWERS[self.verdict]

    @property
    def why(self) -> str:
        counts, size = self.total.counts, count(len(self.total.results), "scenario")
        if not self.total.results:
            outcome = "No scenario ran."
        elif counts["fail"]:
            outcome = f"{counts['fail']:,} of {size} failed, from {count(len(self.findings), 'cause')}."
        else:
            skipped = f", and {counts['skipped']:,} skipped" if counts["skipped"] else ""
            outcome = f"{counts['pass']:,} of {size} passed{skipped}."
        notes = self._doubts() or ["All six failure modes were tested."] * (self.verdict == "pass")
        return " ".join([outcome, *notes])

    @property
    def scope(self) -> list[str]:
        """How far the verdicts reach, beyond the modes."""
        judged = [result for result in self.total.results if result.verdict in ("pass", "fail")]
        tools = dict.fromkeys(started.tool for result in judged for started in result.history.of(ToolStarted))
        left_out = [result.scenario for result in self.total.results if result.verdict == "skipped"]
        replaced = listing([row.name for row in self.tools if row.body_replaced], 12)
        lines = {
            "Tools that ran": listing(list(tools), 12),
            "Tools whose own code, with any retry or check in it, was not tested": replaced
            and f"{replaced}; name the `service` or `calls` beneath each",
            "Tools that no scenario was about": listing([row.name for row in self.tools if not row.by_mode], 12),
            "Left out": listing(left_out, 8),
        }
        refused = (event.address for result in self.total.results for event in result.history.of(Blocked))
        lines |= {"Containment": self.containment, "Refused": listing(list(dict.fromkeys(refused)), 8)}
        return [f"{label}: {one_line(text, 600)}." for label, text in lines.items() if text]

    @property
    def containment(self) -> str:
        levels = dict.fromkeys(str(result.containment) for result in self.total.results if result.containment)
        return ". In other runs: ".join(levels)

    @property
    def tools(self) -> list[ToolRow]:
        return tool_rows(self.total.results)

    @property
    def tool_modes(self) -> list[str]:
        """The columns of the table of tools."""
        played = {mode for row in self.tools for mode in row.by_mode}
        return [mode for mode in self.modes if mode in SIX_MODES or mode in played][:14]

    def lines_for(self, finding: Finding) -> list[str]:
        """The code that mends a finding, for this target's framework."""
        return fix_lines(self.versions, finding.violation.check, self._writes)

    @cached_property
    def _writes(self) -> list[str]:
        histories = [result.history for result in self.total.results]
        ran = (started.tool for history in histories for started in history.of(ToolStarted) if started.write)
        found = (name for history in histories for name, tool in history.profile.tools.items() if tool.probably_writes)
        return sorted({*ran, *found})

    @property
    def _is_a_passing_part(self) -> bool:
        """Some modes were not asked for, as in a rerun of what failed, and all that was asked for passed."""
        all_passed = set(self.total.counts) == {"pass"} and not self.interrupted
        return all_passed and not all(self.modes[mode].results for mode in SIX_MODES)

    def _doubts(self) -> list[str]:
        doubts = ["The run was interrupted."] if self.interrupted else []
        if unsure := self.total.counts["inconclusive"]:
            doubts.append(f"{count(unsure, 'scenario')} proved nothing.")
        if untested := [mode for mode in SIX_MODES if self.modes[mode].verdict == "skipped"]:
            doubts.append(f"Not tested: {listing(untested)}.")
        return doubts


def _is_twin(result: Result) -> bool:
    return "/healthy-" in result.scenario


def assess(report: Report, comparison: Comparison | None = None) -> list[Assessment]:
    """One assessment for each target, and one even for an empty report."""
    by_target: dict[str, list[Result]] = {}
    for result in report.results:
        by_target.setdefault(result.target, []).append(result)
    return [_assess(report, target, results, comparison) for target, results in (by_target or {"": []}).items()]


def _assess(report: Report, target: str, results: list[Result], comparison: Comparison | None) -> Assessment:
    modes = {mode: Tally() for mode in SIX_MODES}
    # Sorted, so that a report reads the same however its scenarios were shared out.
    for result in sorted(results, key=lambda each: (each.mode, _is_twin(each), each.scenario, each.seed)):
        modes.setdefault(result.mode, Tally()).results.append(result)
    in_order = [result for tally in modes.values() for result in tally.results]
    found = findings(in_order, comparison.baseline.knows_breach if comparison else None)
    for tally in modes.values():
        tally.results.sort(key=lambda result: not (comparison and comparison.standing(result) == "new"))
    versions = report.versions.get(target, {})
    return Assessment(target, versions, Tally(in_order), modes, found, report.interrupted)


def all_modes(assessments: list[Assessment]) -> list[str]:
    return list(dict.fromkeys(mode for assessment in assessments for mode in assessment.modes))
