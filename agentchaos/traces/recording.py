"""What every format of trace is read into."""

from dataclasses import dataclass, field
from typing import Any

from agentchaos.message import WireMessage
from agentchaos.wire.neutral import OfferedTool


@dataclass
class Recording:
    messages: list[WireMessage] = field(default_factory=list)
    """A call that was tried several times has a result for each try."""
    tools: list[OfferedTool] = field(default_factory=list)
    mishaps: dict[int, list[dict[str, Any]]] = field(default_factory=dict)
    """The faults that hit the model, by the index of the message that it then gave, or never gave."""
    notes: list[str] = field(default_factory=list)
    """What was left out or assumed. They quote nothing, since they are not scrubbed."""
