"""Which guards a loop uses."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any, ParamSpec

from agentchaos import guards as g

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

    step_ceiling: g.StepCeiling | None = field(default_factory=g.StepCeiling)
    no_progress: g.NoProgress | None = field(default_factory=g.NoProgress)
    budget: g.Budget | None = None
    cancellation: g.Cancellation | None = field(default_factory=g.Cancellation)
    grounding: g.Grounding | None = None
    compaction: g.Compaction | None = field(default_factory=g.Compaction)

    reply_check: g.ReplyCheck | None = field(default_factory=g.ReplyCheck)
    model_retry: g.Retry | None = field(default_factory=lambda: g.Retry(attempts=5))
    model_timeout: g.ModelTimeout | None = field(default_factory=g.ModelTimeout)
    model_fallback: g.ModelFallback | None = None
    rate_limit: g.RateLimit | None = None
    concurrency_cap: g.ConcurrencyCap | None = None
    breaker: g.Breaker | None = field(default_factory=g.Breaker)

    dispatch: g.Dispatch | None = field(default_factory=g.Dispatch)
    result_gate: g.ResultGate | None = field(default_factory=g.ResultGate)
    tool_retry: g.Retry | None = field(default_factory=g.Retry)
    tool_timeout: g.ToolTimeout | None = field(default_factory=g.ToolTimeout)
    approval: g.Approval | None = field(default_factory=g.Approval)
    early_stop: g.EarlyStop | None = None
    tool_narrowing: g.ToolNarrowing | None = None

    handoff_limit: g.HandoffLimit | None = field(default_factory=g.HandoffLimit)
    handoff_contract: g.HandoffContract | None = field(default_factory=g.HandoffContract)
    conflict_rule: g.ConflictRule | None = None

    checkpoint: g.Checkpoint | None = None
    sessions: g.Sessions | None = None
    effect_journal: g.EffectJournal | None = None
    offloading: g.Offloading | None = None

    @classmethod
    def on(cls: Callable[_Fields, Guards], store: g.Store, *args: _Fields.args, **overrides: _Fields.kwargs) -> Guards:
        """The default guards, with all that keep state using `store`."""
        stored: dict[str, Any] = {
            "checkpoint": g.Checkpoint(store),
            "sessions": g.Sessions(store),
            "effect_journal": g.EffectJournal(store),
            "offloading": g.Offloading(store),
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
