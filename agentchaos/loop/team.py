"""Several agents that pass one conversation between them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from agentchaos.guards.steps.handoffs import Contract
from agentchaos.guards.tools import ToolDefinition


@dataclass(frozen=True, kw_only=True)
class Role:
    name: str
    instructions: str
    tools: Sequence[str] = ()
    accepts: Contract = field(default_factory=lambda: {"type": "object"})
    """What a handoff to this role must carry."""
    transfers_to: Sequence[str] | None = None
    """None means every other role."""

    @property
    def transfer(self) -> ToolDefinition:
        schema = self.accepts if isinstance(self.accepts, Mapping) else self.accepts.model_json_schema()
        return ToolDefinition(f"transfer_to_{self.name}", f"Hand the task to {self.name}.", schema)

    def reaches(self, other: "Role") -> bool:
        return other is not self and (self.transfers_to is None or other.name in self.transfers_to)


def supervised(supervisor: Role, *workers: Role) -> tuple[Role, ...]:
    """A team in which the supervisor starts, and workers hand back only to it."""
    return (supervisor, *(replace(worker, transfers_to=[supervisor.name]) for worker in workers))
