"""What is behind a tool that an agent offers."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(kw_only=True)
class FoundTool:
    name: str
    kind: Literal["function", "schema", "agent", "unknown"] = "unknown"
    """A `function` has a double, so it is safe to call. An `agent` is a handoff or a sub-agent, and is safe too.

    A `schema` has no body that could be found, and the agent's code may act on it by hand.
    """
    args: dict[str, Any] = field(default_factory=dict)
    """Arguments that it accepts."""
