"""The function tools of the Agents SDK, MCP's included, called through a run's guards."""

import copy
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import Any

from agents import (
    AgentsException,
    FunctionTool,
    ModelBehaviorError,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
    default_tool_error_function,
)
from agents.mcp._compat import result_is_error
from agents.tool import (
    _FailureHandlingFunctionToolInvoker,
    resolve_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext

from agentchaos.guards.calls.base import IDEMPOTENCY_KEY, declared_result, signature_of
from agentchaos.guards.events import Stopped
from agentchaos.guards.failures import IN_DOUBT, CallFailed, ErrorResult, NotSent, failure_text
from agentchaos.guards.messages import BlockText, ToolCall, as_text
from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.run.offered import read_on, reader_definition, shows_key, with_key, without_key
from agentchaos.guards.threads import settled

Invoker = Callable[[ToolContext[Any], str], Awaitable[Any]]
_mcp_errors: ContextVar[list[bool]] = ContextVar("MCP errors")
_A_FILE = "A file was returned."


class _StoppedInTool(Stopped, AgentsException):
    """The SDK would turn any other error from a tool into a `UserError`."""


class _ReaderTool(FunctionTool):
    """It is always among an agent's tools, and is offered only once there is something to read."""


def is_reader(tool: object) -> bool:
    return isinstance(tool, _ReaderTool)


def reader_of(run: FrameworkRun) -> FunctionTool:
    async def read(context: ToolContext[Any], arguments: str) -> Any:
        return (await read_on(run, ToolCall(context.tool_call_id, name, arguments))).value

    name, description, parameters = reader_definition()
    return _ReaderTool(name, description, dict(parameters), _stopping(read), strict_json_schema=False)


def guarded_tool(tool: FunctionTool, run: FrameworkRun, around: Callable[[Invoker], Invoker]) -> FunctionTool:
    """A copy, with its approval rule, its guardrails and its timeout left as they were."""
    if tool._is_agent_tool:
        # A whole run must be neither retried nor timed as one call. Its own tools are guarded instead.
        guarded, dangerous = copy.copy(tool), run.is_dangerous(tool.qualified_name)
        guarded.on_invoke_tool = around(_stopping(_if_approved(tool, run)) if dangerous else tool.on_invoke_tool)
        return guarded
    raising = set_function_tool_failure_error_function(copy.copy(tool), None)
    guarded, call = copy.copy(raising), _GuardedCall(tool, raising.on_invoke_tool, run)
    invoke = around(_stopping(call))
    if prepare := getattr(raising.on_invoke_tool, "prepare_arguments", None):
        # An approval rule is trusted only with arguments that the SDK has checked.
        vars(invoke)["__agents_prepare_arguments__"] = lambda arguments, name: prepare(
            with_key(arguments, "unset") if call.keyed else arguments, name
        )
    if tool._mcp_server_ref and (server := tool._mcp_server_ref()):
        _note_errors_of(server)
    guarded.on_invoke_tool = _FailureHandlingFunctionToolInvoker(invoke, lambda *_: None, function_tool=guarded)
    if call.keyed:
        guarded.params_json_schema = without_key(tool.params_json_schema)
    return guarded


def _if_approved(tool: FunctionTool, run: FrameworkRun) -> Invoker:
    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        try:
            await run.approve(ToolCall(context.tool_call_id, tool.qualified_name, arguments))
        except CallFailed as denial:
            return failure_text(tool.name, denial)
        return await tool.on_invoke_tool(context, arguments)

    return invoke


def _note_errors_of(server: Any) -> None:
    """The SDK drops the flag that tells an MCP tool's error from its result."""
    call_tool = server.call_tool

    async def noting(*args: Any, **kwargs: Any) -> Any:
        result = await call_tool(*args, **kwargs)
        _mcp_errors.get([]).append(bool(result_is_error(result)))
        return result

    if getattr(call_tool, "__code__", None) is not noting.__code__:
        server.call_tool = noting


def _stopping(inner: Invoker) -> Invoker:
    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        try:
            return await inner(context, arguments)
        except Stopped as stopped:
            raise _StoppedInTool(stopped.guard, stopped.detail, stopped.user_message) from stopped.__cause__

    return invoke


class _GuardedCall:
    def __init__(self, tool: FunctionTool, raising: Any, run: FrameworkRun) -> None:
        self._tool, self._raising, self._run = tool, raising, run
        self._name = tool.qualified_name
        self.keyed = shows_key(tool.params_json_schema) and run.journals(self._name)

    async def __call__(self, context: ToolContext[Any], arguments: str) -> Any:
        whole: Any = None
        judged: Any = None
        raised: Exception | None = None

        async def invoke(added: Mapping[str, Any]) -> Any:
            nonlocal whole, judged, raised
            flagged: list[bool] = []
            token = _mcp_errors.set(flagged)
            try:
                raised, whole = None, await self._invoke(context, arguments, added)
            except Exception as error:
                raised = error
                if isinstance(error, ModelBehaviorError) and error.message.startswith("Invalid JSON input"):
                    raise NotSent("dispatch", f"{error.message}. Correct the arguments and try again.") from None
                raise
            finally:
                _mcp_errors.reset(token)
            judged = _readable(whole)
            if any(flagged):
                raise ErrorResult("result-gate", as_text(judged))
            return judged

        call = ToolCall(context.tool_call_id, self._name, with_key(arguments, None) if self.keyed else arguments)
        told = await self._run.call_tool(call, invoke, returns=self._returns, takes_key=self.keyed)
        if told.failed and raised:
            return await self._in_the_users_words(context, raised, told.value)
        if told.value is judged or (judged is not None and not told.failed and _ends_run(self._tool, context.agent)):
            return whole
        files = [] if told.failed else [block for block in _blocks(whole) if _text_of_block(block) is _A_FILE]
        return [ToolOutputText(text=as_text(told.value)), *files] if files else told.value

    @cached_property
    def _returns(self) -> Any:
        return _declared(self._tool)

    async def _invoke(self, context: ToolContext[Any], arguments: str, added: Mapping[str, Any]) -> Any:
        if self.keyed:
            context._function_tool_arguments = None
            arguments = with_key(arguments, added[IDEMPOTENCY_KEY])
        elif added and hasattr(self._tool, "__wrapped__"):
            # The key is not in the schema, so it is added once the model's arguments have been checked.
            prepared = self._raising.prepare_arguments(arguments, self._tool.name).owner(arguments, self._tool.name)
            prepared.kwargs.update(added)
            context._function_tool_arguments = prepared
        elif added:
            arguments = with_key(arguments, added[IDEMPOTENCY_KEY])
        return await self._raising(context, arguments)

    async def _in_the_users_words(self, context: ToolContext[Any], error: Exception, text: str) -> str:
        """A tool's own `failure_error_function` may be there to keep an error's text from the model."""
        wording = resolve_function_tool_failure_error_function(self._tool, context)
        if wording is default_tool_error_function:
            return text
        if wording is None:
            raise error
        worded = await settled(wording(context, error))
        return f"Error: {worded} {IN_DOUBT if IN_DOUBT in text else ''}".rstrip()


def _ends_run(tool: FunctionTool, agent: Any) -> bool:
    """Then its result is the run's answer, which no preview or caution may replace."""
    rule = getattr(agent, "tool_use_behavior", None)
    names = rule.get("stop_at_tool_names", ()) if isinstance(rule, dict) else ()
    return rule == "stop_on_first_tool" or tool.name in names or tool.qualified_name in names


def _declared(tool: FunctionTool) -> Any:
    """The SDK's own kinds of result are judged by what `_readable` makes of them, which has no type."""
    function = getattr(tool, "__wrapped__", None)
    declared = declared_result(function, signature_of(function)) if function else Any
    return Any if "agents.tool." in repr(declared) else declared


def _readable(result: Any) -> Any:
    """What the guards judge and store: the text of content blocks, and never the bytes of a file."""
    texts = [_text_of_block(block) for block in _blocks(result)]
    return BlockText("\n".join(text or "" for text in texts)) if texts and None not in texts else result


def _blocks(result: Any) -> Sequence[Any]:
    return result if isinstance(result, list | tuple) else [result]


def _text_of_block(block: Any) -> str | None:
    if isinstance(block, ToolOutputText | ToolOutputImage | ToolOutputFileContent):
        block = block.model_dump()
    if not isinstance(block, dict):
        return None
    if block.get("type") == "text" and block.keys() == {"type", "text"}:
        return str(block["text"])
    holds_file = block.keys() & {"image_url", "file_id", "file_data", "file_url"}
    return _A_FILE if block.get("type") in ("image", "file") and holds_file else None
