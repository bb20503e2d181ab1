"""Putting this process inside a world."""

from collections.abc import Collection
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Protocol

from agentchaos.clock.patches import Patches
from agentchaos.clock.scheduler import Cause
from agentchaos.clock.simulated import SimulatedClock
from agentchaos.history import Blocked, GuardFired, RealTime
from agentchaos.job import guard_listeners
from agentchaos.scenario.spec import Scenario
from agentchaos.world.net.block import block_network, safe_environment
from agentchaos.world.side_services import refuse_unspoken, serve_side_request
from agentchaos.world.world import World

# Each HTTP client, and the module of ours that serves it.
HTTP_CLIENTS = {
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
    @property
    def max_real_seconds(self) -> float: ...
    @property
    def real_io_seconds(self) -> float: ...


class _Timekeeper:
    """Puts what the clock sees into the history."""

    def __init__(self, world: World) -> None:
        self._world = world

    def halt(self, cause: Cause, detail: str) -> None:
        self._world.halt(cause, detail)

    def progress(self) -> int:
        return len(self._world.memory.history.events)

    def note_real_time(self, beside: str, outrun: bool) -> None:
        """Once for each stretch between two other events, or a poller would pass for progress."""
        last = next(reversed(self._world.memory.history.events), None)
        if not isinstance(last, RealTime) or (outrun and not last.outrun):
            self._world.record(RealTime(agent=last.agent if last else 0, beside=beside, outrun=outrun))


def enter(patches: Patches, world: World, clock: SimulatedClock, bounds: Bounds) -> None:
    def on_guard(guard: str, detail: str, stopped: bool) -> None:
        world.record(GuardFired(agent=world.caller() or 0, guard=str(guard), detail=str(detail), stopped=stopped))

    patches.environment(safe_environment() | bounds.env)
    block_network(patches, bounds.allow_hosts, lambda to: world.record(Blocked(agent=world.caller() or 0, address=to)))
    world.services.append(partial(refuse_unspoken, world, bounds.allow_hosts))
    _serve_clients(patches, world)
    guard_listeners.append(on_guard)
    patches.callback(guard_listeners.remove, on_guard)
    clock.start(
        patches,
        _Timekeeper(world),
        max_seconds=bounds.max_simulated_seconds,
        watchdog_seconds=bounds.watchdog_seconds,
        max_real_seconds=bounds.max_real_seconds,
        real_io_seconds=bounds.real_io_seconds,
        seed=world.seed,
    )


def serve_embeddings(patches: Patches) -> None:
    """For an import, which may build an index before there is a run."""
    world = World(Scenario.model_construct(model=[]), SimulatedClock(), max_requests=0)
    world.services.append(lambda request, agent: serve_side_request(world, request, 0))
    _serve_clients(patches, world)


def _serve_clients(patches: Patches, world: World) -> None:
    def serve(transport: str, client: ModuleType) -> None:
        import_module(f"agentchaos.world.net.{transport}").install(patches, world, client)

    for client, transport in HTTP_CLIENTS.items():
        patches.when_imported(client, partial(serve, transport))
