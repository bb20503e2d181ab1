"""Runs an application's own agents, with the guards around their models and tools."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agents import (
    Agent,
    FunctionTool,
    Model,
    ModelProvider,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
    Tool,
    ToolErrorFormatterArgs,
    UserError,
)
from agents._public_agent import get_public_agent
from agents.tool_context import ToolContext

from agentchaos.guards.openai_agents.items import ResponsesFormat, StoredSession
from agentchaos.guards.openai_agents.model import GuardedAgentsModel
from agentchaos.guards.openai_agents.tools import Invoker, guarded_tool, reader_of
from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.run.guarded_run import READ_RESULT
from agentchaos.guards.run.kept import KeptLog
from agentchaos.guards.run.run_guard import RunGuard
from agentchaos.guards.threads import settled

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Store

_KEPT_BY_THE_PROVIDER = ("previous_response_id", "auto_previous_response_id", "conversation_id")
_current: ContextVar[_AgentsTurn | None] = ContextVar("agents turn", default=None)
_inside_a_tool: ContextVar[Callable[[Agent[Any]], None] | None] = ContextVar("inside a tool", default=None)
"""It chooses the model of an agent that the tool runs."""


class GuardedRunner:
    """In place of `Runner`. It takes the options of `RunGuard`, and serves any number of sessions.

    A run's `session` is one of the SDK's, or the name of a conversation for the guards to keep.
    """

    def __init__(self, store: Store | str | Path | None = None, **options: Any) -> None:
        self.guard = RunGuard(store, **options)

    async def run(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        with self._guarding(starting_agent, input, options) as guarded:
            async with guarded["hooks"].seeing_tools_out():
                return await Runner.run(starting_agent, input, **guarded)

    def run_sync(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        with self._guarding(starting_agent, input, options) as guarded:
            return Runner.run_sync(starting_agent, input, **guarded)

    def run_streamed(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResultStreaming:
        with self._guarding(starting_agent, input, options) as guarded:
            result = Runner.run_streamed(starting_agent, input, **guarded)
        events: Any = result.stream_events

        async def stream_events() -> AsyncIterator[Any]:
            async with guarded["hooks"].seeing_tools_out(), aclosing(events()) as stream:
                async for event in stream:
                    yield event

        vars(result)["stream_events"] = stream_events
        return result

    @contextmanager
    def _guarding(self, agent: Agent[Any], input: Any, options: dict[str, Any]) -> Iterator[dict[str, Any]]:
        if given := [name for name in _KEPT_BY_THE_PROVIDER if options.get(name)]:
            raise UserError(f"{given[0]} hides the conversation from the guards, which need it: pass session= instead")
        session = options.get("session") or self.guard.session
        run = self.guard.open(_name_of(session), ResponsesFormat())
        if isinstance(session, str):
            session = run.sessions and StoredSession(session, KeptLog(run.sessions, session))
        config = options.get("run_config") or {}
        config = RunConfig(**config) if isinstance(config, dict) else config
        turn = _AgentsTurn(self.guard, run, config, options.get("hooks"))
        turn.passes_to(agent)
        if isinstance(input, RunState):
            turn.passes_to(input._current_agent)
        if session:
            turn.take_up_cut_turns(session)
        limit = {"max_turns": None} if run.guards.step_ceiling else {}
        tokens = _current.set(turn), _inside_a_tool.set(None)
        try:
            yield {**limit, **options, "session": session, "run_config": turn.config, "hooks": turn}
        finally:
            _current.reset(tokens[0])
            _inside_a_tool.reset(tokens[1])


def _name_of(session: Any) -> Any:
    try:
        return getattr(session, "session_id", session)
    except ValueError:  # A new `OpenAIConversationsSession` gets its id when it is first used.
        return None


def _as_an_error(error: ToolErrorFormatterArgs[Any]) -> str | None:
    """The API has no flag for a failed call, so a call that did not run is marked as the guards mark theirs."""
    return None if error.kind == "tool_exception" else f"Error: {error.default_message}"


class _GuardedModels(ModelProvider):
    """A run with this `config` asks its models through the guards."""

    def __init__(self, run: FrameworkRun, given: RunConfig) -> None:
        self._run, self._given = run, given
        self.config = replace(given, model_provider=self)
        if run.guards.dispatch:
            self.config.tool_not_found_behavior = "return_error_to_model"
            self.config.tool_error_formatter = given.tool_error_formatter or _as_an_error
        self._agent_name = ""
        self._clients: dict[object, Any] = {}

    def speak_as(self, agent: Agent[Any]) -> None:
        """The SDK asks its provider only for a model that is given by name."""
        self._agent_name, model = agent.name, self._given.model or agent.model
        self.config.model = self._wrap(model) if isinstance(model, Model) else self._given.model

    def get_model(self, model_name: str | None) -> Model:
        return self._wrap(self._given.model_provider.get_model(model_name))

    async def aclose(self) -> None:
        await self._given.model_provider.aclose()

    def _wrap(self, model: Model) -> Model:
        return GuardedAgentsModel(model, self._run, self._given.model_provider, self._agent_name, self._clients)


class _AgentsTurn(RunHooks[Any]):
    """One run. Its agents are the application's own, so that `last_agent` and a saved `RunState` stay true."""

    def __init__(self, guard: RunGuard, run: FrameworkRun, config: RunConfig, hooks: RunHooks[Any] | None) -> None:
        self._inside, self._run, self._given, self._hooks = guard.inside, run, config, hooks or RunHooks[Any]()
        self._models = _GuardedModels(run, config)
        self.config = self._models.config
        self._agents: dict[int, Agent[Any]] = {}
        self._speaker: Agent[Any] | None = None
        self._running: set[asyncio.Future[None]] = set()
        self._guarded: dict[int, tuple[FunctionTool, FunctionTool]] = {}
        self._reader = reader_of(run) if run.guards.offloading else None
        for name in ("on_llm_start", "on_llm_end", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(self._hooks, name))

    @asynccontextmanager
    async def seeing_tools_out(self) -> AsyncIterator[None]:
        """The SDK cancels the tools of a cancelled run, but does not wait for them to stop."""
        try:
            yield
        except asyncio.CancelledError:
            if self._running and self._run.guards.cancellation:
                await asyncio.wait(self._running)
            raise

    def passes_to(self, agent: Any) -> None:
        """Only this agent chooses the run's model, though a guardrail may run another of the team meanwhile."""
        self._speaker = agent
        self.adopt(agent)

    def adopt(self, agent: Any) -> None:
        """The SDK has no hook around a tool, so each agent lists its tools through the run that is under way."""
        if not isinstance(agent, Agent) or id(agent) in self._agents:
            return
        self._agents[id(agent)] = agent
        vars(agent)["get_all_tools"] = partial(_all_tools, agent)
        if hasattr(agent, "_sandbox_capability_tools"):
            vars(agent)["clone"] = partial(_clone, agent)
        for handoff in agent.handoffs:
            self.adopt(reference() if (reference := getattr(handoff, "_agent_ref", None)) else handoff)
        for tool in agent.tools:
            self.adopt(getattr(tool, "_agent_instance", None))

    def take_up_cut_turns(self, session: Any) -> None:
        """The message of a turn that was cut short, sent again, goes on with that turn."""
        theirs = self._given.session_input_callback

        async def combine(history: list[Any], new: list[Any]) -> list[Any]:
            said = [message.text for message in map(ResponsesFormat().read, new) if message.role == "user"]
            if said and await self._run.is_cut_short(history, said[-1]):
                new = []
            return await settled(theirs(history, new) if theirs else history + new)

        # Only without a callback does the SDK mend a history that its limit has cut in the middle of a step.
        settings = self._given.session_settings, getattr(session, "session_settings", None)
        if theirs or not any(each and each.limit is not None for each in settings):
            self.config.session_input_callback = combine

    def tools_of(self, agent: Agent[Any], tools: list[Tool]) -> list[Tool]:
        if id(agent) not in self._agents:
            return tools
        sandboxed = {id(tool) for tool in getattr(agent, "_sandbox_capability_tools", None) or ()}
        guarded = [
            self._guard(tool, agent) if isinstance(tool, FunctionTool) and id(tool) not in sandboxed else tool
            for tool in tools
        ]
        # The SDK lists the tools just before it chooses the model.
        if speak_as := _inside_a_tool.get():
            speak_as(agent)
        elif get_public_agent(agent) is self._speaker:
            self._models.speak_as(agent)
        if self._reader and tools and all(getattr(tool, "name", "") != READ_RESULT for tool in tools):
            guarded.append(self._reader)
        return guarded

    async def on_agent_start(self, context: Any, agent: Agent[Any]) -> None:
        self.passes_to(agent)
        await self._hooks.on_agent_start(context, agent)

    async def on_handoff(self, context: RunContextWrapper[Any], from_agent: Agent[Any], to_agent: Agent[Any]) -> None:
        self.passes_to(to_agent)
        await self._hooks.on_handoff(context, from_agent, to_agent)

    async def on_agent_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        await self._run.finish()
        await self._hooks.on_agent_end(context, agent, output)

    def _guard(self, tool: FunctionTool, agent: Agent[Any]) -> FunctionTool:
        if known := self._guarded.get(id(tool)):
            return known[1]
        guarded = guarded_tool(tool, self._run, partial(self._around, is_agent=tool._is_agent_tool))
        if any(tool is own for own in agent.tools):  # Those of an MCP server are made anew for each step.
            self._guarded[id(tool)] = tool, guarded
        return guarded

    def _around(self, inner: Invoker, *, is_agent: bool) -> Invoker:
        async def invoke(context: ToolContext[Any], arguments: str) -> Any:
            # An agent that a tool runs has a conversation of its own.
            models = _GuardedModels(self._inside(self._run, ResponsesFormat()), self._given) if is_agent else None
            context.run_config = models.config if models else self._given
            token = _inside_a_tool.set(models.speak_as if models else lambda agent: None)
            self._running.add(ended := asyncio.get_running_loop().create_future())
            try:
                return await inner(context, arguments)
            finally:
                self._running.remove(ended)
                ended.set_result(None)
                _inside_a_tool.reset(token)

        return invoke


def _clone(agent: Agent[Any], **changes: Any) -> Agent[Any]:
    """The SDK runs a clone in the place of a `SandboxAgent`."""
    clone = type(agent).clone(agent, **changes)
    if turn := _current.get():
        turn.adopt(clone)
    return clone


async def _all_tools(agent: Agent[Any], run_context: RunContextWrapper[Any]) -> list[Tool]:
    tools = await type(agent).get_all_tools(agent, run_context)
    turn = _current.get()
    return turn.tools_of(agent, tools) if turn else tools
