"""From many violations to a few root causes, ranked by harm."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import get_args

from agentchaos.checks import CHECKS
from agentchaos.results import Harm, Result, Violation

_VERDICT_ORDER = ("skipped", "pass", "inconclusive", "fail")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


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
        return _harm(self.violation)

    @property
    def headline(self) -> str:
        name = self.violation.check
        unnamed = "A test's own assertion fails" if name == "assertion" else f"The check {name} is broken"
        return self.violation.title or (CHECKS[name].title if name in CHECKS else "") or unnamed


def severity(result: Result) -> tuple[int, int]:
    """Orders results so that the worst is the greatest."""
    return _VERDICT_ORDER.index(result.verdict), len(broken_checks(result))


def broken_checks(result: Result) -> list[str]:
    """The checks that a result broke, the most harmful first."""
    return list(dict.fromkeys(violation.check for violation in sorted(result.violations, key=_rank)))


def folded(result: Result) -> list[tuple[Violation, int]]:
    """Violations that differ only in their numbers, as a fleet's do: the first, and how many there are."""
    alike: dict[tuple[str, str], list[Violation]] = {}
    for violation in sorted(result.violations, key=_rank):
        alike.setdefault((violation.check, _shape(violation)), []).append(violation)
    return [(group[0], len(group)) for group in alike.values()]


def findings(results: Iterable[Result]) -> list[Finding]:
    found: dict[tuple[str, str, str], Finding] = {}
    for result in results:
        for check in _causes(result):
            violation = next(violation for violation in result.violations if violation.check == check)
            # These name no cause, so only violations that read alike are taken to share one.
            many_causes = _is_symptom(check) or check == "assertion"
            key = (result.target, check, _shape(violation)[:60] if many_causes else "")
            found.setdefault(key, Finding(violation)).results.append(result)
    return sorted(found.values(), key=lambda finding: (_rank(finding.violation), -len(finding.results)))


def _causes(result: Result) -> list[str]:
    checks = broken_checks(result)
    return [check for check in checks if not _is_symptom(check)] or checks[:1]


def _is_symptom(check: str) -> bool:
    return check in CHECKS and CHECKS[check].symptom


def _harm(violation: Violation) -> Harm:
    return violation.harm or (CHECKS[violation.check].harm if violation.check in CHECKS else "medium")


def _rank(violation: Violation) -> tuple[int, bool, int]:
    name = violation.check
    return get_args(Harm).index(_harm(violation)), _is_symptom(name), [*CHECKS, name].index(name)


def _shape(violation: Violation) -> str:
    return _NUMBER.sub("#", violation.message)
