"""What a host declares of a run, beside its history."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from agentchaos.history import History
from agentchaos.profile.legend import Meaning
from agentchaos.results import Result

Observable = Literal["answer", "tools", "end", "waits"]
"""What the agent returned; what its tools did; the run up to its own end; how long it waited between tries."""


class Unfinished(NamedTuple):
    """Why a host stopped watching a run, and what the run is worth if it has broken no rule so far."""

    verdict: Literal["skipped", "inconclusive"]
    reason: str


@dataclass(frozen=True, kw_only=True)
class Observation:
    """The defaults are those of a host that sees everything. How exact its clock was is in the history."""

    offers: Collection[str] = ()
    unseen: Mapping[Observable, str] = field(default_factory=dict)
    """What it could not observe, each with the rest of a sentence that begins with a check's name."""
    unfinished: Unfinished | None = None
    suspected: Collection[str] = ()
    """The checks that an earlier play of the scenario seemed to break, unless by chance."""
    control: History | None = None
    """The same plan, played with no faults."""
    other_ways: Mapping[Meaning, Result] | None = None
    """The scenario with unknown words of the agent's read in each other way. None if the host cannot play again."""
    body_doubts: Collection[str] = ()
    """Why the code that a double replaced might have kept the run from failing."""
    needs_model: bool = True
    """False for a test that uses only the doubles, or only the clock."""
    assertion: str = ""
    """How a test's own code failed."""
    unplanned: bool = False
    """The faults were drawn by explore, with no rule in mind."""
