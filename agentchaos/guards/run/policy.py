"""What a user says about an agent, for the guards of all its runs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from agentchaos.guards.run.guard_set import Guards
from agentchaos.guards.run.guarded_run import READ_RESULT, ToolTraits
from agentchaos.guards.steps.handoffs import Contract


@dataclass(frozen=True, kw_only=True)
class RunPolicy:
    guards: Guards
    writes: Collection[str] | None
    reads: Collection[str] | None
    dangerous: Collection[str]
    repeatable: Collection[str]
    keyed: Collection[str]
    handoffs: Collection[str] | Mapping[str, Contract | None]
    context_window: int
    summary_model: Any

    def __post_init__(self) -> None:
        for option in ("writes", "reads", "dangerous", "repeatable", "keyed", "handoffs"):
            names = getattr(self, option) or ()
            if isinstance(names, str) or not all(isinstance(name, str) for name in names):
                raise TypeError(f'{option} takes a list of tool names, such as {option}=["send_refund"]')
        if both := set(self.reads or ()) & {*(self.writes or ()), *self.dangerous, *self.repeatable, *self.keyed}:
            raise ValueError(f"a tool cannot both write and be a read: {', '.join(sorted(both))}")

    def traits(self, tool: str) -> ToolTraits:
        dangerous, repeatable = _is_among(tool, self.dangerous), _is_among(tool, self.repeatable)
        if dangerous or repeatable or self.takes_key(tool) or _is_among(tool, self.writes or ()):
            return ToolTraits(True, dangerous, repeatable)
        is_read = self.writes is not None if self.reads is None else _is_among(tool, self.reads)
        return ToolTraits(False if is_read or tool == READ_RESULT or tool in self.handoffs else None)

    def is_write(self, tool: str) -> bool:
        return bool(self.traits(tool).writes)

    def contract(self, handoff: str) -> Contract | None:
        return self.handoffs[handoff] if isinstance(self.handoffs, Mapping) else None

    def takes_key(self, tool: str) -> bool:
        return _is_among(tool, self.keyed)


def _is_among(tool: str, names: Collection[str]) -> bool:
    """A tool in a namespace, such as `billing.refund`, also goes by its own name."""
    return tool in names or ("." in tool and tool.rpartition(".")[2] in names)
