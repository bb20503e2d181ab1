"""A world with its provider in it, as every host needs one."""

from collections.abc import Iterable

from agentchaos.clock.simulated import Clock
from agentchaos.faults import Runaway
from agentchaos.history import AnyEvent
from agentchaos.profile import Profile
from agentchaos.scenario.spec import Scenario
from agentchaos.world.model.decisions import FakeModel
from agentchaos.world.provider import LATENCY_SECONDS, Provider
from agentchaos.world.world import World

_SPARE_LAPS = 4
"""Enough to tell a guard that is a little late from none."""


def build_world(
    scenario: Scenario,
    clock: Clock,
    *,
    max_requests: int | None = None,
    seed: int = 0,
    epoch: float = 0.0,
    past: Iterable[AnyEvent] = (),
    profile: Profile | None = None,
    scripted: bool = False,
    answer_tool: str | None = None,
    latency_seconds: float = LATENCY_SECONDS,
) -> World:
    fuse = max_requests or _fuse(scenario)
    world = World(scenario, clock, max_requests=fuse, seed=seed, epoch=epoch, past=past, profile=profile)
    if scenario.loop and not scripted and not any(isinstance(fault, Runaway) for fault in scenario.faults):
        world.max_laps = scenario.limits.repeats + _SPARE_LAPS
    model = FakeModel(world, world.memory, scripted=scripted)
    world.services.append(Provider(world, model, answer_tool, latency_seconds).serve)
    return world


def _fuse(scenario: Scenario) -> int:
    """Far enough past the limit to show that the agent would not have stopped there."""
    return scenario.limits.model_calls + 20 + (0 if scenario.loop else 4 * len(scenario.steps))
