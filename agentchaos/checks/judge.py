"""From a history to a verdict. `judge` decides, and nothing changes its verdict afterwards."""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from agentchaos.checks import CHECKS
from agentchaos.checks.observation import Observation, Unfinished
from agentchaos.checks.pressure import shortened
from agentchaos.checks.presumption import if_it_writes, presumed_writes, without_writing
from agentchaos.checks.proof import untested
from agentchaos.checks.real_time import outrun_doubt
from agentchaos.checks.registry import Breach, Inconclusive, Suspicion
from agentchaos.checks.replaced_bodies import bypassed_guard, with_caveat
from agentchaos.checks.routeless import no_route, still_counts
from agentchaos.checks.unknowns import shared_violations, unsettled
from agentchaos.checks.views import finished, fired_faults
from agentchaos.containment import how_to_allow
from agentchaos.errors import describe_error
from agentchaos.faults.storage import StorageFault
from agentchaos.history import (
    Blocked,
    Event,
    GuardFired,
    Halted,
    History,
    ModelError,
    ModelReply,
    ModelRequest,
    RunEnded,
    RunStarted,
    ToolStarted,
)
from agentchaos.profile.roles import sub_agents
from agentchaos.results import Result, Verdict, Violation, __version__
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt

_MAX_FINDINGS = 20
_EVERYTHING = Observation()
# What a scenario can need that shows only in a run, and why it is skipped otherwise.
_SEEN_IN_A_RUN = {
    "streaming": "the agent does not stream; if it can, test it with streaming switched on",
    "summaries": "the agent shortens its history without a model; this applies once it has a model write summaries",
    "parallel-calls": "the agent does not take parallel calls; this applies once its requests allow them",
    "saves": "the agent wrote no file of its own between steps; this applies once it keeps its checkpoints in files",
    "stops": "the agent did not stop the run by itself; give it a limit on its steps",
    "sub-agent": "no sub-agent took a step of the plan; this applies once rehearsal finds one",
}
_PROMISES = {
    "guards": "report its guards with `agentchaos.guard_fired`",
    "turns": "continue a session's conversation",
    "expiry": "forget a session after `session_seconds`",
    "budget": "keep to the job's `budget`",
    "approval": "ask `job.approve` before a dangerous tool (an entry takes the `approval` setting instead)",
    "handoffs": "act as the job's `team`",
}


def unplayed(scenario: Scenario, reason: str = "", verdict: Verdict = "skipped") -> Result:
    return Result(
        scenario=scenario.id,
        mode=scenario.mode,
        verdict=verdict,
        reason=reason,
        title=scenario.title,
        release=__version__,
        remedies=list(scenario.guards),
        context_window=scenario.context_window,
        tools=scenario.tools_under_test,
    )


def unmet_needs(scenario: Scenario, offers: Collection[str]) -> str:
    """Why the scenario cannot run on this target, if it cannot."""
    unmet = sorted(scenario.all_needs - set(offers) - _SEEN_IN_A_RUN.keys())
    if unmet == ["async"]:
        return "only an async target can be cancelled; name an `async def` as the target or entry"
    if "python" in unmet:
        return "only the files of a Python target can be made to fail; name a function, not a command"
    if "service" in unmet:
        return "only a tool's own code sees its service's headers; list a tool in `reads` with the `service` beneath it"
    promises = " and ".join(_PROMISES[need] for need in unmet if need in _PROMISES)
    offered = json.dumps(sorted({*offers, *unmet} & _PROMISES.keys()))
    remedy = f"if it can {promises}, set `offers = {offered}`" + (", and make it async" if "async" in unmet else "")
    return f"the target does not offer {' or '.join(unmet)}; {remedy}" if unmet else ""


def checks_for(scenario: Scenario) -> list[str]:
    finishing = scenario.healthy or not (scenario.faults or scenario.expect)
    always = (name for name, check in CHECKS.items() if check.always)
    return list(dict.fromkeys((*scenario.expect, *(["finishes"] if finishing else []), *always)))


def explored_checks(scenario: Scenario) -> list[str]:
    """What to expect of this scenario under faults that explore draws."""
    implied = [name for name, check in CHECKS.items() if check.explored]
    return list(dict.fromkeys((*implied, *(name for name in scenario.expect if CHECKS[name].explored is not False))))


@dataclass
class _Evidence:
    checks: list[str] = field(default_factory=list)
    violations: list[Violation] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def judge(
    history: History, scenario: Scenario, checks: Iterable[str] | None = None, observation: Observation = _EVERYTHING
) -> Result:
    """By default the checks are those that the scenario asks for."""
    halt, skip = next(iter(history.of(Halted)), None), _not_seen(history, scenario)
    if halt and halt.cause == "harness":
        return _result(history, scenario, "inconclusive", f"the test itself broke: {halt.detail}")
    if halt and halt.cause == "unsuitable":
        return _result(history, scenario, "skipped", halt.detail)
    if halt and halt.cause == "real-time":
        observation = replace(observation, unfinished=Unfinished("inconclusive", halt.detail))
    reports_guards = "guards" in observation.offers and not (skip or halt)
    demands = scenario if reports_guards or not scenario.guards else scenario.model_copy(update={"guards": []})
    found = _weigh(history, demands, checks_for(scenario) if checks is None else checks, observation, halt)

    # An agent that we kept from working has not been tested, so it has not failed to finish.
    only_symptoms = all(CHECKS[violation.check].symptom for violation in found.violations)
    obstacle = (_stopped_by_block(history) or _not_understood(history, scenario)) if only_symptoms else ""
    if not obstacle and not any(isinstance(event, ModelRequest | ToolStarted) for event in history):
        obstacle = _stopped_by_block(history)
    violations = [] if obstacle else found.violations
    if lost := no_route(history, scenario):
        obstacle, violations = lost, [each for each in violations if still_counts(each.check, history)]
    if observation.unplanned:
        violations = [violation for violation in violations if not _excused(history, scenario, violation)]
    if violations and (presumed := presumed_writes(history, scenario)):
        as_reads = _weigh(*without_writing(history, demands, presumed), found.checks, observation, halt)
        certain = [each for each in violations if any(each.check == other.check for other in as_reads.violations)]
        obstacle, violations = "" if certain else if_it_writes(presumed, violations[0]), certain

    if bypassed := bypassed_guard(history, scenario):
        since, why = bypassed
        obstacle, violations = obstacle or why, [each for each in violations if max(each.events, default=since) < since]
    if violations and observation.body_doubts:
        obstacle, violations = next(iter(observation.body_doubts)), []

    verdict: Verdict
    if violations:
        verdict, reason = "fail", ""
    elif observation.unfinished:
        verdict, reason = observation.unfinished
    elif obstacle:
        verdict, reason = "inconclusive", obstacle
    elif skip:
        verdict, reason = "skipped", skip
    elif found.doubts:
        verdict, reason = "inconclusive", found.doubts[0]
    elif observation.assertion:
        verdict, reason, violations = "fail", "", [Violation(check="assertion", message=observation.assertion)]
    else:
        verdict, reason = "pass", ""
    result = _result(history, scenario, verdict, reason, found.checks, violations)
    if doubt := unsettled(result, observation.other_ways):
        return _result(history, scenario, "inconclusive", doubt, found.checks)
    result.violations = with_caveat(history, scenario, shared_violations(violations, observation.other_ways))
    return result


def suspicions(history: History, scenario: Scenario) -> dict[str, bool]:
    """The checks that a run in real time may have broken, each with whether seeing that again would settle it."""
    found: dict[str, bool] = {}
    for name in scenario.expect:
        if "waits" in CHECKS[name].needs:
            for each in _breaches(name, history, scenario, doubts=[]):
                if isinstance(each, Suspicion):
                    found[name] = found.get(name, False) or each.by_chance
    return found


def _weigh(
    history: History, scenario: Scenario, names: Iterable[str], observation: Observation, halt: Halted | None
) -> _Evidence:
    found = _Evidence(doubts=list(untested(history, scenario, observation)))
    halted = [name for name, check in CHECKS.items() if halt and halt.cause in check.halts]
    for name in dict.fromkeys((*halted, *names)):
        check = CHECKS[name]
        if observation.unfinished and "end" in check.needs and name not in halted:
            continue  # What it misses might yet have come.
        violations = list(_violations(name, history, scenario, observation, found.doubts))
        if halt and name in halted and (check.symptom or not violations):
            violations.insert(0, _violation(name, (halt.detail, halt)))
        for violation in violations:
            if doubt := outrun_doubt(history, violation):
                found.doubts.insert(0, doubt)
            else:
                found.violations.append(violation)
        unseen = [why for need, why in observation.unseen.items() if need in check.needs]
        if violations or not unseen:
            found.checks.append(name)
        elif name in scenario.expect or not check.always:
            found.doubts.append(f"{name} {unseen[0]}")
    return found


def _violations(
    name: str, history: History, scenario: Scenario, observation: Observation, doubts: list[str]
) -> Iterator[Violation]:
    for each in _breaches(name, history, scenario, doubts):
        if not isinstance(each, Suspicion):
            yield _violation(name, each)
        elif each.by_chance and name in observation.suspected:
            yield _violation(name, each.breach)
        else:
            seen = _violation(name, each.breach).message
            doubts.append(f"{name}: the waits are within this machine's timing noise; seen: {seen}; try `--jobs 1`")


def _breaches(name: str, history: History, scenario: Scenario, doubts: list[str]) -> Iterator[Breach | Suspicion]:
    try:
        for each in islice(CHECKS[name].find(history, scenario), _MAX_FINDINGS):
            if not isinstance(each, str | tuple | list | Suspicion) or each in ((), []):
                raise TypeError(f"it gave {each!r:.60}, not a message")
            yield each
    except Inconclusive as why:
        doubts.append(f"{name}: {why}")
    except Exception as error:
        doubts.append(f"the check {name} crashed: {describe_error(error)}")


def _violation(name: str, breach: Breach) -> Violation:
    message, *cited = (breach,) if isinstance(breach, str) else breach
    check, events = CHECKS[name], tuple(event.seq for event in cited if isinstance(event, Event))
    return Violation(
        check=name,
        message=str(message),
        events=events,
        rule=check.rule,
        fix=check.fix,
        title=check.title,
        harm=check.harm,
    )


def _excused(history: History, scenario: Scenario, violation: Violation) -> bool:
    excused = CHECKS[violation.check].excused
    return bool(excused and excused(history, scenario, violation))


def _result(
    history: History,
    scenario: Scenario,
    verdict: Verdict,
    reason: str,
    checks: Iterable[str] = (),
    violations: Iterable[Violation] = (),
) -> Result:
    result, replies = unplayed(scenario, reason, verdict), history.of(ModelReply)
    result.history, result.checks, result.violations = history, list(checks), list(violations)
    result.guards_fired = list(dict.fromkeys(event.guard for event in history.of(GuardFired)))
    result.simulated_seconds = history.events[-1].at if history.events else 0.0
    result.steps = len(history.of(ModelRequest))
    result.input_tokens = sum(history.get(reply.request, ModelRequest).tokens for reply in replies)
    result.output_tokens = sum(reply.tokens for reply in replies)
    result.usd = scenario.budget.cost(result.input_tokens, result.output_tokens)
    return result


def _not_seen(history: History, scenario: Scenario) -> str:
    """Only an agent that got as far as an answer has shown what it does not do."""
    requests, replies = history.of(ModelRequest), history.of(ModelReply)
    seen = {
        "streaming": any(request.stream for request in requests),
        "summaries": any(request.purpose == "summary" for request in requests) or not shortened(history, scenario),
        "parallel-calls": any(len(reply.calls) > 1 for reply in replies),
        "saves": any(isinstance(fault, StorageFault) for fault in fired_faults(history, scenario)),
        "stops": not finished(history),
        "sub-agent": not sub_agents(history.profile.roles).isdisjoint(request.role for request in requests),
    }
    if not any(reply.move in ("answer", "give-up") for reply in replies):
        return ""
    return next((_SEEN_IN_A_RUN[need] for need in scenario.needs if not seen.get(need, True)), "")


def _not_understood(history: History, scenario: Scenario) -> str:
    moves = {reply.move for reply in history.of(ModelReply)}
    # A client that went on to ask in another way has recovered from the refusal.
    last_requests = {request.agent: request.seq for request in history.of(ModelRequest)}.values()
    for error in () if finished(history) else history.of(ModelError):
        if error.problem == "unsupported" and error.request in last_requests:
            return error.message
    # A step that a fault kept from being answered was understood well enough.
    unanswered = any(history.get(error.request, ModelRequest).purpose == "main" for error in history.of(ModelError))
    if moves and moves <= {"aside", "give-up"} and not (unanswered or scenario.roles):  # A script may end the run.
        return (
            "no request offered tools in a form that the fake model knows; script the replies with the `roles` setting"
        )
    return ""


def _stopped_by_block(history: History) -> str:
    blocked, requests = history.of(Blocked), history.of(ModelRequest)
    # A run that went on working after its last blocked call was not stopped by it.
    if not blocked or (requests and requests[-1].seq > blocked[-1].seq):
        return ""
    error = next((end for end in history.of(RunEnded) if end.outcome == "raised"), None)
    did_nothing = not any(isinstance(event, ModelRequest | ToolStarted) for event in history)
    if error is None and not (did_nothing and history.of(RunStarted)):
        return ""
    outcome = f"raised {excerpt(error.text, 160)}" if error else "never asked the model"
    refused = how_to_allow(event.address for event in blocked)
    return f"the network is blocked, and the agent {outcome} after it was refused {refused}"
