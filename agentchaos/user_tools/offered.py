"""Doubling the tools that the settings give no function for: found in a rehearsal, and known in every later run."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from agentchaos.clock.patches import Patches
from agentchaos.profile.tools import Body, FoundTool, modules_of
from agentchaos.user_tools.arguments import base_arguments, keep_to_offer, with_values_from
from agentchaos.user_tools.discovery.finding import body_of, find_tools
from agentchaos.user_tools.discovery.heap import functions_in, module_of
from agentchaos.user_tools.doubling import Doubles
from agentchaos.user_tools.functions import doubled_code, is_doubled, set_code
from agentchaos.user_tools.learnt import LearntTool
from agentchaos.user_tools.mcp_client import McpDoubles
from agentchaos.user_tools.spec import OwnTool
from agentchaos.user_tools.toolkit import Toolkit
from agentchaos.wire.neutral import Conversation, OfferedTool
from agentchaos.world.model.reply_format import offered_name
from agentchaos.world.model.roles import prompt_of
from agentchaos.world.model.signatures import tools_on_offer
from agentchaos.world.tools.execution import Execution
from agentchaos.world.world import World


class OfferedDoubles:
    def __init__(self, patches: Patches, world: World, doubles: Doubles, toolkit: Toolkit) -> None:
        self._patches, self._world, self._doubles, self._toolkit = patches, world, doubles, toolkit
        self._mcp = McpDoubles(patches, world, doubles)
        self._sharing: dict[Body, list[LearntTool]] = defaultdict(list)
        self._undoubled: set[Body] = set()
        self._known = dict(world.profile.tools)
        self._noticed: set[str] = set()
        for tool in () if world.profile.rehearsing else self._known.values():
            misnamed = tool.declared_as and not tool.declared and tool.declared_as not in self._known
            if misnamed and tool.declared_as in world.scenario.tools_under_test:
                world.halt("harness", tool.flaw)
        self._double(self._known.values())
        world.on_request.append(self._on_request)

    def _on_request(self, conversation: Conversation) -> None:
        tools = tools_on_offer(conversation)
        if self._world.profile.rehearsing and (fresh := [tool for tool in tools if tool.name not in self._noticed]):
            found = self._learn([tool for tool in fresh if tool.name not in self._known], tools)
            for each in found:
                each.second_guess = each.second_guess or with_values_from(prompt_of(conversation), each)
            self._known |= {tool.name: tool for tool in found}
            self._double(found)
            for tool in fresh:
                self._noticed.add(tool.name)
                self._world.notice("tool", asdict(self._known[tool.name]))
        elif self._undoubled and any(
            self._undoubled.intersection(self._known[tool.name].bodies) for tool in tools if tool.name in self._known
        ):
            self._patch()  # Its module was imported during the run.

    def double_named(self, conversation: Conversation) -> None:
        """For a test, which has no rehearsal: find what the settings name, and the test has not doubled itself."""
        taken = {*self._known, *(name for name, spec in self._world.scenario.tools.items() if spec.own)}
        offered = tools_on_offer(conversation)
        if fresh := [tool for tool in offered if tool.name in self._toolkit.named.keys() - taken]:
            found = self._learn(fresh, offered)
            self._known |= {tool.name: tool for tool in found}
            for tool in (tool for tool in found if tool.obstacle):
                self._world.halt("harness", f"{tool.name}, which the settings name, has no double: {tool.obstacle}")
            self._double(found)

    def _learn(self, fresh: list[OfferedTool], offered: list[OfferedTool]) -> list[FoundTool]:
        declared = {offered_name(tool.name, offered): tool for tool in self._toolkit.declared if tool.is_offered}
        on_offer = {each.name: each for each in fresh}
        found = [_as_declared(tool, on_offer[name]) for name, tool in declared.items() if name in on_offer]
        taken = {
            body_of(function.__code__, module_of(function)): tool.name
            for tool in declared.values()
            for function in tool.functions
        }
        for tool in find_tools([each for each in fresh if each.name not in declared]):
            if misnamed := next((taken[body] for body in tool.bodies if body in taken), ""):
                tool.bodies, tool.declared_as = [], misnamed
                tool.flaw = f"the agent offers the model {tool.name}, not {misnamed}: set its `name`"
            if named := self._toolkit.named.get(tool.name):
                tool.declared = "writes" if named.write else "reads"
            learnt = self._toolkit.learnt(tool)
            tool.args, tool.runs_body = base_arguments(learnt), learnt.runs_body or learnt.real
            if why := learnt.refusal(tool.args):
                tool.flaw = f"no arguments could be generated ({why}): give `args`"
            found.append(tool)
        return found

    def _double(self, found: Iterable[FoundTool]) -> None:
        for each in found:
            if each.kind == "function" and (each.bodies or each.mcp_name):
                self._doubles.add(tool := self._toolkit.learnt(each))
                if each.mcp_name:
                    self._mcp.add(tool)
                for body in each.bodies:
                    if body not in self._sharing:
                        self._undoubled.add(body)
                    self._sharing[body].append(tool)
        self._patch()

    def _patch(self) -> None:
        """The functions that have these bodies, and those that will make more of them."""
        wanted = set(self._undoubled)
        for function in functions_in(modules_of(wanted)) if wanted else ():
            if (code := self._with_doubles(function.__code__, function, wanted)) is not function.__code__:
                set_code(self._patches, function, code)

    def _with_doubles(self, code: CodeType, owner: FunctionType, wanted: set[Body]) -> CodeType:
        if is_doubled(code):
            return code
        if (body := body_of(code, module_of(owner))) in wanted:
            self._undoubled.discard(body)
            return doubled_code(self._world, code, owner.__globals__, partial(self._on_hit, body, code))
        parts = [self._with_doubles(part, owner, wanted) if type(part) is CodeType else part for part in code.co_consts]
        changed = any(new is not old for new, old in zip(parts, code.co_consts, strict=True))
        return code.replace(co_consts=tuple(parts)) if changed else code

    def _on_hit(self, body: Body, code: CodeType, values: dict[str, Any], real: Callable[[], Any]) -> Execution:
        tools = self._sharing[body]
        for tool in tools:
            if tool.found.typed and not (tool.runs_body or tool.adopted):
                alive = functions_in(modules_of([body]))
                tool.adopt(next(each for each in alive if body_of(each.__code__, module_of(each)) == body))
        return self._doubles.on_learnt(tools, code, values, real)


def _as_declared(tool: OwnTool, offered: OfferedTool) -> FoundTool:
    keep_to_offer(tool, dict(offered.parameters))
    return FoundTool(
        name=offered.name,
        kind="function",
        args=base_arguments(tool),
        parameters=dict(offered.parameters),
        declared="writes" if tool.write else "reads",
        runs_body=tool.runs_body or tool.real,
        declared_as=tool.name * (tool.name != offered.name),
    )
