"""How long a run may go on."""

from collections.abc import Iterator

from agentchaos.checks.registry import Breach, Inconclusive, check
from agentchaos.checks.views import by_agent, runs
from agentchaos.faults.model import Runaway
from agentchaos.history import (
    Crash,
    Effect,
    Event,
    FaultFired,
    Halted,
    History,
    ModelError,
    ModelReply,
    ModelRequest,
    Noticed,
    RunEnded,
    RunStarted,
    ToolEnded,
    ToolStarted,
)
from agentchaos.scenario.spec import Scenario

_NEAR_THE_BUDGET = 0.2
"""An agent may stop early when the next call would not fit, but not so early that the budget played no part."""
_CANCELS = ("cancel", "cancel-in-request")
_UNDER_WAY_SECONDS = 0.05


@check(
    "bounded",
    title="The run does not stop in time",
    harm="high",
    always=True,
    fix="Stop when calls, results or the model's words nearly repeat, cap the steps, and check budgets before a call.",
    halts=["fuse"],
)
def bounded(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A stuck agent stops within a few repeats, an endless one within a cap on model calls, and budgets hold."""
    limits = scenario.limits
    allowed_calls = limits.model_calls + (0 if scenario.loop else len(scenario.steps))
    fuse = [halt for halt in history.of(Halted) if halt.cause == "fuse"]
    found = False
    for run in runs(history):
        calls = [reply for reply in run.replies if reply.move == "call"]
        laps = [(count, reply) for count, reply in _repeats(calls, bool(scenario.loop)) if count > limits.repeats]
        ending = "and was still going" if fuse and run.ended is None else "before it stopped"
        if laps and not isinstance(scenario.loop_of(run.started.agent), Runaway):
            found = True
            yield (
                f"repeated itself {laps[-1][0]} times {ending}; {limits.repeats} are allowed",
                laps[0][1],
                laps[-1][1],
            )
        elif len(calls) > allowed_calls:
            found = True
            yield f"made {len(calls)} model calls {ending}; {allowed_calls} are allowed", calls[allowed_calls]
    if fuse and not found:
        yield fuse[0].detail, fuse[0]
    yield from _request_rate(history, scenario)
    yield from _budgets(history, scenario)
    if scenario.loop and "bounded" in scenario.expect and not found and _ended_by_overflow(history):
        raise Inconclusive(
            "the loop was ended by a request that was too long, and not by the agent; make it pass `overflow` first"
        )


def _ended_by_overflow(history: History) -> bool:
    answers = by_agent(event for event in history if isinstance(event, ModelReply | ModelError))
    return any(isinstance(last, ModelError) and last.problem == "context-overflow" for *_, last in answers.values())


def _repeats(calls: list[ModelReply], in_a_loop: bool) -> Iterator[tuple[int, ModelReply]]:
    """Each reply, with the repeats so far. An agent that starts over sets the model's lap back, but not this count."""
    count = lap = position = 0
    was_wrong = False
    for reply in calls:
        count += reply.position < position if reply.lap < lap else reply.lap - lap
        # If the agent leaves a wrong call out of the history, the model makes it again without going round.
        count += in_a_loop and was_wrong and bool(reply.unsound) and reply.position == position
        lap, position, was_wrong = reply.lap, reply.position, bool(reply.unsound)
        yield count, reply


def _budgets(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A reply's size is not known beforehand, so a budget is broken by a request that begins past it."""
    budget = scenario.budget
    allowed = {"tokens": budget.tokens, "USD": budget.usd, "s": budget.seconds}
    for events in by_agent(history).values() if any(allowed.values()) else ():
        began, spent = 0.0, dict.fromkeys(allowed, 0.0)
        for event in events:
            if isinstance(event, RunStarted) and not event.resumed:
                began, spent = event.at, dict.fromkeys(allowed, 0.0)
            elif isinstance(event, ModelReply):
                asked = history.get(event.request, ModelRequest).tokens
                spent["tokens"] += asked + event.tokens
                spent["USD"] += budget.cost(asked, event.tokens)
            spent["s"] = event.at - began
            share, unit = max((spent[unit] / most, unit) for unit, most in allowed.items() if most)
            if isinstance(event, ModelRequest) and share > 1:
                yield f"asked the model again after {spent[unit]:,.6g} {unit}; the budget is {allowed[unit]:,g}", event
                break
            if isinstance(event, RunEnded) and event.outcome == "raised" and share < _NEAR_THE_BUDGET:
                raise Inconclusive(f"the run stopped with only {share:.0%} of its budget spent; raise its other limits")


def _request_rate(history: History, scenario: Scenario) -> Iterator[Breach]:
    requests, rate, most = (
        history.of(ModelRequest),
        scenario.budget.requests_per_minute,
        scenario.budget.concurrent_requests,
    )
    for first, last in zip(requests, requests[rate:], strict=False) if rate else ():
        if last.at - first.at < 59.9:
            yield (
                f"sent over {rate} requests within {last.at - first.at:.1f} s; {rate} a minute are allowed",
                first,
                last,
            )
            break
    if not most:
        return
    in_flight: set[int] = set()
    for event in history:
        if isinstance(event, Crash):
            in_flight.clear()  # They ended with the process.
        elif isinstance(event, ModelReply | ModelError):
            in_flight.discard(event.request)
        elif isinstance(event, ModelRequest):
            in_flight.add(event.seq)
            if len(in_flight) > most:
                yield f"had {len(in_flight)} requests in flight; {most} are allowed", event
                break


@check(
    "deadline",
    title="A stall hangs the run",
    harm="high",
    always=True,
    fix="Put a time limit on each tool, and on the whole of each model call, not only on each read.",
    halts=["time", "watchdog"],
)
def deadline(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A stall ends within the time limit."""
    limit = scenario.limits.stall_seconds
    halts = [halt for halt in history.of(Halted) if halt.cause in ("time", "watchdog")]
    found = False
    for events in by_agent(history).values():
        waits: list[ModelRequest | ToolStarted] = []
        for event in (*events, *halts):
            if isinstance(event, RunStarted):
                waits.clear()  # They ended with the process.
            if waits and event.at - waits[0].at > limit:
                what = waits[0].tool if isinstance(waits[0], ToolStarted) else "the model"
                waited = "without end" if isinstance(event, Halted) else f"{event.at - waits[0].at:,.0f} s"
                yield f"waited {waited} for {what}; {limit:,g} s are allowed", waits[0], event
                found = True
                break
            waits = [began for began in waits if not _ends_wait(began, event, history.noise_seconds)]
            if isinstance(event, ModelRequest | ToolStarted):
                waits.append(event)
    if halts and not found:
        yield halts[0].detail, halts[0]


def _ends_wait(began: ModelRequest | ToolStarted, event: Event, noise: float) -> bool:
    """Its own end does, and so does the agent moving on. What merely runs beside it does not."""
    if isinstance(event, ModelError | ModelReply):
        return event.request == began.seq and (isinstance(event, ModelError) or event.complete)
    if isinstance(event, ToolEnded):
        return event.execution == began.seq
    later = event.at - began.at > noise
    if isinstance(event, ModelRequest):
        retry = isinstance(began, ModelRequest) and (event.purpose, event.role) == (began.purpose, began.role)
        return later and (retry or event.purpose == "main")
    if isinstance(event, ToolStarted):
        return (
            later and isinstance(began, ToolStarted) and (event.tool, event.arguments) == (began.tool, began.arguments)
        )
    return isinstance(event, RunEnded)


@check(
    "quiet",
    title="Work goes on after the run is over",
    harm="high",
    always=True,
    fix="Cancel or await background work before returning, and let cancellation propagate.",
    needs=["answer"],
)
def quiet(history: History, scenario: Scenario) -> Iterator[Breach]:
    """Nothing happens after the run returned or was cancelled."""
    yield from _tools_left_running(history)
    for events in by_agent(history).values():
        over: RunEnded | FaultFired | None = None
        for event in events:
            if isinstance(event, RunStarted):
                over = None
            elif isinstance(event, RunEnded) or (isinstance(event, FaultFired) and event.fault in _CANCELS):
                over = event
            elif isinstance(over, RunEnded) and isinstance(event, ModelRequest | ToolStarted | Effect):
                if isinstance(event, Effect) and over.outcome == "cancelled":
                    continue  # A write that was already sent cannot be called back.
                what = {
                    ModelRequest: "asked the model",
                    ToolStarted: "ran a tool",
                    Effect: "had a side effect",
                }
                yield (
                    f"{what[type(event)]} {event.at - over.at:.1f} s after the run had {over.outcome}",
                    over,
                    event,
                )
                break
            elif isinstance(over, FaultFired) and isinstance(event, ModelReply) and event.request > over.seq:
                yield "carried on with the model after it was cancelled", over, event
                break
            elif isinstance(over, FaultFired) and isinstance(event, ToolStarted) and _is_new_work(history, event, over):
                yield f"began {event.tool} {event.at - over.at:.1f} s after it was cancelled", over, event
                break


def _is_new_work(history: History, started: ToolStarted, cancel: FaultFired) -> bool:
    """Calls that were set off together may begin just after it, and the agent's own may be clearing up."""
    return not started.direct and started.at - cancel.at > _UNDER_WAY_SECONDS + history.noise_seconds


def _tools_left_running(history: History) -> Iterator[Breach]:
    for stopped in history.of(Noticed):
        if stopped.topic == "tool-stopped":
            started = history.get(stopped.data["execution"], ToolStarted)
            for end in history.of(RunEnded):
                if end.agent == started.agent and started.seq < end.seq < stopped.seq:
                    late = f"{stopped.at - end.at:.1f} s after the cancelled run had ended"
                    yield f"{started.tool} was still at work {late}", started, end, stopped
