"""A double that replaces a tool's whole body takes its retries and timeouts with it."""

from dataclasses import replace

from agentchaos.faults import Hang
from agentchaos.history import FaultFired, History, ToolEnded, ToolStarted
from agentchaos.profile.tools import Mishap
from agentchaos.results import Violation
from agentchaos.scenario.spec import Scenario

_DOES = {"error": "may catch or retry a failure", "wait": "sets a timeout"}


def bypassed_guard(history: History, scenario: Scenario) -> tuple[int, str] | None:
    """When a fault first did what the tool's own code might have kept from happening, and what to tell the user."""
    raised = {ended.execution for ended in history.of(ToolEnded) if ended.outcome == "raised"}
    for fired in history.of(FaultFired):
        started = None if fired.on is None else history.events[fired.on]
        tool = history.profile.tools.get(started.tool) if isinstance(started, ToolStarted) else None
        if tool is None or tool.runs_body:
            continue
        mishap: Mishap = "wait" if isinstance(scenario.faults[fired.index], Hang) else "error"
        if mishap in tool.own_guards and (mishap == "wait" or fired.on in raised):
            return fired.seq, (
                f"{tool.name} {_DOES[mishap]} itself ({tool.own_guards[mishap]}), and its double replaced that code. "
                "List it under `reads` or `writes` with the `service` or `calls` beneath it, so that its body runs"
            )
    return None


def with_caveat(history: History, scenario: Scenario, violations: list[Violation]) -> list[Violation]:
    """A bad result or a hang stands for whatever the real body might pass on, but that body may never do so."""
    if not violations:
        return violations
    bogus = [ended.execution for ended in history.of(ToolEnded) if ended.outcome == "bogus"]
    hung = [fired.on for fired in history.of(FaultFired) if fired.on and isinstance(scenario.faults[fired.index], Hang)]
    for places, did, guards in ((bogus, "gave that result", "checks its results"), (hung, "hung", "has a time limit")):
        for started in (history.events[place] for place in places):
            tool = history.profile.tools.get(started.tool) if isinstance(started, ToolStarted) else None
            if tool and not (tool.runs_body or tool.mcp_name):
                caveat = f"a double {did} in place of the code of {tool.name}; if that code {guards}"
                caveat += ", name the `service` or `calls` beneath it"
                return [replace(each, message=f"{each.message} ({caveat})") for each in violations]
    return violations
