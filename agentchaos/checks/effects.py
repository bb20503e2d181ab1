"""The ledger: what really happened, across retries and restarts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from agentchaos.checks.registry import Breach, Inconclusive, check
from agentchaos.checks.views import Intent, by_agent, fired_faults, intent_of
from agentchaos.faults import SaveFails
from agentchaos.history import (
    Approval,
    Crash,
    Effect,
    History,
    ModelReply,
    ModelRequest,
    ToolEnded,
    ToolStarted,
)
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
    writes = [call for step in scenario.model for call in step.calls if _is_write(scenario, str(call.call))]
    if writes and "once" in scenario.expect and not any(started.write for started in history.of(ToolStarted)):
        raise Inconclusive(f"{writes[0].call} was never reached; see in the timeline what stopped the run before it")


def _is_write(scenario: Scenario, tool: str) -> bool:
    return tool in scenario.tools and scenario.tools[tool].write and not scenario.tools[tool].dangerous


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
    for effects in by_agent(history.of(Effect)).values():
        began = [history.get(effect.execution, ToolStarted) for effect in effects]
        for position, (step, _) in enumerate(scenario.steps):
            earlier = [s for s in began if (intent := intent_of(history, s)) and intent[1] < position]
            if not (step.on_failure and earlier):
                continue
            since = {started.tool for started in began if started.seq > earlier[-1].seq}
            ways = [
                [str(call.call) for call in calls if _is_write(scenario, str(call.call))]
                for calls in (step.calls, step.on_failure)
            ]
            if not any(way and since >= set(way) for way in ways):
                rest = f"the later write, {' and '.join(ways[0])}," if ways[0] else "the rest of the job"
                half = f"{earlier[-1].tool} took effect, {rest} did not, and nothing undid the first"
                yield half, earlier[-1], history.events[-1]
                break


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
    for events in by_agent(event for event in history if not isinstance(event, Crash)).values():
        # A step is finished once its result has gone to the model.
        ended: set[Intent | None] = set()
        finished: set[Intent | None] = set()
        safe: set[Intent | None] = set()
        in_doubt = False
        for event in sorted((*events, *crashes), key=lambda event: event.seq):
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
