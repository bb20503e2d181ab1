"""Keeps each answer to an `interrupt()` with the write that asked for it.

LangGraph runs a resumed node again and deals out its answers by position. A write that the journal answers asks
nothing this time, so the next one would be dealt its yes.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langgraph._internal._constants import CONFIG_KEY_SCRATCHPAD
from langgraph.errors import GraphInterrupt

from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.threads import off_loop_if


class _Position:
    """In place of a node's count of its interrupts, which can be neither read nor set."""

    def __init__(self, start: int) -> None:
        self.next = start

    def __call__(self) -> int:
        self.next += 1
        return self.next - 1


@asynccontextmanager
async def with_own_answers(run: FrameworkRun, tool: str, call_id: str, *, blocking: bool) -> AsyncIterator[None]:
    """Around one try at a tool. When a write pauses, the position of its first question is stored."""
    settings = (var_child_runnable_config.get() or {}).get("configurable", {})
    node: Any = settings.get(CONFIG_KEY_SCRATCHPAD)
    if node is None or not (journal := run.guards.effect_journal) or run.is_read(tool):
        yield
        return
    store, name = journal.store, f"asked:{settings.get('checkpoint_ns')}"
    slow = store.remote and not blocking
    if not isinstance(position := node.interrupt_counter, _Position):
        object.__setattr__(node, "interrupt_counter", position := _Position(position()))
    resumed = node.resume or node.get_null_resume(False) is not None
    if resumed and (known := await off_loop_if(slow, lambda: store.get(run.session, name))):
        # None of the answers is for a call that has never asked.
        position.next = max(position.next, known.value.get(call_id, len(node.resume)))
    first = position.next

    def note() -> None:
        while True:
            known = store.get(run.session, name)
            if store.put(run.session, name, {**(known.value if known else {}), call_id: first}, replacing=known):
                return

    try:
        yield
    except GraphInterrupt:
        await off_loop_if(slow, note)
        raise
