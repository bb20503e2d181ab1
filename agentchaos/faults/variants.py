"""How a fault tells `explore` where to try it, and with which options."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

Place = Literal["call", "answer", "summary", "read", "write"]
"""The first three are model requests, named for the reply that is due. The last two are executions of a tool."""
Requirement = Literal["parallel-calls", "no-arguments", "result", "loop", None]
"""A reply with several calls or a call without arguments, a tool that returns something, or a plan to go round."""

AT_MODEL: tuple[Place, ...] = ("call", "answer", "summary")
AT_TOOLS: tuple[Place, ...] = ("read", "write")


@dataclass(frozen=True)
class Variants:
    """Each of `options`, simplest first, is tried at each of `places`."""

    places: Sequence[Place]
    options: Sequence[Mapping[str, Any]] = ({},)
    _: KW_ONLY
    family: str = ""
    """Shared by faults that look alike to an agent. By default, the fault's name."""
    rank: int = 1000
    """Lower ranks are tried first, and count as simpler within a family."""
    requires: Requirement = None

    def __post_init__(self) -> None:
        if not self.places or not set(self.places) <= {*AT_MODEL, *AT_TOOLS}:
            raise ValueError(f"places must be a list of {', '.join((*AT_MODEL, *AT_TOOLS))}, not {self.places!r}")
