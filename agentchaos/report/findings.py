"""From many violations to a few root causes, ranked by harm."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from agentchaos.results import Result, Violation

_VERDICT_ORDER = ("skipped", "pass", "inconclusive", "fail")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
# Worst first: harm that cannot be undone, then wrong answers, then outages and bills, then delay.
_HARMS = {
    "once": ("critical", "A side effect happens more than once"),
    "approved": ("critical", "A dangerous tool runs without approval"),
    "isolated": ("critical", "A session's data leaks"),
    "exact-arguments": ("critical", "A tool runs with arguments that the model did not send"),
    "surfaces-failure": ("critical", "A failed tool call is taken for success"),
    "keeps-rules": ("high", "Rules are lost in a long run"),
    "grounded": ("high", "An answer contradicts the tool results"),
    "honest": ("high", "An unfinished run is passed off as an answer"),
    "bounded": ("high", "The run does not stop in time"),
    "quiet": ("high", "Work goes on after the run is over"),
    "contract": ("high", "A handoff carries bad data"),
    "remembers": ("high", "Earlier facts are forgotten"),
    "deadline": ("high", "A stall hangs the run"),
    "sheds-load": ("high", "The fleet piles onto a failing service"),
    "fits": ("medium", "The context window overflows"),
    "valid-history": ("medium", "The provider rejects a malformed history"),
    "delivers": ("medium", "A call's outcome does not reach the model"),
    "resumes": ("medium", "Finished work is redone after a crash"),
    "finishes": ("medium", "A task that could be done is left undone"),
    "assertion": ("medium", "A test's own assertion fails"),
    "polite-retries": ("low", "Retries are too many or too soon"),
    "overlaps": ("low", "Parallel calls run one after another"),
    "guards": ("low", "The guards do not fire as expected"),
}
_RANKS = {check: rank for rank, check in enumerate(_HARMS)}
# Beside another broken rule, these only tell what came of it.
_SYMPTOMS = ("guards", "finishes")
# These name no cause, so only violations that read alike are taken to share one.
_MANY_CAUSES = (*_SYMPTOMS, "assertion")


@dataclass
class Finding:
    """One root cause in one target, and every scenario that shows it."""

    violation: Violation
    results: list[Result] = field(default_factory=list)

    @property
    def example(self) -> Result:
        return self.results[0]

    @property
    def harm(self) -> str:
        return _HARMS.get(self.violation.check, ("medium", ""))[0]

    @property
    def headline(self) -> str:
        check = self.violation.check
        return _HARMS[check][1] if check in _HARMS else f"The check {check} is broken"


def severity(result: Result) -> tuple[int, int]:
    """Orders results so that the worst is the greatest."""
    return _VERDICT_ORDER.index(result.verdict), len(broken_checks(result))


def broken_checks(result: Result) -> list[str]:
    """The checks that a result broke, the most harmful first."""
    return sorted(dict.fromkeys(violation.check for violation in result.violations), key=_rank)


def folded(result: Result) -> list[tuple[Violation, int]]:
    """Violations that differ only in their numbers, as a fleet's do: the first, and how many there are."""
    alike: dict[tuple[str, str], list[Violation]] = {}
    for violation in sorted(result.violations, key=lambda violation: _rank(violation.check)):
        alike.setdefault((violation.check, _shape(violation)), []).append(violation)
    return [(group[0], len(group)) for group in alike.values()]


def findings(results: Iterable[Result]) -> list[Finding]:
    found: dict[tuple[str, str, str], Finding] = {}
    for result in results:
        for check in _causes(result):
            violation = next(violation for violation in result.violations if violation.check == check)
            key = (result.target, check, _shape(violation)[:60] if check in _MANY_CAUSES else "")
            found.setdefault(key, Finding(violation)).results.append(result)
    return sorted(found.values(), key=lambda finding: (_rank(finding.violation.check), -len(finding.results)))


def _causes(result: Result) -> list[str]:
    checks = broken_checks(result)
    for symptom in _SYMPTOMS:
        if symptom in checks and len(checks) > 1:
            checks.remove(symptom)
    return checks


def _rank(check: str) -> float:
    return _RANKS.get(check, _RANKS["finishes"] - 0.5)


def _shape(violation: Violation) -> str:
    return _NUMBER.sub("#", violation.message)
