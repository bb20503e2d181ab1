"""A double that replaces a tool's whole body takes its retries, timeouts and checks with it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from agentchaos.checks import CHECKS
from agentchaos.faults import Hang
from agentchaos.history import FaultFired, History, ToolEnded, ToolStarted
from agentchaos.profile.tools import FoundTool, Mishap
from agentchaos.results import Violation
from agentchaos.scenario.spec import Scenario

_DOES = {"error": "may catch or retry a failure", "wait": "sets a timeout"}
_CURED: dict[Mishap, tuple[str, ...]] = {
    "wait": ("deadline",),
    "result": ("surfaces-failure", "valid-history"),
    "error": (),
}
"""The rules that a body could have kept by dealing with each mishap, beside those that only ask for an answer."""
_DECLARE = "List it under `reads` or `writes` with {}, so that its body runs"
_BENEATH = "the `service` or `calls` beneath it"
TRIAL = "body-trial"
"""The topic of a note that holds a `BodyFinding`."""


class BodyFinding(NamedTuple):
    """What a tool's real body made of a fault."""

    protection: str
    """The rest of a sentence that begins with the tool's name. Empty if it passed the fault on."""
    service: str = ""
    changes_it: bool = False
    """It returned something other than the bad result."""


class Question(NamedTuple):
    """A fault on which a failure rests, and which the body that was replaced might have dealt with."""

    fault: int
    tool: FoundTool
    mishap: Mishap


def questions(history: History, scenario: Scenario, violations: Sequence[Violation]) -> Iterator[Question]:
    outcomes = {ended.execution: ended.outcome for ended in history.of(ToolEnded)}
    seen = set()
    for fired in history.of(FaultFired) if violations else ():
        tool, fault = _replaced_tool(history, fired), scenario.faults[fired.index]
        if tool is None or not tool.bodies or fired.index in seen:
            continue
        seen.add(fired.index)
        outcome = outcomes.get(fired.on or 0)
        mishap: Mishap = "wait" if isinstance(fault, Hang) else "result" if outcome == "bogus" else "error"
        # No number of retries outlasts an outage that never ends.
        if mishap == "error" and (outcome != "raised" or fault.most_firings == float("inf")):
            continue
        curable = (each.check in _CURED[mishap] or CHECKS[each.check].symptom for each in violations)
        if all(curable) and all(max(each.events, default=fired.seq) >= (fired.on or 0) for each in violations):
            yield Question(fired.index, tool, mishap)


def body_doubt(question: Question, found: BodyFinding | None) -> str:
    """Why the failure cannot stand, if it cannot. `found` is None if the body was not tried."""
    tool, remedy = (
        question.tool,
        _DECLARE.format(f'`service = "{found.service}"`' if found and found.service else _BENEATH),
    )
    looks = question.mishap == "result" and tool.own_guards.get("result")
    if found and found.protection:
        does = found.protection
    elif looks and not (found and found.service and not found.changes_it):
        does = f"may check what it gets itself ({looks})"
    elif tool.uses_library and not found:
        does = f"uses a library ({tool.uses_library}) that may deal with this fault"
        remedy += "" if tool.declared or tool.probably_writes else ". If it only reads, its name in `reads` may do"
    else:
        return ""
    return f"{tool.name} {does}, and its double replaced that code. {remedy}"


def _replaced_tool(history: History, fired: FaultFired) -> FoundTool | None:
    started = None if fired.on is None else history.events[fired.on]
    tool = history.profile.tools.get(started.tool) if isinstance(started, ToolStarted) else None
    return None if tool is None or tool.runs_body else tool


def bypassed_guard(history: History, scenario: Scenario) -> tuple[int, str] | None:
    """When a fault first did what the tool's own code might have kept from happening, and what to tell the user."""
    raised = {ended.execution for ended in history.of(ToolEnded) if ended.outcome == "raised"}
    for fired in history.of(FaultFired):
        if (tool := _replaced_tool(history, fired)) is None:
            continue
        mishap: Mishap = "wait" if isinstance(scenario.faults[fired.index], Hang) else "error"
        if mishap in tool.own_guards and (mishap == "wait" or fired.on in raised):
            return fired.seq, (
                f"{tool.name} {_DOES[mishap]} itself ({tool.own_guards[mishap]}), and its double replaced that code. "
                + _DECLARE.format(_BENEATH)
            )
    return None


def with_caveat(history: History, scenario: Scenario, violations: list[Violation]) -> list[Violation]:
    """For a function that the settings have doubled whole, whose body is neither read nor tried."""
    if not violations:
        return violations
    bogus = [ended.execution for ended in history.of(ToolEnded) if ended.outcome == "bogus"]
    hung = [fired.on for fired in history.of(FaultFired) if fired.on and isinstance(scenario.faults[fired.index], Hang)]
    for places, did, guards in ((bogus, "gave that result", "checks its results"), (hung, "hung", "has a time limit")):
        for started in (history.events[place] for place in places):
            tool = history.profile.tools.get(started.tool) if isinstance(started, ToolStarted) else None
            if tool and not (tool.runs_body or tool.mcp_name or tool.bodies):
                caveat = f"a double {did} in place of the code of {tool.name}; if that code {guards}"
                caveat += ", name the `service` or `calls` beneath it"
                return [replace(each, message=f"{each.message} ({caveat})") for each in violations]
    return violations
