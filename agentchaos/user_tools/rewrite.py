"""Rewriting a scenario for the user's tools."""

from collections.abc import Sequence
from typing import Any

from agentchaos.errors import Unsuitable, UsageError
from agentchaos.faults.base import Fault
from agentchaos.faults.model import FalseAnswer, UnknownTool, WrongArguments
from agentchaos.json_values import as_text
from agentchaos.profile.tools import FoundTool
from agentchaos.scenario.plan import DEFAULT_TOOLS, PLAIN_ANSWER, PlannedCall, Step
from agentchaos.scenario.spec import Scenario
from agentchaos.text import suggest
from agentchaos.user_tools.arguments import Arguments, base_arguments
from agentchaos.user_tools.matching import ToolPart, candidates, parts_of
from agentchaos.user_tools.samples import next_to
from agentchaos.user_tools.spec import OwnTool
from agentchaos.user_tools.toolless import without_calls, without_part
from agentchaos.validation import PLACEHOLDER, fill

_LAPS_PAST_THE_LIMIT = 21
_FIRST_FIGURE = 62


def adapt(scenario: Scenario, tools: dict[str, OwnTool], missed: Sequence[FoundTool] = ()) -> Scenario:
    """`tools` are by the names that scenario files use. Only those get called, whatever the scenario declares."""
    parts = parts_of(scenario)
    kept = {part.name: tools[part.name] for part in parts if _is_written_for(part, tools)}
    others = [part for part in parts if part.name not in kept]
    if scenario.team or any(scenario.tools[part.name].adviser for part in others):
        raise Unsuitable("its team or advisers are tied to its own tools; write a scenario file with `roles`")
    if others and any(isinstance(fault, WrongArguments) and fault.args for fault in scenario.faults):
        raise Unsuitable("its wrong arguments are tied to its own tools; write a scenario file that calls the agent's")
    if others and not tools:
        return without_calls(scenario, others, missed)
    # The part that faults are aimed at chooses first.
    others.sort(key=lambda part: (not part.is_aimed_at, not part.is_dangerous, not part.faults))
    # A lone tool with no arguments could play a second part only by repeating its call.
    has_one_call = len(tools) == 1 and not any(map(base_arguments, tools.values()))
    if has_one_call and len(others) > 1 and (shorter := without_part(scenario, others[-1])):
        return adapt(shorter, tools)
    choices = {part.name: list(tools.values()) for part in others}
    if focus := scenario.focus:
        named = {tool.name: tool for tool in tools.values()}
        if focus not in named:
            raise UsageError(f"{scenario.id}: the agent has no tool {focus!r}{suggest(focus, named)}")
        if "sub-agent" in scenario.needs:  # One sub-agent is to take all of the steps.
            beside = [tool for tool in tools.values() if tool.sub_agents >= named[focus].sub_agents]
            choices = dict.fromkeys(choices, beside)
        choices |= {part.name: [named[focus]] for part in others[:1]}
    return _with_cast(scenario, others, kept, choices, set(kept))


def _with_cast(
    scenario: Scenario,
    left: list[ToolPart],
    cast: dict[str, OwnTool],
    tools: dict[str, list[OwnTool]],
    kept: set[str],
) -> Scenario:
    if not left:
        return _Rewrite(scenario, cast, kept).result()
    refusals = []
    for tool in candidates(left[0], tools[left[0].name], cast):
        try:
            return _with_cast(scenario, left[1:], cast | {left[0].name: tool}, tools, kept)
        except Unsuitable as why:
            refusals.append(why)
    raise refusals[0]


def _is_written_for(part: ToolPart, tools: dict[str, OwnTool]) -> bool:
    scenario, tool = part.scenario, tools.get(part.name)
    if not scenario.tools[part.name].own:
        return False
    if tool is None:
        hint = suggest(part.name, tools) or "; if it has, list its function in `reads` or `writes`"
        raise UsageError(f"{scenario.id}: the agent has no tool {part.name!r} that could be doubled{hint}")
    for call in part.calls:
        missing = [
            name for name in tool.example_args or tool.required if name not in call.args and name in tool.required
        ]
        literal = {name: value for name, value in call.args.items() if not PLACEHOLDER.search(as_text(value))}
        unknown = {name: value for name, value in call.args.items() if name not in tool.properties}
        if why := tool.refusal(literal | unknown) or (missing and f"{tool.name} needs {missing[0]}"):
            if part.name in DEFAULT_TOOLS and call.args.keys() == DEFAULT_TOOLS[part.name].parameters.keys():
                return False  # It means the catalogue's tool of that name.
            raise UsageError(f"{scenario.id}: in a call of its plan, {why}")
    return True


class _Rewrite:
    def __init__(self, scenario: Scenario, cast: dict[str, OwnTool], kept: set[str]) -> None:
        self._scenario, self._cast, self._kept = scenario, cast, kept
        # A key may rightly be made from one argument, such as the order's id.
        unrelated = "distinct-keys" in scenario.expect
        self._arguments = {tool: Arguments(tool, unrelated=unrelated) for tool in cast.values()}
        fleet = scenario.fleet
        self._values = [dict(fleet.values[i % len(fleet.values)]) if fleet.values else {} for i in range(fleet.agents)]
        self._laps = scenario.limits.model_calls + _LAPS_PAST_THE_LIMIT if scenario.loop else 1
        self._matters = {name: ToolPart(scenario, name).results_matter for name in cast}
        self._results: dict[str, int] = {}

    def result(self) -> Scenario:
        scenario, data = self._scenario, self._scenario.as_data()
        specs = [(tool.name, self._spec(name, tool)) for name, tool in self._cast.items()]
        tools = dict(sorted(specs, key=lambda pair: pair[1]["write"]))  # A tool in two parts writes if either does.
        for name, spec in specs:
            tools[name] = spec | tools[name]
        faults = list(map(self._fault, scenario.faults))
        model = [self._step(step, n) for step, n in scenario.steps]
        fleet = data.get("fleet", {}) | ({"values": self._values} if any(self._values) else {})
        approves = {"approves": self._approves()} if scenario.approves else {}
        return scenario.changed(tools=tools, model=model, faults=faults, fleet=fleet, **approves)

    def _fault(self, fault: Fault) -> dict[str, Any]:
        data = fault.as_data() | (self._aim(fault.tool) if fault.tool else {})
        for name, tool in self._cast.items():
            if isinstance(fault, UnknownTool) and fault.called.startswith(f"{name}_"):  # It is to look like this one.
                data["called"] = tool.name + fault.called.removeprefix(name)
        return data

    def _aim(self, name: str) -> dict[str, Any]:
        """A fault lets pass the calls that its tool takes in an earlier part."""
        scenario, tool = self._scenario, self._cast[name]
        sharing = (ToolPart(scenario, other) for other, same in self._cast.items() if same is tool)
        earlier = {part.name for part in sharing if ToolPart(scenario, name).is_padded_after(part)}
        spared = sum(call.call in earlier for step, _ in scenario.steps for call in step.calls)
        return {"tool": tool.name} | ({"after": spared} if spared else {})

    def _approves(self) -> list[dict[str, Any]]:
        """The person says yes to the same calls as before."""
        scenario = self._scenario
        calls = [(call, n) for step, n in scenario.steps for call in step.calls if call.call not in self._kept]
        recast = [self._call(call, n)["args"] for call, n in calls if call.args in scenario.approves]
        return [*recast, *(scenario.approves if self._kept else ())]

    def _spec(self, name: str, tool: OwnTool) -> dict[str, Any]:
        written = self._scenario.tools[name]
        spec = tool.spec().model_dump(exclude_unset=True) | {"dangerous": written.dangerous, "adviser": written.adviser}
        if tool.is_undeclared and name in self._kept and "write" in written.model_fields_set:
            spec["write"] = written.write
        elif tool.is_undeclared:
            part = ToolPart(self._scenario, name)
            writes = tool.write if name in self._kept or part.is_incidental else part.write
            spec |= {"write": writes, "presumed": writes}
        if name not in self._kept and ToolPart(self._scenario, name).is_private:
            spec["private"] = "unknown" if tool.private is None else tool.private
        inherited = name in DEFAULT_TOOLS and written.returns == DEFAULT_TOOLS[name].returns
        if name in self._kept and "returns" in written.model_fields_set and not inherited:
            spec["returns"] = written.returns
        return spec

    def _step(self, step: Step, n: int) -> dict[str, Any]:
        """Repeats are spelled out, so that each has arguments of its own."""
        calls = [self._call(call, n) for call in step.calls]
        data: dict[str, Any] = dict(calls[0]) if step.call else {"parallel": calls} if calls else {}
        if step.say is not None:
            false_twin = any(isinstance(fault, FalseAnswer) for fault in self._scenario.faults)
            about_its_form = "\n" in step.say.strip()
            as_written = calls or false_twin or about_its_form or self._scenario.turns or self._kept or not self._cast
            data["say"] = self._counted(step.say, n) if as_written else PLAIN_ANSWER
        if step.on_failure:
            data["on_failure"] = [self._call(call, n) for call in step.on_failure]
        if step.otherwise:
            data["otherwise"] = self._step(step.otherwise, n)
        return data

    def _counted(self, template: Any, n: int) -> Any:
        """In a loop, `{n}` goes on counting as the run goes."""
        return template if self._scenario.loop and n == 1 else fill(template, {"n": n})

    def _call(self, call: PlannedCall | Step, n: int) -> dict[str, Any]:
        name = str(call.call)
        tool, part = self._cast[name], ToolPart(self._scenario, name)
        if name in self._kept:
            written = call.model_dump(mode="json", include={"args", "returns"}, exclude_unset=True)
            return {"call": tool.name, **self._counted(written, n)}
        result = self._counted(part.result_of(call), n)
        args = self._args(tool, call, n, each_their_own=part.is_private and tool.private is False)
        if part.is_about_its_result:
            return {"call": tool.name, "args": args, "returns": result}
        usual = tool.usual_result
        if self._scenario.loop and not self._matters[name]:
            usual = fill(usual, base_arguments(tool))  # The same whatever is asked, as the scenario's is.
        elif isinstance(usual, dict):
            base = base_arguments(tool)
            echoes = {key: f"{{{key}}}" for key in base if type(usual.get(key)) is type(base[key])}
            usual = usual | echoes if tool.fits(usual | fill(echoes, base)) else usual
        if self._matters[name] and tool.has_room_for_text:
            usual = self._carrying(tool, usual, _as_prose(result))
        elif self._matters[name]:
            usual = self._renumbered(tool, usual, result)
        return {"call": tool.name, "args": args, "returns": usual}

    def _renumbered(self, tool: OwnTool, usual: Any, result: Any) -> Any:
        """Results that differ in the scenario differ in a figure, one that no argument is likely to hold."""
        place = self._results.setdefault(as_text(result), len(self._results))
        other = next_to(tool.usual_result, _FIRST_FIGURE + place)
        return other if tool.fits(other) else usual

    def _carrying(self, tool: OwnTool, echoing: Any, text: str) -> Any:
        """The place is chosen in the plain result, since a placeholder may not pass for its type."""
        plain = fill(tool.usual_result, base_arguments(tool))
        carried = tool.carrying(plain, text)
        if not isinstance(carried, dict):
            return carried
        return carried | {key: value for key, value in echoing.items() if carried[key] == plain[key]}

    def _args(self, tool: OwnTool, call: PlannedCall | Step, n: int, *, each_their_own: bool) -> dict[str, Any]:
        """What differs by agent or lap becomes a placeholder.

        Where a result depends only on the arguments, users who must get different ones ask in different words.
        """
        table = []
        for agent in range(len(self._values)):
            row = []
            for lap in range(self._laps):
                planned = fill(call.args, self._scenario.placeholders(agent, lap) | {"n": n + lap})
                identity = as_text([call.call, planned, agent if each_their_own else None])
                row.append(self._arguments[tool].like(planned, identity, agent))
            table.append(row)
        args = dict(table[0][0])
        for key, first in args.items():
            if any(given[key] != first for row in table for given in row):
                placeholder = f"argument_{len(self._values[0])}"
                args[key] = f"{{{placeholder}}}"
                for values, row in zip(self._values, table, strict=True):
                    values[placeholder] = [given[key] for given in row]
        return args


def _as_prose(result: Any) -> str:
    if isinstance(result, dict):
        return ", ".join(f"{key}: {_as_prose(value)}" for key, value in result.items())
    return "; ".join(map(_as_prose, result)) if isinstance(result, list) else str(result)
