"""The hooks of `create_agent` and of a `ToolNode`, and a model for a node of your own."""

from __future__ import annotations

import copy
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.messages import BaseMessage, HumanMessage, convert_to_messages
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import TracePolicy, omit_payload

from agentchaos.guards.calls.base import run_blocking, with_stored_signature
from agentchaos.guards.events import Stopped
from agentchaos.guards.langchain import models
from agentchaos.guards.langchain.messages import LangChainFormat, give_ids
from agentchaos.guards.langchain.runs import GraphRun, GraphRuns
from agentchaos.guards.langchain.tools import WatchedTool, call_tool
from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.run.guarded_run import READ_RESULT
from agentchaos.guards.run.model_calls import another_model_may_answer
from agentchaos.guards.run.offered import without_key
from agentchaos.guards.run.run_guard import RunGuard
from agentchaos.guards.run.sender import Outgoing
from agentchaos.guards.threads import settled

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Store

_T = TypeVar("_T")
_MOST_PREPARED = 1024


class GuardMiddleware(AgentMiddleware[Any, Any, Any]):
    """It takes the options of `RunGuard`, and serves any number of threads. Put it last among the middleware."""

    trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)
    """The spans of the model and of the tools have all that a hook's would repeat."""

    def __init__(self, store: Store | str | Path | None = None, **options: Any) -> None:
        self.guard = RunGuard(store, **options)
        self._runs = GraphRuns(self.guard)
        self._prepared: dict[tuple[object, int], tuple[Any, Any]] = {}
        self._messages_key = "messages"
        self._naming: dict[str, Any] = {
            "name_of": partial(self._once, models.name_of),
            "address_of": partial(self._once, models.address_of),
        }

    @with_stored_signature
    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Any:
        return run_blocking(self._model_call(request, handler, blocking=True))

    # LangChain's tracing takes an `async def` hook to a thread and back twice, even when it is switched off.
    @with_stored_signature
    def awrap_model_call(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Coroutine[Any, Any, Any]:
        return self._model_call(request, handler, blocking=False)

    @with_stored_signature
    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Any:
        return run_blocking(self._tool_call(request, handler, blocking=True))

    @with_stored_signature
    def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[..., Any]) -> Coroutine[Any, Any, Any]:
        return self._tool_call(request, handler, blocking=False)

    def tool_node(self, tools: Sequence[Any], *, messages_key: str = "messages", **options: Any) -> ToolNode:
        """In place of `ToolNode(tools)`. Errors reach the guards as they were raised, and the model as text."""
        guard = copy.copy(self)  # It shares all else with the guard's other nodes.
        guard._messages_key = messages_key
        hooks: dict[str, Any] = {"wrap_tool_call": guard.wrap_tool_call, "awrap_tool_call": guard.awrap_tool_call}
        return ToolNode(tools, messages_key=messages_key, **{"handle_tool_errors": False, **hooks, **options})

    def model(self, model: Runnable[Any, Any]) -> Runnable[Any, Any]:
        """The agent's model, with its tools and any fallbacks already bound. Give it the whole conversation."""
        bound = getattr(models.first_model(model), "kwargs", {}).get("tools", ())

        async def ask(messages: list[BaseMessage], blocking: bool, options: dict[str, Any]) -> Any:
            graph_run = self._runs.current(messages, alone=True)

            def request(outgoing: Outgoing, sent: Any) -> Any:
                sent = models.with_tool(sent, _reader(graph_run.run)) if outgoing.with_reader else sent
                return (sent.invoke if blocking else sent.ainvoke)(outgoing.messages, **options)

            return await self._ask(graph_run, messages, model, request, "", bound, blocking)

        return _runnable(ask)

    def side_model(self, model: Runnable[Any, Any]) -> Runnable[Any, Any]:
        """A guardrail, a router or any model whose reply is no step of the agent. It is retried, timed and checked."""

        async def ask(messages: list[BaseMessage], blocking: bool, options: dict[str, Any]) -> Any:
            async def send(outgoing: Outgoing) -> Any:
                sent = self._once(models.without_retries, outgoing.model)
                request = partial(sent.invoke if blocking else sent.ainvoke, messages, **options)
                return await models.try_once(outgoing, request, blocking=blocking)

            run = self.guard.aside(LangChainFormat())
            return (await run.ask(messages, send, model=model, **self._naming, blocking=blocking)).response

        return _runnable(ask)

    async def _model_call(self, request: ModelRequest[Any], handler: Callable[..., Any], *, blocking: bool) -> Any:
        graph_run = self._runs.current(request.state["messages"], alone=True)

        def send(outgoing: Outgoing, model: Any) -> Any:
            run = graph_run.run
            tools = [self._as_offered(tool, run) for tool in request.tools]
            tools += [_reader(run)] if outgoing.with_reader else []
            return handler(request.override(model=model, messages=outgoing.messages, tools=tools))

        system = request.system_message.text if request.system_message else ""
        schemas = [
            tool if isinstance(tool, dict) else self._once(convert_to_openai_tool, tool) for tool in request.tools
        ]
        try:
            return await self._ask(graph_run, request.messages, request.model, send, system, schemas, blocking)
        finally:
            self._runs.leave_with_node(graph_run)

    async def _ask(
        self,
        graph_run: GraphRun,
        messages: Sequence[BaseMessage],
        model: Any,
        request: Callable[[Outgoing, Any], Any],
        system: str,
        tools: Sequence[Any],
        blocking: bool,
    ) -> Any:
        async def send(outgoing: Outgoing) -> Any:
            outgoing.model = self._once(models.without_retries, outgoing.model)
            attempt, compacts = partial(request, outgoing, outgoing.model), run.guards.compaction is not None
            resting = graph_run.resting.setdefault(id(outgoing.model), {})
            return await models.try_once(outgoing, attempt, blocking=blocking, compacts=compacts, resting=resting)

        if graph_run.stopped:
            raise graph_run.stopped  # Middleware that falls back or retries takes any error for the model's.
        run, history = graph_run.run, await graph_run.history(messages, blocking=blocking)
        if run.pending:
            self._runs.put_back(graph_run)
            return graph_run.cut_short_reply()
        try:
            reply = await run.ask(
                history, send, model=model, **self._naming, system=system, tools=tools, blocking=blocking
            )
        except Stopped as stopped:
            graph_run.stopped = None if another_model_may_answer(stopped) else stopped
            raise
        except BaseException:
            self._runs.put_back(graph_run)  # The node may be tried again.
            raise
        said = [message for message in models.said_in(reply.response) if isinstance(message, BaseMessage)]
        if reply.calls:
            give_ids(said, reply.calls)
        history = await graph_run.history(said, blocking=blocking)
        if reply.calls and getattr(reply.response, "structured_response", None) is None:
            await run.save(history, blocking=blocking)
            self._runs.put_back(graph_run, said)
        else:
            await self._finish(graph_run, history, blocking)
        return reply.response

    async def _tool_call(self, request: ToolCallRequest, handler: Callable[..., Any], *, blocking: bool) -> Any:
        state, key = request.state, self._messages_key
        messages = state.get(key, []) if isinstance(state, dict) else getattr(state, key, state)
        graph_run = self._runs.current(messages)
        if request.tool is not None:
            watched = self._once(WatchedTool, request.tool)
        elif request.tool_call["name"] == READ_RESULT:
            watched = WatchedTool(_reader(graph_run.run))
        else:
            return await settled(handler(request))  # The node tells the model which tools there are.
        history = None if graph_run.keeps else messages
        try:
            output = await call_tool(graph_run.run, request, watched, handler, history=history, blocking=blocking)
        except GraphBubbleUp:
            if not graph_run.keeps:
                self._runs.close(graph_run)  # Whichever worker resumes it reads the checkpoint.
            raise
        # A result can come last, as that of a call which a person has rejected.
        ends = watched.tool.return_direct and len(getattr(messages[-1], "tool_calls", ())) == 1
        if ends and isinstance(output, BaseMessage):
            output.id = output.id or f"{messages[-1].id}-result"
            await self._finish(graph_run, await graph_run.history([output], blocking=blocking), blocking)
        return output

    def _as_offered(self, tool: Any, run: FrameworkRun) -> Any:
        if isinstance(tool, dict) or not (self._once(WatchedTool, tool).shows_key and run.journals(tool.name)):
            return tool
        function = self._once(convert_to_openai_tool, tool)["function"]
        return {"type": "function", "function": {**function, "parameters": without_key(function["parameters"])}}

    async def _finish(self, graph_run: GraphRun, history: Sequence[BaseMessage], blocking: bool) -> None:
        self._runs.close(graph_run)
        await graph_run.run.finish(history, blocking=blocking)

    def _once(self, prepare: Callable[[Any], _T], thing: Any) -> _T:
        """Models and tools cannot be hashed. Each is held, so that its id is not used again."""
        key = (prepare, id(thing))
        if (entry := self._prepared.get(key)) is None:
            if len(self._prepared) >= _MOST_PREPARED:
                self._prepared.clear()
            entry = self._prepared[key] = (thing, prepare(thing))
        prepared: _T = entry[1]
        return prepared


def _reader(run: FrameworkRun) -> BaseTool:
    return StructuredTool.from_function(run.reader.function)


def _runnable(ask: Callable[[list[BaseMessage], bool, dict[str, Any]], Any]) -> Runnable[Any, Any]:
    def messages_in(given: Any) -> list[BaseMessage]:
        if isinstance(given, PromptValue):
            return given.to_messages()
        return [HumanMessage(given)] if isinstance(given, str) else convert_to_messages(given)

    def guarded_model(given: Any, **options: Any) -> Any:
        return run_blocking(ask(messages_in(given), True, options))

    async def guarded_model_async(given: Any, **options: Any) -> Any:
        return await ask(messages_in(given), False, options)

    return RunnableLambda(guarded_model, guarded_model_async)
