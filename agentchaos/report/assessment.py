"""Whether a target is safe to ship, mode by mode. Only what was proven counts in its favour."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from agentchaos.report.findings import Finding, findings
from agentchaos.report.wording import VERDICT_WORDS, count, listing
from agentchaos.results import SIX_MODES, Report, Result, Verdict

MODE_NAMES = {
    "loop": "Infinite loop",
    "overflow": "Context overflow",
    "silent": "Silent tool failure",
    "drift": "Instruction drift",
    "crash": "Crash and restart",
    "storm": "Retry storm",
}
_ANSWERS = {"pass": "Safe to ship", "fail": "Not safe to ship", "inconclusive": "Not proven safe"}
# The first match wins: CrewAI, for one, can load LangChain, and all of them load an SDK.
_EXAMPLES = {
    "crewai": "crewai_agent",
    "smolagents": "smolagents_agent",
    "openai-agents": "openai_agents_agent",
    "pydantic-ai": "pydantic_ai_agent",
    "pydantic-ai-slim": "pydantic_ai_agent",
    "langchain": "langchain_agent",
    "langgraph": "langchain_agent",
    "langchain-core": "langchain_agent",
}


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
        worst_first: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
        return next((verdict for verdict in worst_first if counts[verdict]), "skipped")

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

    def __str__(self) -> str:
        counts: dict[str, int] = {verdict: number for verdict, number in self.counts.items()}
        parts = [
            f"{counts[verdict]:,} {word}" for verdict, word in VERDICT_WORDS.items() if verdict in counts
        ]
        return ", ".join(parts) or "not run"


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
        return "inconclusive" if self._doubts() else "pass"

    @property
    def answer(self) -> str:
        return _ANSWERS[self.verdict]

    @property
    def why(self) -> str:
        counts, size = self.total.counts, count(len(self.total.results), "scenario")
        if self.verdict == "pass":
            skipped = f", and {counts['skipped']:,} skipped" if counts["skipped"] else ""
            return f"All six failure modes hold: {counts['pass']:,} of {size} passed{skipped}."
        failed = f"{counts['fail']:,} of {size} failed, from {count(len(self.findings), 'cause')}."
        return " ".join([*([failed] if counts["fail"] else []), *self._doubts()])

    @property
    def example(self) -> str:
        """The file with a hardened agent for this target's framework."""
        loaded = {name.lower().replace("_", "-") for name in self.versions}
        module = next((module for name, module in _EXAMPLES.items() if name in loaded), "plain_sdk")
        return f"examples/{module}.py"

    def _doubts(self) -> list[str]:
        doubts = ["The run was interrupted."] if self.interrupted else []
        if not self.total.results:
            return [*doubts, "No scenario ran."]
        if unsure := self.total.counts["inconclusive"]:
            doubts.append(f"{count(unsure, 'scenario')} proved nothing.")
        if untested := [mode for mode in SIX_MODES if not _tested(self.modes[mode])]:
            doubts.append(f"Not tested: {listing(untested)}.")
        return doubts


def _tested(mode: Tally) -> bool:
    """A healthy twin that passes shows nothing about the failure itself."""
    return any(
        result.verdict != "skipped" and (result.verdict != "pass" or "/healthy-" not in result.scenario)
        for result in mode.results
    )


def assess(report: Report) -> list[Assessment]:
    """One assessment for each target, and one even for an empty report."""
    by_target: dict[str, list[Result]] = {}
    for result in report.results:
        by_target.setdefault(result.target, []).append(result)
    return [_assess(report, target, results) for target, results in (by_target or {"": []}).items()]


def _assess(report: Report, target: str, results: list[Result]) -> Assessment:
    modes = {mode: Tally() for mode in SIX_MODES}
    for result in results:
        modes.setdefault(result.mode, Tally()).results.append(result)
    in_order = [result for tally in modes.values() for result in tally.results]
    versions = report.versions.get(target, {})
    return Assessment(target, versions, Tally(in_order), modes, findings(in_order), report.interrupted)


def all_modes(assessments: list[Assessment]) -> list[str]:
    return list(dict.fromkeys(mode for assessment in assessments for mode in assessment.modes))
