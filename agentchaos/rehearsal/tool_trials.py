"""Calling each tool that was found, since the function that looked like its body may be a decoy."""

from agentchaos.checks.views import finished
from agentchaos.history import ModelReply, RunEnded, ToolStarted
from agentchaos.profile.tools import FoundTool
from agentchaos.rehearsal.stage import Stage, noticed
from agentchaos.results import Result
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt

_IN_ONE_RUN = 4
"""Few enough steps for an agent with a low cap on them."""
_ANSWER = {"say": "I have done what you asked, and there is nothing more that you need to do."}


def try_each_tool(stage: Stage) -> None:
    proven = {name for take in stage.takes if finished(take.history) for name in _hit(take)}
    found = [tool for tool in stage.profile.tools.values() if (tool.bodies or tool.mcp_name) and not tool.obstacle]
    stage.profile.uses_mcp = any(tool.mcp_name for tool in found) or any(noticed(take, "mcp") for take in stage.takes)
    untried = [tool for tool in found if tool.name not in proven]
    for start in range(0, len(untried), _IN_ONE_RUN):
        _try(stage, untried[start : start + _IN_ONE_RUN])


def set_aside_a_decoy(stage: Stage) -> bool:
    """Whether no route was found because of one tool, and another is left to try. With none left, it is a diagnosis."""
    found = {name: tool for name, tool in stage.profile.tools.items() if tool.kind == "function" and not tool.obstacle}
    if len(found) < 2 or any(map(_hit, stage.takes)):
        return False
    for take in stage.takes:
        for name in take.tools:
            called = any(call.name == name for reply in take.history.of(ModelReply) for call in reply.calls)
            if called and name in found and (found[name].bodies or found[name].mcp_name):
                found[name].flaw = _flaw(take, name)
                return True
    return False


def _try(stage: Stage, tools: list[FoundTool]) -> None:
    names = [tool.name for tool in tools]
    plan = [*({"call": tool.name, "args": tool.args} for tool in tools), _ANSWER]
    scenario = Scenario.model_validate({"tools": {name: {"own": True} for name in names}, "model": plan, **stage.words})
    take = stage.play(scenario, f"calling {', '.join(names)}")
    if finished(take.history) and _hit(take) >= set(names):
        return
    if len(tools) > 1:
        for tool in tools:
            _try(stage, [tool])
    else:
        stage.profile.tools[names[0]].flaw = _flaw(take, names[0])


def _hit(take: Result) -> set[str]:
    return {started.tool for started in take.history.of(ToolStarted) if started.reply is not None}


def _flaw(take: Result, name: str) -> str:
    ends = take.history.of(RunEnded)
    ending = f"the agent {ends[-1].outcome} {excerpt(ends[-1].text)}" if ends else take.reason
    if name in _hit(take):
        return f"after a generated result of it, {ending}; if that result is at fault, declare it with `returns`"
    return f"a call did not reach its double, and {ending}; declare it as MODULE:NAME, or with `args` that it accepts"
