"""Putting this process inside a world."""

from collections.abc import Collection
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Protocol

from agentchaos.clock.patches import Patches
from agentchaos.clock.simulated import SimulatedClock
from agentchaos.history import Blocked, GuardFired
from agentchaos.job import guard_listeners
from agentchaos.world.net.block import block_network, safe_environment
from agentchaos.world.side_services import refuse_unspoken
from agentchaos.world.world import World

# Each HTTP client, and the module of ours that serves it.
_TRANSPORTS = {
    "httpx": "httpx_transport",
    "httpx2": "httpx_transport",
    "aiohttp": "aiohttp_transport",
    "lm15.transports": "lm15_transport",
    "dspy._vendor.lm15.transports": "lm15_transport",
    "urllib3": "urllib3_transport",
    "urllib.request": "urllib_transport",
}


class Bounds(Protocol):
    @property
    def allow_hosts(self) -> Collection[str]: ...
    @property
    def env(self) -> dict[str, str]: ...
    @property
    def max_simulated_seconds(self) -> float: ...
    @property
    def watchdog_seconds(self) -> float: ...


def enter(patches: Patches, world: World, clock: SimulatedClock, bounds: Bounds) -> None:
    def on_guard(guard: str, detail: str, stopped: bool) -> None:
        world.record(GuardFired(agent=world.caller() or 0, guard=str(guard), detail=str(detail), stopped=stopped))

    def serve(transport: str, client: ModuleType) -> None:
        import_module(f"agentchaos.world.net.{transport}").install(patches, world, client)

    patches.environment(safe_environment() | bounds.env)
    block_network(patches, bounds.allow_hosts, lambda to: world.record(Blocked(agent=world.caller() or 0, address=to)))
    world.services.append(partial(refuse_unspoken, world, bounds.allow_hosts))
    for client, transport in _TRANSPORTS.items():
        patches.when_imported(client, partial(serve, transport))
    guard_listeners.append(on_guard)
    patches.callback(guard_listeners.remove, on_guard)
    clock.start(
        patches,
        max_seconds=bounds.max_simulated_seconds,
        watchdog_seconds=bounds.watchdog_seconds,
        progress=lambda: len(world.memory.history.events),
        on_halt=world.halt,
    )
