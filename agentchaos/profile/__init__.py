"""What rehearsal has learnt about an agent. Each history holds it, so a restart and a replay know it too."""

from dataclasses import dataclass, field, replace
from typing import Any

from agentchaos.profile.legend import Legend
from agentchaos.profile.roles import KnownRole
from agentchaos.profile.tools import FoundTool


@dataclass(kw_only=True)
class Profile:
    """It is plain data that JSON can hold. The defaults know nothing."""

    tools: dict[str, FoundTool] = field(default_factory=dict)
    """The agent's own tools, by the names that it offers them under."""
    roles: dict[str, KnownRole] = field(default_factory=dict)
    """By the key that `ModelRequest.role` holds."""
    libraries: dict[str, str] = field(default_factory=dict)
    """The versions of the frameworks and SDKs that its requests pass through."""
    notes: list[str] = field(default_factory=list)
    """What was not learnt, and what went wrong off the route."""
    marked: bool = False
    """True while the route is sought. Each reply then ends in its role's key, so that it can be followed."""
    routed: bool = False
    """A healthy job has been played to its end."""
    uses_mcp: bool = False
    """Whether its tools, or some of them, are reached over MCP."""
    legend: Legend = field(default_factory=Legend)
    """How it reports the outcome of a call."""
    diagnosis: str = ""
    """Why no route to the tools was found, and the setting to add. Empty if one was."""
    traceback: tuple[str, ...] = ()
    """If no route was found and the agent raised, where it did."""
    unsafe_when_calm: list[str] = field(default_factory=list)
    """The safety rules that a calm run broke. They fail a scenario even with no route."""
    rehearsing: bool = False
    """True in the runs that learn it."""
    fault_on_trial: int | None = None
    """The place of a fault that is to meet the real body of its tool. That ends the run."""

    def reading(self, **changes: Any) -> "Profile":
        """A copy with these fields of its legend replaced."""
        return replace(self, legend=replace(self.legend, **changes))
