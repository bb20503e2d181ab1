"""What a check is: one pure function from a history to the ways in which it breaks a rule, and all about that rule."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from inspect import cleandoc
from typing import TypeVar, get_args

from agentchaos.checks.observation import Observable
from agentchaos.history import History
from agentchaos.results import Harm, Violation
from agentchaos.scenario.spec import Scenario

Breach = str | tuple[object, ...]
"""What was observed against what is allowed, and then the events that show it."""


@dataclass(frozen=True)
class Suspicion:
    """A breach that was measured in real time, and that a busy machine or chance could explain."""

    breach: Breach
    by_chance: bool = False
    """True if only chance could, so that seeing it twice settles it."""


Rule = Callable[[History, Scenario], Iterable[Breach | Suspicion]]
_Rule = TypeVar("_Rule", bound=Rule)
Excuse = Callable[[History, Scenario, Violation], bool]


class Inconclusive(Exception):
    """Raise this in a check when the history shows neither that its rule holds nor that it is broken."""


@dataclass(frozen=True, kw_only=True)
class Check:
    name: str
    find: Rule
    rule: str
    title: str
    harm: Harm
    fix: str
    always: bool
    needs: frozenset[Observable]
    symptom: bool
    enforced: bool
    halts: Collection[str]
    explored: bool | None
    excused: Excuse | None
    wrongly_paid: str


CHECKS: dict[str, Check] = {}


def check(
    name: str,
    *,
    title: str = "",
    harm: Harm = "medium",
    fix: str = "",
    always: bool = False,
    needs: Collection[Observable] = (),
    symptom: bool = False,
    enforced: bool = False,
    halts: Collection[str] = (),
    explored: bool | None = None,
    excused: Excuse | None = None,
    wrongly_paid: str = "",
) -> Callable[[_Rule], _Rule]:
    """Register a check under the name that `expect` uses. Its docstring states the rule.

    Args:
        title: The headline of a finding.
        harm: How a finding ranks in a report.
        always: It is a safety rule, judged in every scenario whatever that expects.
        needs: What the host must have observed, or else the rule is not proven.
        symptom: Beside another broken rule, this one only tells what came of it.
        enforced: It must hold even if the model ignores what it is told, so no wording excuses a breach.
        halts: The causes of a `Halted` event that break this rule.
        explored: Whether it applies under faults that explore drew. By default, if the scenario expects it.
        excused: Whether a sound agent could have done the same under such faults.
        wrongly_paid: Ends the phrase "40 paid by send_refund", for the effects that a breach cites.
    """
    for what, values, kind in (("harm", {harm}, Harm), ("needs", set(needs), Observable)):
        if values - set(get_args(kind)):
            raise ValueError(f"the {what} of the check {name!r} should be among {', '.join(get_args(kind))}")

    def register(find: _Rule) -> _Rule:
        known = CHECKS.get(name)
        if known and known.find.__module__.startswith("agentchaos.checks"):
            raise ValueError(f"{name!r} is a built-in check; choose another name")
        CHECKS[name] = Check(
            name=name,
            find=find,
            rule=" ".join(cleandoc(find.__doc__ or name).partition("\n\n")[0].split()),
            title=title,
            harm=harm,
            fix=fix,
            always=always,
            needs=frozenset(needs),
            symptom=symptom,
            enforced=enforced,
            halts=halts,
            explored=explored,
            excused=excused,
            wrongly_paid=wrongly_paid,
        )
        return find

    return register
