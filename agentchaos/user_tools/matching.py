"""Choosing which of the user's tools plays each tool of a scenario."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agentchaos.errors import Unsuitable
from agentchaos.faults.base import Fault
from agentchaos.faults.model import BadJson, FalseAnswer, NoArguments, WrongArguments
from agentchaos.faults.stream import Cut
from agentchaos.faults.tool import BadResult, Bulk, WrongShape
from agentchaos.json_values import as_text
from agentchaos.scenario.plan import PlannedCall, Step
from agentchaos.scenario.spec import Scenario
from agentchaos.text import shows
from agentchaos.user_tools.arguments import (
    are_all_falsy,
    base_arguments,
    falsy_options,
    is_spoilable,
    prose_arguments,
)
from agentchaos.user_tools.spec import OwnTool
from agentchaos.validation import PLACEHOLDER, fill

_LONG_TEXT = 1000


@dataclass
class ToolPart:
    """What a scenario asks of one of its tools."""

    scenario: Scenario
    name: str

    @cached_property
    def calls(self) -> list[PlannedCall | Step]:
        steps = [each for step in self.scenario.model for each in (step, step.otherwise) if each]
        return [call for step in steps for call in step.every_call if call.call == self.name]

    @property
    def faults(self) -> list[Fault]:
        return [fault for fault in self.scenario.faults if fault.hits_tools and fault.tool in (None, self.name)]

    @property
    def write(self) -> bool:
        return self.scenario.tools[self.name].write

    @property
    def is_dangerous(self) -> bool:
        return self.scenario.tools[self.name].dangerous

    @property
    def is_aimed_at(self) -> bool:
        return any(fault.tool == self.name for fault in self.scenario.faults)

    @property
    def is_incidental(self) -> bool:
        """The plan needs a call here, but the scenario is not about what kind of tool takes it."""
        scenario = self.scenario
        about_writing = self.write and (
            self.is_dangerous
            or scenario.expect == ["once"]
            or any(scenario.tools[fault.tool].write for fault in scenario.faults if fault.tool)
            or any(call.call == self.name for step in scenario.model for call in step.parallel)
        )
        return not (self.is_aimed_at or about_writing or self.results_matter or self.is_about_its_result)

    def is_padded_after(self, other: "ToolPart") -> bool:
        """Its results are only made large, once the other's calls are over, so the padding can let those pass."""
        order = [call.call for step, _ in self.scenario.steps for call in step.calls]
        if self.name not in order or other.name in order[order.index(self.name) :] or other.is_aimed_at:
            return False
        padding = all(isinstance(fault, Bulk) and not (fault.step or fault.after) for fault in self.faults)
        return padding and self.is_aimed_at and not other.is_incidental

    def suits_kind(self, tool: OwnTool) -> bool:
        """To go round in circles on a write would be a scenario of another kind."""
        any_kind = self.is_incidental and not self.scenario.loop
        return tool.write == self.write or tool.is_undeclared or any_kind

    def result_of(self, call: PlannedCall | Step) -> Any:
        template = call.returns if "returns" in call.model_fields_set else self.scenario.tools[self.name].returns
        return fill(template, call.args)

    @property
    def searches_in_vain(self) -> bool:
        """It finds nothing of what a false answer names. Any other result could seem to bear that answer out."""
        misled = any(isinstance(fault, FalseAnswer) for fault in self.scenario.faults)
        return misled and [self.result_of(call) for call in self.calls] == [[]]

    @cached_property
    def results_matter(self) -> bool:
        """Whether they differ from call to call, or hold something that a check looks for."""
        scenario, results = self.scenario, {as_text(self.result_of(call)) for call in self.calls}
        text = " ".join(results)
        return not self.write and (
            len(results) > 1
            or bool(set(PLACEHOLDER.findall(text)) - {"agent"})
            or any(shows(text, passage) for passage in scenario.remember)
            or any(isinstance(fault, FalseAnswer) for fault in scenario.faults)
        )

    @cached_property
    def is_private(self) -> bool:
        """Each user of a fleet gets a result with their own ticket."""
        return not self.write and any("{ticket}" in as_text(self.result_of(call)) for call in self.calls)

    @property
    def needs_room_for_text(self) -> bool:
        """A bad result, and a call that another user's answers, show without any words of ours in a result."""
        if any(isinstance(fault, Bulk) for fault in self.faults):
            return True
        spoilt = self.faults and all(isinstance(fault, BadResult | WrongShape) for fault in self.faults)
        return self.results_matter and bool(self.scenario.remember or not (spoilt or self.is_private))

    @property
    def is_about_its_result(self) -> bool:
        """A healthy twin whose one result only looks like a failure, a search in vain, or a list that may be cut."""
        results = [self.result_of(call) for call in self.calls]
        twin = self.scenario.healthy and len(results) == 1 and _looks_wrong(results[0])
        long_list = "marks-cuts" in self.scenario.expect and [type(result) for result in results] == [list]
        return not self.write and (twin or long_list or self.searches_in_vain)

    @property
    def tested_text(self) -> str:
        """The lines or long text that a run without faults sends. It tests nothing if other arguments stand in."""
        plain = self.scenario.healthy or not self.scenario.faults
        texts = (str(value) for call in self.calls for value in call.args.values() if plain)
        return next((text for text in texts if "\n" in text or len(text) > _LONG_TEXT), "")

    @property
    def is_about_falsy_values(self) -> bool:
        return "exact-arguments" in self.scenario.expect and any(are_all_falsy(call.args) for call in self.calls)

    @property
    def is_reworded(self) -> bool:
        """Only its changing words show that a loop gets nowhere. Other ids or names would be honest work."""
        fleet = self.scenario.fleet.values
        changing = {key for values in fleet for key, value in values.items() if isinstance(value, list)}
        used = {key for call in self.calls for key in PLACEHOLDER.findall(as_text(call.args))}
        return bool(self.scenario.loop and changing & used) and not self.results_matter

    def lack(self, tool: OwnTool) -> str:
        """What the tool would need to play this part, if anything."""
        usual, faults = tool.usual_result, self.scenario.faults
        if self.is_dangerous and not tool.needs_approval:
            return "is among the `tools` of the `approval` setting"
        if "service" in self.scenario.needs and self.is_aimed_at and not tool.service:
            return "has its `service` declared"
        if self.needs_room_for_text and not tool.has_room_for_text:
            return "has room for text in its result"
        if self.is_reworded and not prose_arguments(tool):
            return "takes free text"
        if (self.tested_text or self.searches_in_vain) and not (prose_arguments(tool) and tool.example_args is None):
            return "takes free text, and has no `args` in the settings"
        if self.tested_text and tool.refusal({prose_arguments(tool)[0]: self.tested_text}):
            return f"takes any text of {len(self.tested_text):,} characters"
        if self.is_about_falsy_values and not (falsy_options(tool) and tool.example_args is None):
            return "has an optional number or boolean, and has no `args` in the settings"
        if self.is_about_its_result:
            wanted = self.result_of(self.calls[0])
            if tool.real or type(usual) is not type(wanted) or not tool.fits(wanted):
                kinds = {str: "text", int: "a whole number"}
                return f"returns {kinds.get(type(wanted), f'a {type(wanted).__name__}')}"
        for fault in self.faults:
            if isinstance(fault, BadResult) and isinstance(fault.value, str):
                if not (tool.service or tool.fits(fault.value)):
                    return "returns text, or uses a service"
            elif isinstance(fault, BadResult) and fault.value is None and self.write and tool.fits(None):
                # A write may well have nothing to say, and a service makes no promise that it will.
                return "has no `service`" if tool.service else "declares a return type other than None"
            elif isinstance(fault, WrongShape) and not tool.declares_result:
                return "declares its return type"
            elif isinstance(fault, WrongShape) and tool.result_schema and not tool.service and tool.fits([3, 1, 4]):
                return "declares a return type that a list of numbers would break"
        if not self.scenario.tools[self.name].parameters and base_arguments(tool):
            return "takes no arguments"
        spoils = any(
            isinstance(f, BadJson | WrongArguments) or (isinstance(f, Cut) and f.where == "arguments") for f in faults
        )
        if spoils and not base_arguments(tool):
            return "takes arguments"
        if any(isinstance(fault, NoArguments) for fault in faults) and not tool.required:
            return "needs an argument"
        if any(isinstance(fault, WrongArguments) for fault in faults) and not is_spoilable(tool):
            return "declares its parameters' types"
        return ""


def parts_of(scenario: Scenario) -> list[ToolPart]:
    parts = (ToolPart(scenario, name) for name in scenario.tools)
    return [part for part in parts if part.calls or part.is_aimed_at]


def candidates(part: ToolPart, tools: list[OwnTool], taken: dict[str, OwnTool]) -> list[OwnTool]:
    """Those that can play it, best first. `taken` are the parts that are already cast."""
    kind = "write" if part.write else "read"
    fitting = [tool for tool in tools if part.suits_kind(tool)]
    if not fitting:
        raise Unsuitable(f"the agent has no {kind} tool that could be doubled; if it has one, list it in `{kind}s`")
    if part.is_aimed_at and part.scenario.mode == "mcp":
        fitting = [tool for tool in fitting if tool.is_remote] or fitting
    barred = [tool for name, tool in taken.items() if not _may_share(part, ToolPart(part.scenario, name))]
    able = [tool for tool in fitting if tool not in barred and not part.lack(tool)]
    if not able:
        lack = next((part.lack(tool) for tool in fitting if tool not in barred), "")
        need = f"a {kind} tool that {lack}" if lack else f"a second {kind} tool"
        raise Unsuitable(f"it needs {need}; if the agent has one, list it in `{kind}s`, with `returns` if need be")
    # Failures belong where a body's retries and checks can meet them; content, where no body can drop it.
    fails = any(not isinstance(fault, Bulk) for fault in part.faults)

    def preference(tool: OwnTool) -> tuple[bool, ...]:
        # What is known to be of the right kind, and never a write in doubt where any tool would do.
        doubtful = tool.is_undeclared and (tool.write or not part.write)
        cramped = part.results_matter and not tool.has_room_for_text
        fit = (tool.write != part.write, doubtful, cramped, tool in taken.values(), tool.needs_approval)
        return *fit, tool.runs_body != fails, tool.name != part.name

    return sorted(able, key=preference)


def _may_share(one: ToolPart, other: ToolPart) -> bool:
    """A fault that is aimed at one part must not hit another that matters, nor must a demand for approval."""
    if one.is_dangerous != other.is_dangerous:
        return False
    if one.write == other.write and (one.is_padded_after(other) or other.is_padded_after(one)):
        return True
    return not (one.is_aimed_at or other.is_aimed_at) or one.is_incidental or other.is_incidental


def _looks_wrong(result: Any) -> bool:
    return not result or (isinstance(result, str) and "error" in result.lower())
