"""Which guards a run uses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ParamSpec

from agentchaos.guards.calls.approval import Approval
from agentchaos.guards.calls.breaker import Breaker
from agentchaos.guards.calls.effect_journal import EffectJournal
from agentchaos.guards.calls.fallback import ModelFallback
from agentchaos.guards.calls.limits import ConcurrencyCap, RateLimit
from agentchaos.guards.calls.offloading import Offloading
from agentchaos.guards.calls.reply_check import ReplyCheck
from agentchaos.guards.calls.result_gate import ResultGate
from agentchaos.guards.calls.retry import Retry
from agentchaos.guards.calls.timeouts import ModelTimeout, ToolTimeout
from agentchaos.guards.steps.budget import Budget, StepCeiling
from agentchaos.guards.steps.checkpoint import Checkpoint
from agentchaos.guards.steps.compaction import Compaction
from agentchaos.guards.steps.dispatch import Dispatch
from agentchaos.guards.steps.grounding import Grounding
from agentchaos.guards.steps.handoffs import ConflictRule, HandoffContract, HandoffLimit
from agentchaos.guards.steps.narrowing import ToolNarrowing
from agentchaos.guards.steps.no_progress import NoProgress
from agentchaos.guards.steps.sessions import Sessions
from agentchaos.guards.steps.tasks import Cancellation, EarlyStop

if TYPE_CHECKING:
    from agentchaos.guards.storage.store import Store

_Fields = ParamSpec("_Fields")
# Guards that are settings of another: the field that holds each, by name.
_NESTED = {
    "jitter": ("jitter", ("tool_retry", "model_retry")),
    "pinning": ("pinning", ("compaction",)),
    "sticky-facts": ("sticky_facts", ("compaction",)),
}


@dataclass(frozen=True, kw_only=True)
class Guards:
    """None switches a guard off. Those that need a store are set by `on`."""

    step_ceiling: StepCeiling | None = field(default_factory=StepCeiling)
    no_progress: NoProgress | None = field(default_factory=NoProgress)
    budget: Budget | None = None
    cancellation: Cancellation | None = field(default_factory=Cancellation)
    grounding: Grounding | None = None
    compaction: Compaction | None = field(default_factory=Compaction)

    reply_check: ReplyCheck | None = field(default_factory=ReplyCheck)
    model_retry: Retry | None = field(default_factory=lambda: Retry(attempts=5))
    model_timeout: ModelTimeout | None = field(default_factory=ModelTimeout)
    model_fallback: ModelFallback | None = None
    rate_limit: RateLimit | None = None
    concurrency_cap: ConcurrencyCap | None = None
    breaker: Breaker | None = field(default_factory=Breaker)

    dispatch: Dispatch | None = field(default_factory=Dispatch)
    result_gate: ResultGate | None = field(default_factory=ResultGate)
    tool_retry: Retry | None = field(default_factory=Retry)
    tool_timeout: ToolTimeout | None = field(default_factory=ToolTimeout)
    approval: Approval | None = field(default_factory=Approval)
    early_stop: EarlyStop | None = None
    tool_narrowing: ToolNarrowing | None = None

    handoff_limit: HandoffLimit | None = field(default_factory=HandoffLimit)
    handoff_contract: HandoffContract | None = field(default_factory=HandoffContract)
    conflict_rule: ConflictRule | None = None

    checkpoint: Checkpoint | None = None
    sessions: Sessions | None = None
    effect_journal: EffectJournal | None = None
    offloading: Offloading | None = None

    @classmethod
    def on(cls: Callable[_Fields, Guards], store: Store, *args: _Fields.args, **overrides: _Fields.kwargs) -> Guards:
        """The default guards, with all that keep state using `store`."""
        stored: dict[str, Any] = {
            "checkpoint": Checkpoint(store),
            "sessions": Sessions(store),
            "effect_journal": EffectJournal(store),
            "offloading": Offloading(store),
        }
        return cls(*args, **{**stored, **overrides})

    def __post_init__(self) -> None:
        if self.checkpoint and self.sessions and self.checkpoint.store is not self.sessions.store:
            raise ValueError("the checkpoint and the sessions write one log, so they need the same store")

    @staticmethod
    def names() -> tuple[str, ...]:
        """The names that guards report themselves by."""
        return (*dict.fromkeys(_name(each.name) for each in fields(Guards)), *_NESTED)

    def without(self, *names: str) -> Guards:
        if unknown := set(names) - set(self.names()):
            raise ValueError(f"no guard is named {', '.join(sorted(unknown))}; choose from {self.names()}")
        changes: dict[str, Any] = {}
        for setting, holders in (_NESTED[name] for name in names if name in _NESTED):
            for holder in holders:
                if guard := changes.get(holder, getattr(self, holder)):
                    changes[holder] = replace(guard, **{setting: None})
        changes |= {each.name: None for each in fields(self) if _name(each.name) in names}
        return replace(self, **changes)


def _name(field_name: str) -> str:
    return "retry" if field_name.endswith("_retry") else field_name.replace("_", "-")
