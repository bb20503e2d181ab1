"""Finds the run that a hook was called for, since LangGraph gives its hooks no object for one."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.runnables.config import var_child_runnable_config

from agentchaos.guards.events import Stopped
from agentchaos.guards.langchain.messages import LangChainFormat
from agentchaos.guards.langchain.models import Resting
from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.run.run_guard import RunGuard

# A run that fails is never finished. One that is forgotten too soon is rebuilt from its history and the store.
_MOST_RUNS = 2048


class _Key(NamedTuple):
    session: str | None
    subgraph: str
    task: str | None
    step: tuple[str | None, ...] = ()
    """The latest reply with calls. Parallel branches share the rest, and so may users who send their own ids."""

    def after(self, messages: Sequence[BaseMessage]) -> "_Key":
        replies = (each for each in reversed(messages) if isinstance(each, AIMessage) and each.tool_calls)
        if (reply := next(replies, None)) is None:
            return self
        if self.session:  # The user's message may be trimmed or summarised away before the turn ends.
            return self._replace(task=None, step=(reply.tool_calls[0]["id"],))
        # Some providers number their calls from 0, and with no session nothing else tells one user from the next.
        return self._replace(step=(reply.tool_calls[0]["id"], reply.id))


@dataclass
class GraphRun:
    run: FrameworkRun
    key: _Key
    keeps: bool
    """The graph has no checkpointer, so the guards keep the conversation."""
    resting: dict[int, Resting] = field(default_factory=dict)
    """By the id of each model that the run has asked."""
    stopped: Stopped | None = None
    """A stop that no other model can mend."""
    _history: list[BaseMessage] | None = None
    _known: set[str | None] = field(default_factory=set)

    async def history(self, messages: Sequence[BaseMessage], *, blocking: bool) -> Sequence[BaseMessage]:
        """The graph's messages, after any that were saved before it began."""
        if not self.keeps:
            return messages
        if self._history is None:
            self._history = await self.run.restore(messages, blocking=blocking)
        else:
            self._history += [message for message in messages if message.id and message.id not in self._known]
        self._known.update(message.id for message in messages)
        return self._history

    def cut_short_reply(self) -> AIMessage:
        """The saved reply with the calls that still have no result, for the graph to run as if it were new."""
        pending, self.run.pending = {call.id for call in self.run.pending}, ()
        reply = next(message for message in reversed(self._history or []) if isinstance(message, AIMessage))
        self._known.add(reply.id)
        return reply.model_copy(update={"tool_calls": [call for call in reply.tool_calls if call["id"] in pending]})


class GraphRuns:
    def __init__(self, guard: RunGuard) -> None:
        self._guard = guard
        self._open: OrderedDict[_Key, GraphRun] = OrderedDict()
        self._lock = threading.Lock()

    def current(self, messages: Sequence[BaseMessage], *, alone: bool = False) -> GraphRun:
        """The calls of a reply share their run. A request to the model has it `alone`, until it is put back."""
        settings = _settings()
        if alone and (again := settings.pop(_slot(settings), None)):
            self.close(again)
            return cast(GraphRun, again)
        thread = settings.get("thread_id")
        session = self._guard.session if thread is None else str(thread)
        subgraph = settings.get("checkpoint_ns", "").rpartition("|")[0]
        # `isinstance` is slow to say no for a pydantic class, and a turn can have hundreds of messages.
        task = next((message.id for message in reversed(messages) if HumanMessage in type(message).__mro__), None)
        if not (session or task):
            raise ValueError('the guards cannot tell this run from others: pass {"configurable": {"thread_id": ...}}')
        key, keeps = _Key(session, subgraph, task), thread is None and bool(session) and not subgraph
        key = key if keeps else key.after(messages)
        with self._lock:
            run = self._open.pop(key, None)
            run = run or GraphRun(self._guard.open(session, LangChainFormat(), part=subgraph), key, keeps)
            if not alone:
                self._hold(run)
            return run

    def leave_with_node(self, run: GraphRun) -> None:
        """Middleware around the guard may ask again, as a fallback does. That is still this run."""
        settings = _settings()
        settings[_slot(settings)] = run

    def put_back(self, run: GraphRun, said: Sequence[BaseMessage] = ()) -> None:
        """For the hooks that come after what the model `said`."""
        run.key = run.key if run.keeps else run.key.after(said)
        with self._lock:
            self._hold(run)

    def close(self, run: GraphRun) -> None:
        with self._lock:
            if self._open.get(run.key) is run:
                del self._open[run.key]

    def _hold(self, run: GraphRun) -> None:
        self._open[run.key] = run
        if len(self._open) > _MOST_RUNS:
            self._open.popitem(last=False)


def _settings() -> dict[str, Any]:
    return (var_child_runnable_config.get() or {}).get("configurable", {})


def _slot(settings: dict[str, Any]) -> str:
    """A graph that the node runs inherits its settings, but not its name."""
    return f"__guarded_run:{settings.get('checkpoint_ns')}"
