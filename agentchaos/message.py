"""A message between an agent and its model, whatever the provider. Wires read it, and histories keep it."""

from dataclasses import dataclass
from typing import Literal


# Neither is frozen, which would double the cost of reading a request. Change a copy, never the original.
@dataclass(slots=True)
class WireCall:
    id: str
    """Empty where the dialect carries none."""
    name: str
    arguments: str
    """JSON text, which in a reply may be deliberately broken."""


@dataclass(slots=True)
class WireMessage:
    """One turn. Each tool result is a message of its own, whatever the dialect's grouping."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: tuple[WireCall, ...] = ()
    call_id: str = ""
    is_error: bool = False
