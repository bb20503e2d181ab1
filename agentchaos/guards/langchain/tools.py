"""One call of a `ToolNode`, through a run's guards."""

import functools
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolInvocationError
from langgraph.types import Command

from agentchaos.guards.calls.base import IDEMPOTENCY_KEY, declared_result, signature_of
from agentchaos.guards.failures import ErrorResult, NotSent, describe
from agentchaos.guards.langchain.interrupts import with_own_answers
from agentchaos.guards.langchain.messages import files_in, read_call, text_of, tool_message
from agentchaos.guards.messages import BlockText, as_text, is_empty_list
from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.run.offered import with_key
from agentchaos.guards.threads import in_thread, settled

_NOTHING: Any = object()


@dataclass
class _Attempt:
    added: Mapping[str, Any]
    entered: bool = False
    returned: Any = _NOTHING
    """What the function gave, before LangChain made text of it."""
    raised: Exception | None = None
    output: Any = None
    value: Any = _NOTHING


_attempt: ContextVar[_Attempt] = ContextVar("attempt")


class WatchedTool:
    """A copy of a tool whose function can be handed a key, and whose result can be checked against its type."""

    def __init__(self, tool: BaseTool) -> None:
        self.original = self.tool = tool
        self.shows_key = self.takes_key = IDEMPOTENCY_KEY in tool.args
        self.returns: Any = Any
        if not (isinstance(tool, StructuredTool) and (function := tool.coroutine or tool.func)):
            return
        signature = signature_of(function)
        self.takes_key |= IDEMPOTENCY_KEY in signature.parameters
        if tool.response_format == "content":
            self.returns = _or_any(declared_result(function, signature))

        def enter(inner: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            attempt = _attempt.get()
            attempt.entered = True
            try:
                attempt.returned = inner(*args, **{**kwargs, **attempt.added})
            except Exception as error:
                attempt.raised = error
                raise
            return attempt.returned

        @functools.wraps(function)
        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            if tool.coroutine is None:  # A hung call would hold on to a thread of the loop's pool.
                return await in_thread(lambda: enter(function, *args, **kwargs))
            attempt, running = _attempt.get(), enter(function, *args, **kwargs)
            attempt.returned = _NOTHING
            try:
                attempt.returned = await running
            except Exception as error:
                attempt.raised = error
                raise
            return attempt.returned

        @functools.wraps(tool.func or function)
        def func(*args: Any, **kwargs: Any) -> Any:
            return enter(tool.func or function, *args, **kwargs)

        self.tool = tool.model_copy(update={"func": tool.func and func, "coroutine": coroutine})


async def call_tool(
    run: FrameworkRun,
    request: ToolCallRequest,
    watched: WatchedTool,
    handler: Callable[[ToolCallRequest], Any],
    *,
    history: Sequence[BaseMessage] | None,
    blocking: bool,
) -> Any:
    call, arguments = read_call(request.tool_call), request.tool_call["args"]
    if IDEMPOTENCY_KEY in arguments and run.journals(call.name):
        call = call._replace(arguments=with_key(call.arguments, None))
    latest = _Attempt({})

    async def invoke(added: Mapping[str, Any]) -> Any:
        nonlocal latest
        attempt = latest = _Attempt(added)
        sent: Any = {**request.tool_call, "args": {**arguments, **added}} if watched.shows_key else request.tool_call
        token = _attempt.set(attempt)
        try:
            async with with_own_answers(run, call.id, blocking=blocking):
                attempt.output = await settled(handler(request.override(tool=watched.tool, tool_call=sent)))
        except ToolInvocationError as error:
            if attempt.entered:
                raise error.source from None
            raise NotSent("dispatch", error.message) from None
        finally:
            _attempt.reset(token)
        attempt.value = _value_of(attempt, watched, call.id)
        return attempt.value

    # `approve` may ask with `interrupt()` too. It is not asked again on a resume, so its answers are kept apart.
    dangerous = run.is_dangerous(call.name)
    async with with_own_answers(run, f"approval of {call.id}", blocking=blocking) if dangerous else nullcontext():
        told = await run.call_tool(
            call, invoke, history=history, returns=watched.returns, takes_key=watched.takes_key, blocking=blocking
        )
    if watched.tool.return_direct and not told.failed and latest.output is not None:
        return latest.output  # It is the run's answer, which no preview or caution may replace.
    # LangChain takes an empty list for a list of content blocks, and would show the model a blank.
    if told.value is latest.value and not told.failed and not is_empty_list(told.value):
        return latest.output
    if not told.failed and (message := _message_in(latest.output, call.id)):
        # Its files, its artifact, and a command around it, stay.
        text, files = as_text(told.value), files_in(message)
        message.content = [{"type": "text", "text": text}, *files] if files else text
        return latest.output
    text = as_text(told.value)
    if latest.raised and (worded := _message_in(latest.output, call.id)):
        # The application's own words may be there to keep the error's from the model.
        text = text.replace(describe(latest.raised), worded.text)
    return tool_message(call, text, failed=told.failed)


def _or_any(declared: Any) -> Any:
    """A command or a message is checked by its text, which has no declared type."""
    return Any if any(name in str(declared) for name in ("langgraph.types", "ToolMessage")) else declared


def _message_in(output: Any, call_id: str) -> ToolMessage | None:
    if isinstance(output, ToolMessage):
        return output if output.tool_call_id == call_id else None
    inner = output.update if isinstance(output, Command) else output
    parts = inner.values() if isinstance(inner, dict) else inner if isinstance(inner, list) else ()
    return next(filter(None, (_message_in(part, call_id) for part in parts)), None)


def _value_of(attempt: _Attempt, watched: WatchedTool, call_id: str) -> Any:
    """The result as the guards judge and store it."""
    message = _message_in(attempt.output, call_id)
    if message is None:
        return "Done."
    if message.status == "error":
        if watched.tool is not watched.original and not attempt.entered:
            raise NotSent("dispatch", message.text)
        # The node, the tool or middleware may have turned an error into text, which tells the guards less.
        raise attempt.raised or ErrorResult("result-gate", message.text)
    plain = message is attempt.output and not isinstance(attempt.returned, ToolMessage)
    if plain and attempt.returned is not _NOTHING and watched.tool.response_format == "content":
        # The bytes of a picture are no text to be measured or stored.
        return BlockText(text_of(message)) if files_in(message) else attempt.returned
    blocks = message.content if isinstance(message.content, list) else ()
    others = [block.get("type") for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
    return message.text or " ".join(f"[{kind}]" for kind in others)
