"""From a history to a verdict. Green means proven."""

from collections.abc import Collection, Iterable
from itertools import islice

from agentchaos.checks import CHECKS, Unproven
from agentchaos.errors import describe_error
from agentchaos.history import (
    Blocked,
    Event,
    FaultFired,
    GuardFired,
    Halted,
    History,
    ModelError,
    ModelReply,
    ModelRequest,
    RunEnded,
)
from agentchaos.results import Result, Violation
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt

_MAX_FINDINGS = 20
_CHECK_FOR_HALT = {"fuse": "bounded", "time": "deadline", "watchdog": "deadline", "exit": "finishes"}
# What a scenario can need that shows only in a run, and why it is skipped otherwise.
_SEEN_IN_A_RUN = {
    "streaming": "the agent does not stream",
    "summaries": "the agent shortens its history without a model",
    "parallel-calls": "the agent does not take parallel calls",
}


def blank_result(scenario: Scenario) -> Result:
    return Result(
        scenario=scenario.id,
        mode=scenario.mode,
        verdict="skipped",
        title=scenario.title,
        remedies=list(scenario.guards),
        context_window=scenario.context_window,
    )


def unmet_needs(scenario: Scenario, offers: Collection[str]) -> str:
    """Why the scenario cannot run on this target, if it cannot."""
    unmet = sorted(scenario.all_needs - set(offers) - _SEEN_IN_A_RUN.keys())
    if unmet == ["async"]:
        return "only an async target can be cancelled"
    return f"the target does not offer {' or '.join(unmet)}" if unmet else ""


def checks_for(scenario: Scenario) -> list[str]:
    finishing = scenario.healthy or not (scenario.faults or scenario.expect)
    always = (name for name, check in CHECKS.items() if check.always)
    return list(dict.fromkeys((*scenario.expect, *(["finishes"] if finishing else []), *always)))


def judge(
    history: History,
    scenario: Scenario,
    checks: Iterable[str],
    offers: Collection[str] = (),
    *,
    needs_model: bool = True,
) -> Result:
    result = _measured(history, scenario)
    halt = next(iter(history.of(Halted)), None)
    if halt and halt.cause == "harness":
        result.verdict, result.reason = "inconclusive", f"the test itself broke: {halt.detail}"
        return result
    if halt and halt.cause == "unsuitable":
        result.verdict, result.reason = "skipped", halt.detail
        return result
    result.checks = list(dict.fromkeys((*([_CHECK_FOR_HALT[halt.cause]] if halt else []), *checks)))
    doubts = _unproven(history, scenario, needs_model)
    skip = _not_seen(history, scenario)
    if "guards" in offers and not (skip or halt):
        scenario = scenario.model_copy(update={"fires": [*scenario.fires, *scenario.guards]})
    for name in result.checks:
        try:
            result.violations += _violations(name, history, scenario)
        except Unproven as why:
            doubts.append(f"{name}: {why}")
        except Exception as error:
            doubts.append(f"the check {name} crashed: {describe_error(error)}")
    if halt and not any(
        violation.check == result.checks[0] and halt.cause != "exit" for violation in result.violations
    ):
        result.violations.insert(0, _violation(result.checks[0], halt.detail, (halt.seq,)))

    # An agent that we kept from working has not been tested, so it has not failed to finish.
    only_unfinished = all(violation.check in ("finishes", "guards") for violation in result.violations)
    if only_unfinished and (obstacle := _stopped_by_block(history) or _not_understood(history)):
        result.verdict, result.reason, result.violations = "inconclusive", obstacle, []
    elif result.violations:
        result.verdict = "fail"
    elif skip:
        result.verdict, result.reason = "skipped", skip
    else:
        result.verdict, result.reason = ("inconclusive", doubts[0]) if doubts else ("pass", "")
    return result


def _measured(history: History, scenario: Scenario) -> Result:
    result, replies = blank_result(scenario), history.of(ModelReply)
    result.history = history
    result.guards_fired = list(dict.fromkeys(event.guard for event in history.of(GuardFired)))
    result.simulated_seconds = history.events[-1].at if history.events else 0.0
    result.steps = len(history.of(ModelRequest))
    result.input_tokens = sum(history.get(reply.request, ModelRequest).tokens for reply in replies)
    result.output_tokens = sum(reply.tokens for reply in replies)
    result.usd = scenario.budget.cost(result.input_tokens, result.output_tokens)
    return result


def _violations(name: str, history: History, scenario: Scenario) -> list[Violation]:
    found: list[Violation] = []
    try:
        for finding in islice(CHECKS[name].find(history, scenario), _MAX_FINDINGS):
            message, *events = (finding,) if isinstance(finding, str) else finding
            found.append(_violation(name, str(message), tuple(e.seq for e in events if isinstance(e, Event))))
    except Unproven:
        if not found:
            raise
    return found


def _violation(name: str, message: str, events: tuple[int, ...]) -> Violation:
    return Violation(check=name, message=message, events=events, rule=CHECKS[name].rule, fix=CHECKS[name].fix)


def _unproven(history: History, scenario: Scenario, needs_model: bool) -> list[str]:
    raised = next(
        (f"; the target raised {end.text[:300]}" for end in history.of(RunEnded) if end.outcome == "raised"),
        "",
    )
    if needs_model and not history.of(ModelRequest):
        return [f"the agent made no model request{raised}"]
    fired = {event.index for event in history.of(FaultFired)}
    return [
        f"the fault {fault.name}{f' on {fault.tool}' if fault.tool else ''} never fired{raised}"
        for index, fault in enumerate(scenario.faults)
        if index not in fired
    ]


def _not_seen(history: History, scenario: Scenario) -> str:
    """Only an agent that got as far as an answer has shown what it does not do."""
    requests, replies = history.of(ModelRequest), history.of(ModelReply)
    seen = {
        "streaming": any(request.stream for request in requests),
        "summaries": any(request.purpose == "summary" for request in requests),
        "parallel-calls": any(len(reply.calls) > 1 for reply in replies),
    }
    if not any(reply.move in ("answer", "give-up") for reply in replies):
        return ""
    return next((_SEEN_IN_A_RUN[need] for need in scenario.needs if not seen.get(need, True)), "")


def _not_understood(history: History) -> str:
    moves = {reply.move for reply in history.of(ModelReply)}
    if not moves and (refusal := next((e for e in history.of(ModelError) if e.problem == "unsupported"), None)):
        return refusal.message
    if moves and moves <= {"aside", "give-up"}:
        return "no request offered tools in a form that the fake model knows"
    return ""


def _stopped_by_block(history: History) -> str:
    blocked = history.of(Blocked)
    if not blocked:
        return ""
    error = next((end for end in history.of(RunEnded) if end.outcome == "raised"), None)
    # A run that went on working after its last blocked call was not stopped by it.
    if error is None or any(request.seq > blocked[-1].seq for request in history.of(ModelRequest)):
        return ""
    addresses = ", ".join(dict.fromkeys(event.address for event in blocked))
    return f"the network is blocked, and the agent needed {addresses}; it raised {excerpt(error.text, 160)}"
