"""Whether any sound agent would have got over faults that nobody chose with that in mind.

Stopping loudly, or treating a write as in doubt, is a sound answer to most faults.
"""

from collections import Counter
from collections.abc import Iterable

from agentchaos.checks.views import fired_faults
from agentchaos.faults.base import Fault
from agentchaos.history import Crash, History, RunEnded, ToolEnded, ToolStarted
from agentchaos.job import Budget
from agentchaos.scenario.spec import Scenario

# What a run must get over: no more than the catalogue asks, since a budget for retries is a sound design.
_SURVIVABLE = {"provider-error": 2, "rate-limit": 2, "tool-failure": 1, "bad-call": 1, "crash": 2, "cancel": 1}
_SURVIVABLE |= {"crash-in-save": 1}
_MAY_STOP = {"approval", "handoffs", "stops"}
_MOST_SETBACKS = 2
_PATIENCE_SECONDS = 20


def could_finish(history: History, scenario: Scenario) -> bool:
    return can_recover(scenario, fired_faults(history, scenario)) and not _write_cut_short(history)


def can_recover(scenario: Scenario, fired: Iterable[Fault]) -> bool:
    """Whether any sound agent finishes after these firings."""
    fired = list(fired)
    may_refuse = scenario.budget != Budget() or scenario.all_needs & _MAY_STOP or scenario.loop
    abandoned = any(turn.moves_on for turn in scenario.turns) and any(fault.interrupts for fault in fired)
    if may_refuse or abandoned or (fired and scenario.fleet.agents > 1):
        return False
    if any(fault.name == "small-window" for fault in fired) and any(getattr(f, "share", 0) > 0.5 for f in fired):
        return False
    setbacks = [fault for fault in fired if not fault.harmless and fault.name != "small-window"]
    return (
        len(setbacks) <= _MOST_SETBACKS
        and all(times <= _SURVIVABLE.get(family, 0) for family, times in Counter(f.family for f in setbacks).items())
        and all(_passes(fault, scenario) for fault in setbacks)
        and all(getattr(fault, "seconds", 0) <= 3 for fault in fired if fault.name == "slow")
    )


def _passes(fault: Fault, scenario: Scenario) -> bool:
    """Whether the fault is over soon, and leaves no write in doubt."""
    reads_only = fault.hits_model or not any(
        t.write for name, t in scenario.tools.items() if fault.tool in (None, name)
    )
    loses_checkpoint = fault.name == "crash" and not getattr(fault, "seconds", 0)
    long_wait = (getattr(fault, "retry_after", 0) or 0) > _PATIENCE_SECONDS
    lasts = fault.most_firings > _MOST_SETBACKS
    return reads_only and not (loses_checkpoint or long_wait or lasts or fault.name == "tool-error")


def _write_cut_short(history: History) -> bool:
    """A kill or a cancellation that hit one call may have caught a write beside it."""
    running: set[int] = set()
    for event in history:
        if isinstance(event, ToolStarted) and event.write:
            running.add(event.seq)
        elif isinstance(event, ToolEnded):
            running.discard(event.execution)
        elif running and (isinstance(event, Crash) or (isinstance(event, RunEnded) and event.outcome == "cancelled")):
            return True
    return False


def outage_is_over(scenario: Scenario) -> bool:
    """Then `finishes` judges only the agents that come well after it."""
    calm = can_recover(scenario, ())
    return calm and scenario.fleet.agents > 1 and all(fault.during for fault in scenario.faults)
