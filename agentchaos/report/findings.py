"""From many violations to a few root causes, ranked by harm."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, get_args
from zlib import crc32

from agentchaos.checks import CHECKS
from agentchaos.results import Harm, Result, Violation

_VERDICT_ORDER = ("skipped", "pass", "inconclusive", "fail")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
Standing = Literal["", "new", "known"]
"""To a baseline. It is empty where there is none."""


@dataclass
class Finding:
    """One root cause in one target, and every scenario that shows it."""

    violation: Violation
    results: list[Result] = field(default_factory=list)
    standing: Standing = ""

    @property
    def id(self) -> str:
        return _cause(self.violation)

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


def findings(results: Iterable[Result], is_known: Callable[[Result, str], bool] | None = None) -> list[Finding]:
    """`is_known` says whether a baseline has a result as breaking a check. What it does not have comes first."""
    sightings = []
    for result in results:
        new = [check for check in broken_checks(result) if is_known and not is_known(result, check)]
        causes = _causes(result)
        for check in causes if set(causes) & set(new) else [*causes, *new[:1]]:
            sightings.append((check in new, result, next(each for each in result.violations if each.check == check)))
    found: dict[tuple[str, str], Finding] = {}
    for is_new, result, violation in sorted(sightings, key=lambda sighting: not sighting[0]):
        standing: Standing = "new" if is_new else "known" if is_known else ""
        found.setdefault((result.target, _cause(violation)), Finding(violation, [], standing)).results.append(result)
    return sorted(found.values(), key=lambda each: (each.standing != "new", _rank(each.violation), -len(each.results)))


def _cause(violation: Violation) -> str:
    """A symptom or an assertion names no cause, so only violations that read alike are taken to share one."""
    if not (_is_symptom(violation.check) or violation.check == "assertion"):
        return violation.check
    return f"{violation.check}-{crc32(_shape(violation)[:60].encode(errors='replace')):08x}"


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
