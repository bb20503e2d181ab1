"""What the fake model knows of the ways in which an agent reports a call's outcome."""

from dataclasses import dataclass, field
from typing import Literal

Meaning = Literal["no-retry", "failure", "set-aside", "success"]
"""What an agent's own words say of a call. Where a text has marks of several, the earliest here holds.

`no-retry` is a failure after which the call must not be made again, as when a write's outcome is unknown.
`set-aside` says where to find a result that was too large to show.
"""


@dataclass(frozen=True)
class Frame:
    """The words that an agent puts around what a tool gave. A `*` stands for a number or an id that varies."""

    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


@dataclass(kw_only=True)
class Legend:
    good: list[Frame] = field(default_factory=list)
    """Around a good result."""
    errors: list[Frame] = field(default_factory=list)
    """Around the text of an exception."""
    error_words: list[str] = field(default_factory=list)
    """All that the agent says of an ordinary exception, even if it leaves the exception's text out."""
    meanings: dict[str, Meaning] = field(default_factory=dict)
    """The project's setting of that name."""
    guess: Meaning | None = None
    """How this play takes words that could mean several things. By default, as the first of them."""
