"""Calling each tool that was found, since the function that looked like its body may be a decoy."""

from agentchaos.checks.views import finished, reports
from agentchaos.history import ModelReply, RunEnded, ToolStarted
from agentchaos.profile.tools import FoundTool
from agentchaos.rehearsal.stage import ANSWER, Stage, noticed
from agentchaos.results import Result
from agentchaos.scenario.spec import Scenario
from agentchaos.text import excerpt

_IN_ONE_RUN = 4
"""Few enough steps for an agent with a low cap on them."""


def try_each_tool(stage: Stage) -> None:
    proven = {name for take in stage.takes if finished(take.history) for name in _hit(take)}
    found = [tool for tool in stage.profile.tools.values() if (tool.bodies or tool.mcp_name) and not tool.obstacle]
    stage.profile.uses_mcp = any(tool.mcp_name for tool in found) or any(noticed(take, "mcp") for take in stage.takes)
    untried = [tool for tool in found if tool.name not in proven]
    for start in range(0, len(untried), _IN_ONE_RUN):
        _try(stage, untried[start : start + _IN_ONE_RUN])


def set_aside_a_decoy(stage: Stage) -> bool:
    """Whether no route was found because of one tool, and there is something left to try."""
    tools = stage.profile.tools
    found = {name: tool for name, tool in tools.items() if (tool.bodies or tool.mcp_name) and not tool.obstacle}
    if any(map(_hit, stage.takes)):
        return len(found) > 1 and _set_aside_a_bad_result(stage, set(found))
    for take in reversed(stage.takes):
        # The agent's own code may have tripped over a double before the model could call it.
        met = _called(take) | {started.tool for started in take.history.of(ToolStarted)}
        for name in (name for name in found if name in met):
            if found[name].second_guess:
                tools[name] = found[name].guessed_again()
                return True
            if name in _called(take) and sum(not tool.obstacle for tool in tools.values()) > 1:
                _set_aside(stage, take, name)
                return True
    return False


def _set_aside_a_bad_result(stage: Stage, names: set[str]) -> bool:
    """The agent raised on what one double gave it, and may do well with another's result."""
    for take in () if stage.profile.unsafe_when_calm else reversed(stage.takes):
        raised = any(end.outcome == "raised" for end in take.history.of(RunEnded))
        for name in sorted(_hit(take) & names) if raised and not any(reports(take.history)) else ():
            _set_aside(stage, take, name)
            return True
    return False


def _try(stage: Stage, tools: list[FoundTool]) -> None:
    take = _call(stage, tools)
    if finished(take.history) and _hit(take) >= {tool.name for tool in tools}:
        return
    if len(tools) == 1:
        _reconsider(stage, take, tools[0])
        return
    # Those whose results the model got and went on from need no run of their own.
    passed = {each.call.name for each in reports(take.history) if each.began and each.reading.took_as == "success"}
    left = [tool for tool in tools if tool.name not in passed] or tools
    _try(stage, left[:1])
    if left[1:]:
        _try(stage, left[1:])


def _call(stage: Stage, tools: list[FoundTool]) -> Result:
    names = [tool.name for tool in tools]
    plan = [*({"call": tool.name, "args": tool.args} for tool in tools), ANSWER]
    scenario = Scenario.model_validate({"tools": {name: {"own": True} for name in names}, "model": plan, **stage.words})
    return stage.play(scenario, f"calling {', '.join(names)}")


def _reconsider(stage: Stage, failed: Result, tool: FoundTool) -> None:
    """Try the next most likely function, if the call never came to this one."""
    if tool.name not in _hit(failed) and tool.second_guess and not (rival := tool.guessed_again()).flaw:
        stage.profile.tools[tool.name] = rival
        if tool.name in _hit(take := _call(stage, [rival])):
            rival.flaw = "" if finished(take.history) else _flaw(take, tool.name)
            return
        stage.profile.tools[tool.name] = tool
    _set_aside(stage, failed, tool.name)


def _set_aside(stage: Stage, failed: Result, name: str) -> None:
    tool = stage.profile.tools[name]
    tool.flaw = _flaw(failed, name)
    if name in _called(failed) - _hit(failed) and stage.may_call_real_tools:
        tool.bodies = []  # A namesake, which the agent may need for something else.


def _called(take: Result) -> set[str]:
    return {call.name for reply in take.history.of(ModelReply) for call in reply.calls}


def _hit(take: Result) -> set[str]:
    return {started.tool for started in take.history.of(ToolStarted) if started.reply is not None}


def _flaw(take: Result, name: str) -> str:
    ends = take.history.of(RunEnded)
    ending = f"the agent {ends[-1].outcome} {excerpt(ends[-1].text)}" if ends else take.reason
    if name in _hit(take):
        return f"after a generated result of it, {ending}; if that result is at fault, declare it with `returns`"
    return f"a call did not reach its double, and {ending}; declare it as MODULE:NAME, or with `args` that it accepts"
