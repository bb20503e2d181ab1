"""Which broken rules are the agent's fault, under faults that nobody chose with those rules in mind.

Safety rules always hold. The others assume that the agent could go on, and count only if it could:
stopping loudly, or treating a write as in doubt, is a sound answer to most faults.
"""

from collections import Counter
from collections.abc import Iterable

from agentchaos.checks.hits import hits
from agentchaos.checks.views import runs
from agentchaos.explore.kinds import HARMLESS, INTERRUPTIONS, Data, family_of
from agentchaos.faults.base import Fault
from agentchaos.history import Crash, FaultFired, History, RunEnded, ToolEnded, ToolStarted
from agentchaos.job import Budget
from agentchaos.results import Result, Violation
from agentchaos.scenario.spec import Scenario

_CHECKS = ("bounded", "deadline", "surfaces-failure", "resumes", "delivers", "polite-retries", "fits", "finishes")
_FOR_CHOSEN_FAULTS = ("overlaps", "sheds-load")
_REFUSALS = ("server-error", "overloaded", "rate-limit", "dead", "quota")
# What a run must get over: no more than the catalogue asks, since a budget for retries is a sound design.
_SURVIVABLE = {"provider-error": 2, "rate-limit": 2, "tool-failure": 1, "bad-call": 1, "crash": 2, "cancel": 1}
_MOST_SETBACKS = 2
_PATIENCE_SECONDS = 20


def checks_to_apply(data: Data) -> list[str]:
    own = [name for name in data.get("expect", ()) if name not in _FOR_CHOSEN_FAULTS]
    implied = {"keeps-rules": data.get("remember"), "isolated": data.get("fleet", {}).get("agents", 1) > 1}
    return list(dict.fromkeys((*_CHECKS, *own, *(name for name, applies in implied.items() if applies))))


def finished(history: History) -> bool:
    answers = [run.answer for run in runs(history)]
    return bool(answers) and all(answer and answer.move == "answer" for answer in answers)


def blamed(scenario: Scenario, result: Result) -> dict[str, Violation]:
    """The first violation of each rule that counts against the agent."""
    history = result.history
    fired = [scenario.faults[event.index] for event in history.of(FaultFired)]
    interrupted = any(fault.name in INTERRUPTIONS for fault in fired)
    could_finish = can_recover(scenario, fired) and not _write_cut_short(history)

    def counts(violation: Violation) -> bool:
        match violation.check:
            case "finishes":
                return could_finish or finished(history) or _outage_is_over(scenario)
            case "fits":
                return could_finish
            case "delivers":
                # A kill can lose a sibling's result, a repeat may be refused, and a loud stop owes the model nothing.
                lost = scenario.loop or (interrupted and any(step.parallel for step in scenario.model))
                return not lost and not isinstance(history.events[violation.events[-1]], RunEnded)
            case "polite-retries":
                # A restart forgets its tries, and a timeout or a garbled reply calls for no backoff.
                refused = all(fault.name in (*_REFUSALS, "slow", "bulk") for fault in fired)
                return refused or _ignores_retry_after(history, violation)
        return True

    found = {violation.check: violation for violation in reversed(result.violations) if counts(violation)}
    # These would only say the same again.
    if "surfaces-failure" in found:
        found.pop("delivers", None)
    if len(found) > 1:
        found.pop("finishes", None)
    return dict(reversed(found.items()))


def can_recover(scenario: Scenario, fired: Iterable[Fault]) -> bool:
    """Whether any sound agent finishes after these firings."""
    fired = list(fired)
    may_refuse = scenario.budget != Budget() or scenario.all_needs & {"approval", "handoffs"} or scenario.loop
    if may_refuse or (fired and scenario.fleet.agents > 1):
        return False
    if any(fault.name == "small-window" for fault in fired) and any(getattr(f, "share", 0) > 0.5 for f in fired):
        return False
    setbacks = [fault for fault in fired if fault.name not in (*HARMLESS, "small-window")]
    return (
        len(setbacks) <= _MOST_SETBACKS
        and all(times <= _SURVIVABLE.get(family, 0) for family, times in Counter(map(family_of, setbacks)).items())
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


def _outage_is_over(scenario: Scenario) -> bool:
    """Then `finishes` judges only the agents that come well after it."""
    calm = can_recover(scenario, ())
    return calm and scenario.fleet.agents > 1 and all(fault.during for fault in scenario.faults)


def _ignores_retry_after(history: History, violation: Violation) -> bool:
    return any(
        hit.previous.retry_after and violation.events == (hit.previous.event.seq, hit.event.seq)
        for hit in hits(history)
        if hit.previous and not any(hit.previous.event.seq < crash.seq < hit.event.seq for crash in history.of(Crash))
    )
