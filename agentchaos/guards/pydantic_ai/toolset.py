"""Every tool of a Pydantic AI agent, MCP's included, called through a run's guards."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pydantic_ai import ModelRetry, RunContext, ToolDefinition, ToolFailed, ToolReturn
from pydantic_ai._utils import abandon_threads_on_cancel
from pydantic_ai.messages import ToolCallPart, ToolReturnPart
from pydantic_ai.toolsets import ToolsetTool, WrapperToolset
from pydantic_core import SchemaValidator, core_schema

from agentchaos.guards.calls.base import declared_result, signature_of
from agentchaos.guards.failures import ErrorResult, describe
from agentchaos.guards.messages import BlockText, ToolCall, as_text, is_empty_list, parse_json
from agentchaos.guards.pydantic_ai.messages import pieces_of
from agentchaos.guards.run.framework_run import FrameworkRun, Told
from agentchaos.guards.run.guarded_run import READ_RESULT
from agentchaos.guards.run.offered import read_on, reader_definition, shows_key, with_key, without_key

READER: dict[str, Any] = {"agentchaos": "reader"}
"""Marks the reader. It is always in the toolset, and is offered only once there is something to read."""
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema())


@dataclass
class GuardedToolset(WrapperToolset[Any]):
    run: FrameworkRun
    asked: dict[str, ToolCall]
    """The calls as the model sent them, by their ids."""
    keyed: set[str] = field(default_factory=set)
    told: dict[str, Told] = field(default_factory=dict)
    """What the model is to be told of each call that has run."""
    _returns: dict[int, tuple[object, Any]] = field(default_factory=dict)
    """By the id of a function's schema, which is held so that the id is not used again."""

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = dict(await super().get_tools(ctx))
        for name, tool in tools.items():
            if shows_key(schema := tool.tool_def.parameters_json_schema) and self.run.journals(name):
                self.keyed.add(name)
                tools[name] = replace(tool, tool_def=replace(tool.tool_def, parameters_json_schema=without_key(schema)))
        if tools and self.run.guards.offloading and READ_RESULT not in tools:
            tools[READ_RESULT] = self._reader
        return tools

    @cached_property
    def _reader(self) -> ToolsetTool[Any]:
        name, description, parameters = reader_definition()
        reader = ToolDefinition(
            name=name, description=description, parameters_json_schema=dict(parameters), metadata=READER
        )
        return ToolsetTool(toolset=self, tool_def=reader, max_retries=1, args_validator=_ANY_OBJECT)

    def _declared(self, tool: Any) -> Any:
        while hasattr(tool, "source_tool"):
            tool = tool.source_tool
        if not (schema := getattr(getattr(tool, "call_func", None), "__self__", None)):
            return Any
        if (known := self._returns.get(id(schema))) is None:
            known = self._returns[id(schema)] = schema, _result_type(schema.function)
        return known[1]

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        call_id = ctx.tool_call_id or ""
        call = self.asked.pop(call_id, None) or ToolCall(call_id, name, as_text(tool_args))
        if name in self.keyed:
            call = call._replace(arguments=with_key(call.arguments, None))
        whole: Any = None
        judged: Any = None
        raised: Exception | None = None

        async def invoke(added: Mapping[str, Any]) -> Any:
            nonlocal whole, judged, raised
            raised = None
            try:
                with abandon_threads_on_cancel():  # Or a timeout would wait for a sync tool that hangs.
                    whole = await self.wrapped.call_tool(name, {**tool_args, **added}, ctx, tool)
            except (ModelRetry, ToolFailed) as signal:
                # Any error of an MCP server comes as one of these, so it does not prove that nothing was done.
                if type(signal.__cause__).__module__.startswith(("mcp", "fastmcp")):
                    raise ErrorResult("result-gate", signal.message) from None
                raise
            except Exception as error:
                raised = error
                raise
            judged = _readable(whole)
            return judged

        if tool.tool_def.metadata is READER:
            told = await read_on(self.run, call)
        else:
            history = None if call_id in (each.id for each in self.run.latest_calls) else pieces_of(ctx.messages)
            keyed, passed = name in self.keyed, None
            if self.run.is_dangerous(name):
                passed = parse_json(with_key(as_text(tool_args), None) if keyed else as_text(tool_args))
            told = await self.run.call_tool(
                call, invoke, history=history, returns=self._declared(tool), takes_key=keyed, passed=passed
            )
        if told.failed and raised and (hooks := ctx.root_capability):
            # The application's own words may be there to keep the error's from the model.
            asked = ToolCallPart(name, call.arguments, call_id)
            try:
                worded = await hooks.on_tool_execute_error(
                    ctx, call=asked, tool_def=tool.tool_def, args=tool_args, error=raised
                )
            except Exception as error:
                if error is not raised:
                    raise
            else:
                told = Told(told.value.replace(describe(raised), as_text(worded)), failed=True)
        self.told[call_id] = told
        if told.failed:
            raise ToolFailed(told.value)
        if isinstance(whole, ToolReturn) and isinstance(whole.content, str) and whole.content:
            whole = replace(whole, content=[whole.content])  # Which tells it from a message of the user.
        value = as_text(told.value) if is_empty_list(told.value) else told.value  # Or the model is shown a blank.
        if value is judged:
            return whole
        if files := _as_part(whole).files:
            value = [value, *files]
        return replace(whole, return_value=value) if isinstance(whole, ToolReturn) else value


def _as_part(result: Any) -> ToolReturnPart:
    return ToolReturnPart("", result.return_value if isinstance(result, ToolReturn) else result, "")


def _readable(result: Any) -> Any:
    """What the guards judge and store: neither the application's metadata, nor the bytes of a file."""
    part = _as_part(result)
    if part.files or (part.content is None and isinstance(result, ToolReturn) and result.content):
        return BlockText(part.model_response_str() or "A file was returned.")
    return part.content


def _result_type(function: Callable[..., Any]) -> Any:
    """The framework's own kinds of result are judged by what `_readable` makes of them, which has no type."""
    declared = declared_result(function, signature_of(function))
    return Any if "pydantic_ai." in repr(declared) else declared
