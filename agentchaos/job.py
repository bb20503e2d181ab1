"""What a target is given, and what it may say about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

Offer = Literal["guards", "turns", "expiry", "budget", "approval", "handoffs"]
_Target = TypeVar("_Target", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class Budget:
    """What a run may spend. None means no limit. Rate and concurrency cover the whole fleet."""

    tokens: int | None = None
    usd: float | None = None
    seconds: float | None = None
    requests_per_minute: int | None = None
    concurrent_requests: int | None = None
    usd_per_million_input_tokens: float = 2.5
    usd_per_million_output_tokens: float = 10.0

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        """In US dollars."""
        inputs = input_tokens * self.usd_per_million_input_tokens
        return (inputs + output_tokens * self.usd_per_million_output_tokens) / 1e6


@dataclass(frozen=True, kw_only=True)
class Role:
    """One agent of a team. The others reach it through a tool named `transfer_to_<name>`."""

    name: str
    instructions: str
    tools: tuple[str, ...] = ()
    accepts: Mapping[str, Any] = field(default_factory=lambda: {"type": "object"})
    """The JSON Schema of the data that a handoff to this role must carry."""


def _deny(tool: str, arguments: Mapping[str, Any]) -> bool:
    return False


@dataclass(frozen=True, kw_only=True)
class Job:
    """One run of an agent. The fields from `budget` on matter only to a target that `offers` them."""

    task: str
    instructions: str
    tools: list[Callable[..., Any]]
    write_tools: frozenset[str]
    session_id: str
    state_dir: Path
    resumed: bool
    context_window: int
    async_tools: list[Callable[..., Any]] = field(default_factory=list)
    """The same tools as coroutine functions. Cancelling one before its effect prevents the effect."""

    budget: Budget = Budget()
    session_seconds: float | None = None
    """How long an idle session lives."""
    dangerous_tools: frozenset[str] = frozenset()
    approve: Callable[[str, Mapping[str, Any]], bool] = _deny
    """Asks a person whether a dangerous tool may run with these arguments."""
    team: tuple[Role, ...] = ()
    """The first role starts."""
    advisers: frozenset[str] = frozenset()
    """Tools that are other agents. Each returns a `decision` on the same question."""


def offers(*features: Offer) -> Callable[[_Target], _Target]:
    """Declare what a target supports, so that the scenarios that need it run instead of being skipped."""
    if unknown := set(features) - set(get_args(Offer)):
        raise ValueError(f"cannot offer {', '.join(sorted(unknown))}; choose from {', '.join(get_args(Offer))}")

    def declare(target: _Target) -> _Target:
        target.__dict__["agentchaos_offers"] = frozenset(features)
        return target

    return declare


guard_listeners: list[Callable[[str, str, bool], None]] = []


def guard_fired(guard: str, detail: str = "", *, stopped: bool = False) -> None:
    """Report that a guard acted, and whether it stopped the run. Outside a test this does nothing."""
    for listener in guard_listeners:
        listener(guard, detail, stopped)
