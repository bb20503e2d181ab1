"""Keeps each answer to an `interrupt()` with the call that asked for it.

LangGraph runs a resumed node again and deals out its answers in the order of asking. That order changes when threads
race, or when the journal answers a write, which then asks nothing. One call would be dealt another's yes.
"""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config
from langgraph._internal._constants import CONFIG_KEY_SCRATCHPAD, CONFIG_KEY_SEND, RESUME
from langgraph.errors import GraphInterrupt

from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.threads import off_loop_if


@dataclass(slots=True)
class _Asker:
    call_id: str
    questions: int = 0
    position: int = -1
    """That of its latest question among the node's."""


_asker: ContextVar[_Asker] = ContextVar("asker")
_dealing = threading.Lock()


class _Dealer:
    """In place of a node's count of its interrupts. `owners` has the call that each answer is for."""

    def __init__(self, node: Any, owners: list[str] | None) -> None:
        self._the_node = _Asker("", node.interrupt_counter())
        if owners and len(owners) > len(node.resume) and (answer := node.get_null_resume(True)) is not None:
            node.resume.append(answer)  # Or the next call to ask would take it.
        self.owners = owners[: len(node.resume)] if owners else [""] * self._the_node.questions
        self.pause: GraphInterrupt | None = None

    def __call__(self) -> int:
        asker = _asker.get(self._the_node)
        with _dealing:
            if self.owners.count(asker.call_id) <= asker.questions:
                self.owners.append(asker.call_id)
            asker.position = [at for at, owner in enumerate(self.owners) if owner == asker.call_id][asker.questions]
        asker.questions += 1
        return asker.position


@asynccontextmanager
async def with_own_answers(run: FrameworkRun, call_id: str, *, blocking: bool) -> AsyncIterator[None]:
    """Around one try at a tool. The node pauses on the first question only, and who asked it is stored."""
    settings = (var_child_runnable_config.get() or {}).get("configurable", {})
    node: Any = settings.get(CONFIG_KEY_SCRATCHPAD)
    if node is None or not (journal := run.guards.effect_journal):
        yield
        return
    store, name = journal.store, f"askers:{settings.get('checkpoint_ns')}"
    slow = store.remote and not blocking
    resumed = node.resume or node.get_null_resume(False) is not None
    known = await off_loop_if(slow, lambda: store.get(run.session, name)) if resumed else None
    with _dealing:
        if not isinstance(dealer := node.interrupt_counter, _Dealer):
            object.__setattr__(node, "interrupt_counter", dealer := _Dealer(node, known and known.value))

    def note() -> None:
        owners = [*dealer.owners[: len(node.resume)], call_id]
        while not store.put(run.session, name, owners, replacing=store.get(run.session, name)):
            pass

    token = _asker.set(asker := _Asker(call_id))
    try:
        yield
    except GraphInterrupt as pause:
        with _dealing:
            dealer.pause = dealer.pause or pause
        if dealer.pause is not pause:
            raise dealer.pause from None
        if asker.position >= len(node.resume):  # Otherwise it is a subgraph's question, which has its own answers.
            await off_loop_if(slow, note)
        raise
    finally:
        _asker.reset(token)
        if node.resume:  # `interrupt()` saves the answers only as far as the one that it gave.
            settings[CONFIG_KEY_SEND]([(RESUME, node.resume)])
