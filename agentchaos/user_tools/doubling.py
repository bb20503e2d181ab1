"""Putting doubles into the user's tools, and telling which call of the model each hit is for."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from pydantic_core import to_jsonable_python

from agentchaos.clock.patches import Patches
from agentchaos.faults.base import ToolRun
from agentchaos.history import ModelReply, ToolEnded
from agentchaos.json_values import as_text
from agentchaos.scenario.builder import revise
from agentchaos.scenario.plan import KEY_PARAMETER
from agentchaos.user_tools.body_trial import BodyTrial
from agentchaos.user_tools.functions import replace_body, set_code
from agentchaos.user_tools.learnt import LearntTool
from agentchaos.user_tools.schemas import injected_parameters
from agentchaos.user_tools.setup_checks import SetupChecks
from agentchaos.user_tools.spec import OwnTool
from agentchaos.world.exchange import HttpExchange, HttpRequest
from agentchaos.world.memory import CallRecord
from agentchaos.world.tools.execution import Execution, asked_for, could_be_mangled, execute, last_calls
from agentchaos.world.world import World


@dataclass(eq=False)
class _Call:
    """One call of a tool, during which its double may be hit any number of times."""

    tool: OwnTool
    arguments: dict[str, Any]
    agent: int | None
    issued: CallRecord | None = None
    direct: bool = True
    runs: list[ToolRun] = field(default_factory=list)
    succeeded: list[object] = field(default_factory=list)
    padding: str = ""
    held: ToolEnded | None = None
    """A good hit's end. The model is shown what the body makes of it, so that is what gets recorded."""


_current: ContextVar[_Call | None] = ContextVar("agentchaos_tool_call", default=None)


class Doubles:
    def __init__(
        self, patches: Patches, world: World, *, scripted: bool = False, answer_tool: str | None = None
    ) -> None:
        """A `scripted` test sees its own tools' errors, and needs no help in telling them from ours."""
        self._patches, self._world, self._answer_tool = patches, world, answer_tool
        self._evidence = None if scripted else SetupChecks(world)
        self._open: list[_Call] = []
        self._services: list[OwnTool] = []
        self._inner: dict[FunctionType, list[OwnTool]] = {}
        self._bodies: dict[FunctionType, CodeType] = {}
        world.services.insert(0, self._serve)

    def add(self, tool: OwnTool) -> None:
        tools = self._world.scenario.tools
        if self._evidence is None or tool.name not in tools:
            revise(self._world, tools=tools | {tool.name: tool.spec()})
        for function in (*tool.functions, *tool.inner):
            self._bodies.setdefault(function, function.__code__)
        for function in tool.functions:
            replace_body(self._patches, self._world, function, partial(self._on_tool, tool, function))
        for function in tool.inner:
            if function not in self._inner:
                replace_body(self._patches, self._world, function, partial(self._on_inner, function))
            self._inner.setdefault(function, []).append(tool)
        if tool.service:
            self._services.append(tool)

    def withdraw(self, tool: OwnTool) -> None:
        """Give its functions their bodies back, so that another double can take its place."""
        tools = self._world.scenario.tools
        revise(self._world, tools={name: spec for name, spec in tools.items() if name != tool.name or not spec.own})
        self._services = [each for each in self._services if each is not tool]
        for function in tool.inner:
            self._inner[function].remove(tool)
        for function in (*tool.functions, *(each for each in tool.inner if not self._inner[each])):
            self._inner.pop(function, None)
            set_code(self._patches, function, self._bodies[function])

    def _on_tool(self, tool: OwnTool, function: FunctionType, values: dict[str, Any], real: Any) -> Execution:
        values = _spread(function.__code__, values)
        call = self._attribute(tool, _as_sent(tool, function, values), values.get(KEY_PARAMETER))
        return self._carry_out(call, values, real)

    def on_learnt(self, tools: list[LearntTool], code: CodeType | None, values: dict[str, Any], real: Any) -> Execution:
        """A hit on a body, or a name at an MCP server, that these tools share."""
        values = _spread(code, values) if code else values
        calls = [self._attribute(tool, _offered_among(values, tool), values.get(KEY_PARAMETER)) for tool in tools]
        call = min(calls, key=lambda call: (call.direct, call.issued is None or bool(call.issued.executed)))
        return self._carry_out(call, values, real)

    def _must_really_run(self, call: _Call) -> bool:
        """The agent gets the model's answer, or a step on its way, only from the real body of the tool that has it."""
        tool, world = call.tool, self._world
        # A read or a write must not be run on the model's own prose, which a shell would take for a command.
        named = tool.name == self._answer_tool and (tool.is_undeclared or isinstance(world.scenario.answer, dict))
        if call.issued or not (named or (isinstance(tool, LearntTool) and tool.found.inert)):
            return False
        replies = (event for event in reversed(world.memory.history.events) if isinstance(event, ModelReply))
        last = next((reply for reply in replies if reply.agent == (call.agent or 0)), None)
        sent = last.sent_as.calls if last and last.sent_as and not last.calls else ()
        return any(each.name == tool.name for each in sent)

    def _carry_out(self, call: _Call, values: dict[str, Any], real: Any) -> Execution:
        outer = _current.get()
        # A tool's body may call itself, or the function of the same name that it wraps. That is still one call.
        if real and ((outer and outer.tool is call.tool) or self._must_really_run(call)):
            result = real()
            return (yield result) if inspect.iscoroutine(result) else result
        if not call.tool.runs_body:
            if self._evidence and call.tool.needs_approval:
                self._evidence.require_a_pause(call.tool)
            trial = BodyTrial(self._world)
            result = yield from self._hit_function(call, values, real, last_word=trial.take_over)
            return (yield from trial.hold(trial.faulted, real)) if trial.faulted else result
        _current.set(call)
        self._open.append(call)
        try:
            result = real()
            if inspect.iscoroutine(result):
                result = yield result
        except Exception as error:
            self._conclude(call, None, error)
            raise
        else:
            self._conclude(call, result, None)
            return result
        finally:
            self._open.remove(call)
            _current.set(outer)
            self._release(call)

    def _conclude(self, call: _Call, result: Any, error: Exception | None) -> None:
        if self._evidence and call.issued:
            self._evidence.weigh(call.tool, call.issued, call.runs, call.padding, result, error)
        if call.held and error is not None:
            call.held.outcome, call.held.text = "raised", f"{type(error).__name__}: {error}"
        elif call.held:
            call.held.text = "" if result is None else as_text(result)

    def _release(self, call: _Call) -> None:
        if call.held:
            self._world.record(call.held)
            call.held = None

    def _attribute(self, tool: OwnTool, arguments: dict[str, Any], key: object) -> _Call:
        world, agent = self._world, self._world.caller()
        plain = to_jsonable_python(arguments, fallback=repr, bytes_mode="base64")
        # Pydantic AI shows the model the fields of a lone parameter in place of the parameter.
        forms = (plain, *(value for value in plain.values() if isinstance(value, dict)))
        for form in () if _current.get() else forms:
            if issued := asked_for(world, tool.name, {KEY_PARAMETER: key} | form, agent):
                return _Call(tool, form, issued.reply.agent, issued, direct=False)
        direct = bool(_current.get()) or not could_be_mangled(world, tool.name, plain, agent)
        return _Call(tool, plain, agent, direct=direct)

    def _call_for(self, tools: list[OwnTool], asked: object, arguments: dict[str, Any]) -> _Call:
        """Whose hit this is. `tools` share the double, and `asked` is what it is being asked."""
        agent, current = self._world.caller(), _current.get()
        # A thread that a body starts does not inherit its context.
        candidates = [current] if current else [call for call in self._open if agent in (None, call.agent)]
        for call in reversed(candidates):
            # After a success, a different request is further work and no retry.
            if call.tool in tools and (not call.succeeded or asked in call.succeeded):
                return call
        tool = current.tool if current and current.tool in tools else tools[0]
        named = (
            [] if tool.is_offered else [call for call in last_calls(self._world, agent) if call.call.name == tool.name]
        )
        issued = next((call for call in reversed(named) if not call.executed), named[-1] if named else None)
        return _Call(tool, arguments, agent, issued, direct=issued is None)

    def _on_inner(self, function: FunctionType, values: dict[str, Any], real: Any) -> Execution:
        values = _spread(function.__code__, values)
        arguments = {name: value for name, value in values.items() if name not in ("self", "cls", KEY_PARAMETER)}
        asked = to_jsonable_python(arguments, fallback=lambda value: type(value).__name__, bytes_mode="base64")
        return self._hit_function(self._call_for(self._inner[function], asked, asked), values, real, asked)

    def _hit_function(
        self,
        call: _Call,
        values: dict[str, Any],
        real: Any,
        asked: object = None,
        last_word: Callable[[ToolRun], None] = lambda run: None,
    ) -> Execution:
        tool, key = call.tool, values.get(KEY_PARAMETER)
        result = yield from self._hit(call, asked, key, body=real if tool.real else None, last_word=last_word)
        return result if tool.real or call.runs[-1].bogus else tool.typed(_addressed(result, call, values))

    def _serve(self, request: HttpRequest, agent: int | None) -> HttpExchange | None:
        tools = [tool for tool in self._services if tool.service and tool.service.serves(request)]
        return self._hit_service(tools, request) if tools else None

    def _hit_service(self, tools: list[OwnTool], request: HttpRequest) -> HttpExchange:
        from agentchaos.user_tools.routes import enforce_timeout, response_to

        assert tools[0].service
        arguments, runs = tools[0].service.arguments(request), list[ToolRun]()
        asked = (request.method, request.path, arguments)
        call = self._call_for(tools, asked, arguments)

        def on_the_wire(run: ToolRun) -> None:
            runs.append(run)
            slow = run.error is None
            enforce_timeout(run, request)
            if slow and run.error and self._evidence:
                self._evidence.too_slow(call.tool, run.seconds)

        key = request.headers.get("idempotency-key") or request.headers.get("x-idempotency-key")
        try:
            for seconds in self._hit(call, asked, key, last_word=on_the_wire):
                yield float(seconds)
        except Exception as error:
            if not runs or error is not runs[0].error:
                raise
        yield response_to(runs[0], request)

    def _hit(
        self,
        call: _Call,
        asked: object,
        key: object,
        *,
        body: Callable[[], Any] | None = None,
        last_word: Callable[[ToolRun], None] = lambda run: None,
    ) -> Execution:
        def amend(run: ToolRun, usual: Any, padding: str) -> None:
            call.runs.append(run)
            if padding and not run.bogus:  # Where a typed result, or a body that picks fields, will keep it.
                call.padding, run.result = padding, call.tool.carrying(usual, padding) or run.result
            last_word(run)

        def record_end(ended: ToolEnded) -> None:
            self._release(call)
            if ended.outcome == "ok":
                call.succeeded.append(asked)
                ended.text = "" if call.runs[-1].result is None else ended.text
            if ended.outcome == "ok" and call in self._open:
                call.held = ended
            else:
                self._world.record(ended)

        self._release(call)
        return execute(
            self._world,
            call.tool.name,
            call.arguments,
            call.agent,
            key=key,
            body=body,
            issued=call.issued,
            direct=call.direct,
            # A scenario's faults are aimed at the calls of its plan. A test's are aimed at any.
            spared=call.direct and self._evidence is not None,
            amend=amend,
            record_end=record_end,
        )


def _addressed(result: Any, call: _Call, values: dict[str, Any]) -> Any:
    """A body that is told the id of its call, and has a field of the same name in its result, gives the id back."""
    if not (call.issued and isinstance(result, dict)):
        return result
    given = (pair for table in (values, *values.values()) if isinstance(table, dict) for pair in table.items())
    call_id = call.issued.call.id
    return result | {key: call_id for key, value in given if type(value) is str and value == call_id and key in result}


def _spread(code: CodeType, values: dict[str, Any]) -> dict[str, Any]:
    """With `**kwargs` among the rest."""
    if not code.co_flags & inspect.CO_VARKEYWORDS:
        return values
    *named, (_, rest) = values.items()
    return {**dict(named), **rest}


def _offered_among(values: dict[str, Any], tool: OwnTool) -> dict[str, Any]:
    """What the model could have sent: the offered parameters, or else the one dict, model or JSON text with them."""
    if not tool.parameters:
        return values
    named = {name: value for name, value in values.items() if name in tool.properties and name != KEY_PARAMETER}
    if named or not tool.properties:
        return named
    for value in values.values():
        with suppress(ValueError):
            plain = json.loads(value) if isinstance(value, str) else to_jsonable_python(value)
            # A framework may hand over the whole call, with its id and name beside the arguments.
            for table in (plain, *plain.values()) if isinstance(plain, dict) else ():
                if isinstance(table, dict) and table.keys() & tool.properties.keys():
                    return table
    # The body may have names of its own for them.
    plain_values = [value for value in values.values() if isinstance(value, str | int | float | list | dict)]
    return dict(zip(tool.properties, plain_values, strict=False))


def _as_sent(tool: OwnTool, function: FunctionType, values: dict[str, Any]) -> dict[str, Any]:
    """Without what a framework passes beside the model's arguments."""
    hidden = {KEY_PARAMETER, *injected_parameters(function) - tool.properties.keys()}
    return {name: value for name, value in values.items() if name not in hidden}
