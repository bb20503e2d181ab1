"""What rehearsal has learnt about an agent. Each history holds it, so a restart and a replay know it too."""

from dataclasses import dataclass, field

from agentchaos.profile.tools import FoundTool


@dataclass(kw_only=True)
class Profile:
    """It is plain data that JSON can hold. The defaults know nothing."""

    tools: dict[str, FoundTool] = field(default_factory=dict)
    """The agent's own tools, by the names that it offers them under."""
    diagnosis: str = ""
    """Why no route to the tools was found, and the setting to add. Empty if one was."""
    rehearsing: bool = False
    """True in the runs that learn it."""
