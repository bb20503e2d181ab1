"""What a check is: one pure function from a history to the ways in which it breaks a rule."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import cleandoc

from agentchaos.history import History
from agentchaos.scenario.spec import Scenario

Breach = str | tuple[object, ...]
"""What was observed against what is allowed, and then the events that show it."""
Rule = Callable[[History, Scenario], Iterable[Breach]]


class Unproven(Exception):
    """Raised by a check when the history shows neither that its rule holds nor that it is broken."""


@dataclass(frozen=True)
class Check:
    name: str
    rule: str
    fix: str
    always: bool
    find: Rule


CHECKS: dict[str, Check] = {}


def check(name: str, *, fix: str = "", always: bool = False) -> Callable[[Rule], Rule]:
    """Register a check under the name that `expect` uses. Its docstring states the rule.

    An `always` check applies to every scenario file, whatever it expects.
    """

    def register(find: Rule) -> Rule:
        known = CHECKS.get(name)
        if known and known.find.__module__.startswith("agentchaos.checks"):
            raise ValueError(f"{name!r} is a built-in check; choose another name")
        rule = " ".join(cleandoc(find.__doc__ or name).partition("\n\n")[0].split())
        CHECKS[name] = Check(name, rule, fix, always, find)
        return find

    return register
