"""An agent may end its run at a certain tool, and return that tool's result as its answer.

So may one that has run out of steps. To tell them apart, the same call is played as the first step of a calm run.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from agentchaos.checks.observation import Unfinished
from agentchaos.checks.views import ANSWERED_BY_A_TOOL, runs
from agentchaos.history import FaultFired, History, ModelReply, Noticed, RunEnded, ToolEnded, ToolStarted
from agentchaos.scenario.plan import PLAIN_ANSWER
from agentchaos.scenario.spec import Scenario
from agentchaos.scenario.variations import without_faults
from agentchaos.world.memory import parse_arguments
from agentchaos.world.model.outcome import Account
from agentchaos.world.model.places import place_of


class ReturnedResult(NamedTuple):
    asked: ModelReply
    started: ToolStarted
    end: RunEnded


def returned_results(history: History) -> Iterator[ReturnedResult]:
    """The runs that returned a result of the model's last calls, all of which had worked."""
    for run in runs(history):
        if run.answer or not (run.replies and run.ended and run.ended.outcome == "returned" and run.ended.text.strip()):
            continue
        asked = run.replies[-1]
        executions = ((history.get(end.execution, ToolStarted), end) for end in history.of(ToolEnded))
        latest = {started.call: (started, end) for started, end in executions if started.reply == asked.seq}
        if len(latest) == len(asked.calls) and all(end.outcome == "ok" for _, end in latest.values()):
            shown = [started for started, end in latest.values() if Account(run.ended.text, end).conveys()]
            yield from (ReturnedResult(asked, started, run.ended) for started in shown[:1])


def as_first_step(scenario: Scenario, found: ReturnedResult) -> Scenario:
    calls = [{"call": call.name, "args": parse_arguments(call.arguments) or {}} for call in found.asked.calls]
    step = {"parallel": calls} if len(calls) > 1 else calls[0]
    return without_faults(scenario).changed(model=[step, {"say": PLAIN_ANSWER}], turns=[])


def noting(history: History, answers: list[ReturnedResult]) -> History:
    events = list(history.events)
    for each in answers:
        data = {"tool": each.started.tool, "end": each.end.seq}
        events.append(Noticed(seq=len(events), at=events[-1].at, topic=ANSWERED_BY_A_TOOL, data=data))
    return replace(history, events=events)


def cut_short(history: History, scenario: Scenario, answers: list[ReturnedResult]) -> Unfinished | None:
    """A scenario that has more to come after such a call does not suit the agent."""
    fired = {event.index for event in history.of(FaultFired)}
    to_come = any(index not in fired and not fault.optional for index, fault in enumerate(scenario.faults))
    for asked, started, _ in answers:
        if to_come or place_of(scenario, asked.agent, asked.position + 1).step.calls:
            why = f"the agent answers with the result of {started.tool}, and this scenario goes on past that call"
            return Unfinished("skipped", why)
    return None
