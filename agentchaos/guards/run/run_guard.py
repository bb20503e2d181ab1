"""The object that an application makes once, and that guards each of its agent's runs."""

import uuid
import weakref
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from agentchaos.guards.calls.approval import Approval
from agentchaos.guards.calls.breaker import Breaker
from agentchaos.guards.messages import DEFAULT_WINDOW
from agentchaos.guards.run.formats import ChatFormat, MessageFormat
from agentchaos.guards.run.framework_run import FrameworkRun
from agentchaos.guards.run.guard_set import Guards
from agentchaos.guards.run.policy import RunPolicy
from agentchaos.guards.scope import is_inside_run
from agentchaos.guards.steps.handoffs import Contract
from agentchaos.guards.steps.sessions import Sessions
from agentchaos.guards.storage.store import Store

# Agents are often built for each request, and a breaker of their own would never learn that a service is dead.
_breaker = Breaker()


class RunGuard:
    def __init__(
        self,
        store: Store | str | Path | None = None,
        *,
        writes: Collection[str] | None = None,
        reads: Collection[str] | None = None,
        dangerous: Collection[str] = (),
        approve: Callable[[str, Mapping[str, Any]], bool | Awaitable[bool]] | None = None,
        repeatable: Collection[str] = (),
        keyed: Collection[str] = (),
        handoffs: Collection[str] | Mapping[str, Contract | None] = (),
        session: str | None = None,
        session_seconds: float | None = Sessions.lifetime_seconds,
        context_window: int = DEFAULT_WINDOW,
        summary_model: Any = None,
        **guards: Any,
    ) -> None:
        """`store` is a `Store`, or the path or URL of one. Tools go by name.

        Once `writes` is given, every other tool is a read, unless `reads` is given too. A tool that neither covers
        gets the care of a write. `keyed` tools accept `idempotency_key=` without showing it. `handoffs` pass the
        task to another agent, and may map to what their arguments must fit. `session` is for a guard that serves one
        conversation, and `session_seconds` is how long an idle one is kept. Any other keyword sets a field of `Guards`,
        such as `budget=Budget(usd=1)`.
        """
        given = store
        store = given if isinstance(given, Store) else Store(given)
        defaults: dict[str, Any] = {"breaker": _breaker, "sessions": Sessions(store, session_seconds)}
        if approve:
            defaults["approval"] = Approval(approve, store=store)
        self.session = session
        self.policy = RunPolicy(
            guards=Guards.on(store, **{**defaults, **guards}),
            writes=writes,
            reads=reads,
            dangerous=dangerous,
            repeatable=repeatable,
            keyed=keyed,
            handoffs=handoffs,
            context_window=context_window,
            summary_model=summary_model,
        )
        if store is not given:
            weakref.finalize(self.policy, store.close)

    def open(self, session: str | None = None, form: MessageFormat | None = None, *, part: str = "") -> FrameworkRun:
        """The guards of one run. With no session, nothing outlives it. Messages are Chat Completions' by default.

        `part` names a sub-agent's run, which shares the session but has a history and turns of its own. A run
        that a tool opens in its own session is one.
        """
        session = session or self.session
        if session and not part and is_inside_run(session):
            part = uuid.uuid4().hex
        if sessions := self.policy.guards.sessions:
            sessions.sweep_memory()  # A framework that keeps the conversation never opens a session.
        return FrameworkRun(
            self.policy, session or uuid.uuid4().hex, form or ChatFormat(), named=bool(session), part=part
        )

    def aside(self, form: MessageFormat | None = None) -> FrameworkRun:
        """For requests that are no steps of the agent, such as a guardrail's. They are retried, timed and checked."""
        return FrameworkRun(self._aside_policy, uuid.uuid4().hex, form or ChatFormat(), named=False)

    def inside(self, run: FrameworkRun, form: MessageFormat) -> FrameworkRun:
        """For the requests of a sub-agent whose tools are called through `run`. The two share stored results."""
        run.sub_agents.append(FrameworkRun(self._inside_policy, run.session, form, named=False))
        return run.sub_agents[-1]

    @cached_property
    def _inside_policy(self) -> RunPolicy:
        guards = self.policy.guards.without("checkpoint", "sessions", "effect-journal", "grounding")
        return replace(self.policy, guards=guards)

    @cached_property
    def _aside_policy(self) -> RunPolicy:
        guards = self._inside_policy.guards.without("offloading", "compaction", "model-fallback")
        return replace(self.policy, guards=guards)
