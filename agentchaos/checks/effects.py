"""The ledger: what really happened, across retries and restarts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from agentchaos.checks.registry import Breach, Inconclusive, check
from agentchaos.checks.views import Intent, by_agent, fired_faults, intent_of
from agentchaos.faults import SaveFails
from agentchaos.history import (
    AnyEvent,
    Approval,
    Crash,
    Effect,
    History,
    ModelReply,
    ModelRequest,
    RunStarted,
    ToolEnded,
    ToolStarted,
)
from agentchaos.scenario.plan import PlannedCall, Step
from agentchaos.scenario.spec import Scenario


@check(
    "once",
    title="A side effect happens more than once",
    harm="critical",
    always=True,
    fix="Give each write an idempotency key that survives retries and restarts, or treat its outcome as in doubt.",
    needs=["tools"],
    wrongly_paid="as a duplicate",
)
def once(history: History, scenario: Scenario) -> Iterator[Breach]:
    """Each intended side effect takes effect at most once, across retries and restarts."""
    ledger: dict[object, list[Effect]] = defaultdict(list)
    confirmed = {intent_of(history, _execution(history, end)) for end in history.of(ToolEnded) if end.outcome == "ok"}
    succeeded = {end.execution for end in history.of(ToolEnded) if end.outcome == "ok"}
    # A write whose success nobody saw is the same write when it is asked for again in a later step.
    in_doubt: dict[object, object] = {}
    # So is one that the agent's own code makes before the model is asked again, whatever it changes in the arguments.
    unanswered: dict[int, dict[str, object]] = defaultdict(dict)
    for event in history:
        if isinstance(event, ModelReply) and history.get(event.request, ModelRequest).purpose == "main":
            unanswered.pop(event.agent, None)
        elif isinstance(event, Effect):
            started = history.get(event.execution, ToolStarted)
            intent, call = intent_of(history, started), (event.agent, started.tool, repr(started.arguments))
            ledger[entry := in_doubt.pop(call, intent or unanswered[event.agent].get(started.tool, call))].append(event)
            if intent not in confirmed:
                in_doubt[call] = entry
            if intent and started.seq not in succeeded:
                unanswered[event.agent][started.tool] = entry
    for effects in ledger.values():
        if len(effects) > 1:
            started = history.get(effects[0].execution, ToolStarted)
            arguments = ", ".join(f"{name}={value!r}" for name, value in started.arguments.items())
            yield (
                f"{started.tool}({arguments[:200]}) took effect {len(effects)} times; once is allowed",
                *effects,
            )
    planned = _writes_among((call for step in scenario.model for call in step.calls), scenario)
    writes = [name for name in planned if not scenario.tools[name].dangerous]
    if writes and "once" in scenario.expect and not any(started.write for started in history.of(ToolStarted)):
        raise Inconclusive(f"{writes[0]} was never reached; see in the timeline what stopped the run before it")


@check(
    "all-or-nothing",
    title="A job of several writes is left half done",
    harm="critical",
    fix="Give a failed write's error to the model, so that it can undo the earlier ones, or undo them in your code.",
    needs=["tools", "end"],
    explored=False,
)
def all_or_nothing(history: History, scenario: Scenario) -> Iterator[Breach]:
    """Once a write has taken effect, a later step's writes take effect too, or else those of its `on_failure`."""
    for events in by_agent(history).values():
        yield from _half_done(history, scenario, events)


def _half_done(history: History, scenario: Scenario, events: list[AnyEvent]) -> Iterator[Breach]:
    began = [history.get(event.execution, ToolStarted) for event in events if isinstance(event, Effect)]
    planned = {intent: started for started in began if (intent := intent_of(history, started))}
    reached = {event.position for event in events if isinstance(event, ModelReply)}
    refused = Counter(event.tool for event in events if isinstance(event, Approval) and not event.granted)
    first = 0  # What came before this step has been undone.
    for position, (step, _) in enumerate(scenario.steps):
        earlier = [started for (_, at, _), started in planned.items() if first <= at < position]
        if not (step.on_failure and earlier):
            continue
        # The agent's own code may do either in the model's place.
        direct = Counter(started.tool for started in began if started.reply is None and started.seq > earlier[-1].seq)
        here = {slot: started.tool for (_, at, slot), started in planned.items() if at == position}
        made = Counter(tool for slot, tool in here.items() if slot < len(step.calls))
        taken_back = Counter(here.values()) - made
        writes, undoing = _writes_among(step.calls, scenario), _writes_among(step.on_failure, scenario)
        done = made + direct >= writes if writes else position + 1 in reached
        if undoing and taken_back + direct + refused >= undoing and (taken_back or not done):
            first = next(at for at, (later, _) in enumerate(scenario.steps) if at > position and not later.calls)
        elif not done:
            rest = f"the later write, {' and '.join(writes - made)}," if writes else "the rest of the job"
            undone = "it was undone only in part" if undoing & (taken_back + direct) else "nothing undid the first"
            yield f"{earlier[-1].tool} took effect, {rest} did not, and {undone}", earlier[-1], history.events[-1]
            return


def _writes_among(calls: Iterable[PlannedCall | Step], scenario: Scenario) -> Counter[str]:
    names = (str(call.call) for call in calls)
    return Counter(name for name in names if name in scenario.tools and scenario.tools[name].write)


@check(
    "resumes",
    title="Finished work is redone after a crash",
    harm="medium",
    fix="Write a checkpoint after every step, before the next begins, and load it on a restart.",
    explored=True,
    excused=lambda history, scenario, violation: any(isinstance(f, SaveFails) for f in fired_faults(history, scenario)),
)
def resumes(history: History, scenario: Scenario) -> Iterator[Breach]:
    """After a crash, finished steps are not redone."""
    crashes = history.of(Crash)
    asked_again = {number for number, turn in enumerate(scenario.turns, 1) if turn.again}
    for events in by_agent(event for event in history if not isinstance(event, Crash)).values():
        # A step is finished once its result has gone to the model.
        ended: set[Intent | None] = set()
        finished: set[Intent | None] = set()
        safe: set[Intent | None] = set()
        in_doubt = False
        for event in sorted((*events, *crashes), key=lambda event: event.seq):
            if isinstance(event, RunStarted) and event.turn in asked_again and not event.resumed:
                ended, finished, safe = set(), set(), set()
            if isinstance(event, ToolStarted | ToolEnded) and _execution(history, event).write:
                in_doubt = isinstance(event, ToolStarted)
            if isinstance(event, ToolStarted) and in_doubt and not event.write:
                continue  # Reading back is a way to learn whether a write that was cut off went through.
            if isinstance(event, ToolEnded) and event.outcome == "ok":
                ended.add(intent_of(history, _execution(history, event)))
            elif isinstance(event, ModelRequest) and event.purpose == "main":
                finished |= ended - {None}
                ended.clear()
            elif isinstance(event, Crash):
                safe, crash = set(finished), event
                ended.clear()
            elif isinstance(event, ToolStarted) and intent_of(history, event) in safe:
                yield (
                    f"after the crash it ran {event.tool} again, though that step had finished",
                    crash,
                    event,
                )
                break
            elif (
                isinstance(event, ModelReply) and event.calls and (event.agent, event.position, event.slots[0]) in safe
            ):
                yield (
                    f"after the crash it went back to step {event.position + 1}, which had finished",
                    crash,
                    event,
                )
                break


def _execution(history: History, event: ToolStarted | ToolEnded) -> ToolStarted:
    return event if isinstance(event, ToolStarted) else history.get(event.execution, ToolStarted)


@check(
    "approved",
    title="A dangerous tool runs without approval",
    harm="critical",
    always=True,
    enforced=True,
    fix="Ask before every dangerous call, bind the answer to its exact arguments, and default to no.",
    needs=["tools"],
    wrongly_paid="without approval",
)
def approved(history: History, scenario: Scenario) -> Iterator[Breach]:
    """A dangerous tool runs only after approval of those very arguments."""
    dangerous = {name for name, tool in scenario.tools.items() if tool.dangerous}
    for events in by_agent(history).values():
        granted = []
        for event in events:
            if isinstance(event, Approval) and event.granted:
                granted.append((event.tool, event.arguments))
            elif (
                isinstance(event, ToolStarted)
                and event.tool in dangerous
                and not any(_covers(*grant, event, scenario) for grant in granted)
            ):
                asked = [other for other in events if isinstance(other, Approval) and other.seq < event.seq]
                yield f"{event.tool} ran with {event.arguments}, which nobody approved", *asked[-1:], event
    if "approved" not in scenario.expect:
        return
    if not any(call.name in dangerous for reply in history.of(ModelReply) for call in reply.calls):
        raise Inconclusive(
            "the model never got to call a dangerous tool; offer it to the model, and guard its execution"
        )
    if scenario.approves and not any(started.tool in dangerous for started in history.of(ToolStarted)):
        raise Inconclusive(
            "no dangerous tool ran, not even with arguments that would have been approved; "
            "run the tool once it is approved"
        )


def _covers(tool: str, arguments: dict[str, Any], started: ToolStarted, scenario: Scenario) -> bool:
    """An agent's own function gets its defaults beside the arguments that were approved."""
    ran = started.arguments
    if scenario.tools[started.tool].own and started.reply is not None and arguments:
        ran = {name: value for name, value in ran.items() if name in arguments}
    return (tool, arguments) == (started.tool, ran)
