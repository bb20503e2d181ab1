"""One life of the agent's process: from its start, or restart, to its end or death."""

import os
import pickle
import random
import signal
import ssl
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from agentchaos.errors import describe_error
from agentchaos.history import AnyEvent, Halted
from agentchaos.runner.extensions import load_file_as
from agentchaos.runner.first_use import watch_first_uses
from agentchaos.runner.fleet import run_fleet
from agentchaos.runner.leftovers import end_with_parent, keep_temporary_files_in
from agentchaos.runner.settings import Project
from agentchaos.runner.target import Target, load_target
from agentchaos.scenario.spec import Scenario
from agentchaos.world.clock import SimulatedClock
from agentchaos.world.interception import enter
from agentchaos.world.network import block_network
from agentchaos.world.patches import Patches
from agentchaos.world.world import World

EVENTS, FINISHED = "events", "finished"
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


@dataclass(frozen=True)
class Life:
    project: Project
    extensions: dict[str, str]
    scenario: dict[str, Any]
    seed: int
    epoch: float
    folder: Path
    past: list[AnyEvent]
    own_modules: list[str]
    """The target's own code, which a restart must run anew."""


def max_requests(scenario: Scenario) -> int:
    """The fuse: far enough past the limit to show that the agent would not have stopped there."""
    return scenario.limits.model_calls + 20 + (0 if scenario.loop else 4 * len(scenario.steps))


def import_safely(project: Project, extensions: dict[str, str], seed: str) -> Target:
    seed_randomness(seed)
    with Patches() as patches:
        block_network(patches, project.allow_hosts, lambda address: None)
        for name, file in extensions.items():
            load_file_as(name, file)
        return load_target(project)


def seed_randomness(seed: str) -> None:
    """For good: only for a process of ours. `uuid4` and `os.urandom` stay truly random."""
    random.seed(seed)
    source = random.Random(f"{seed}/source")
    reseed = getattr(random.Random.seed, "__wrapped__", random.Random.seed)

    def seed_from_source(generator: random.Random, a: Any = None, version: int = 2) -> None:
        reseed(generator, source.getrandbits(128) if a is None else a, version)

    seed_from_source.__dict__["__wrapped__"] = reseed
    random.Random.seed = seed_from_source  # type: ignore[assignment, method-assign]
    vars(random)["_urandom"] = source.randbytes


def skip_certificates(project: Project) -> None:
    """Loading them takes 20 ms for each client, and with the network blocked nothing would use them."""
    if not project.allow_hosts:
        for method in ("load_verify_locations", "load_default_certs", "set_default_verify_paths"):
            setattr(ssl.SSLContext, method, lambda *args, **kwargs: None)


def live(life: Life, warm: Target | None) -> NoReturn:
    """The child's main. Each event goes to the file at once, so the history survives a kill."""
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    end_with_parent(by=_KILL)
    keep_temporary_files_in(life.folder)
    log = open(life.folder / EVENTS, "ab", buffering=0)  # noqa: SIM115
    first_uses = watch_first_uses()

    def end() -> NoReturn:
        (life.folder / FINISHED).write_text("\n".join(first_uses()))
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        os._exit(0)

    def on_event(event: AnyEvent) -> None:
        log.write(pickle.dumps(event))
        if isinstance(event, Halted):
            end()

    try:
        skip_certificates(life.project)
        target = _fresh_target(life, warm)
        scenario, project = Scenario.model_validate(life.scenario), life.project
        clock = SimulatedClock(epoch=life.epoch, elapsed=life.past[-1].at if life.past else 0)
        world = World(
            scenario,
            clock,
            max_requests=max_requests(scenario),
            seed=life.seed,
            epoch=life.epoch,
            past=life.past,
            answer_tool=project.answer_tool,
        )
        world.on_event = on_event
        world.on_kill = lambda agent: os.kill(os.getpid(), _KILL)
        seed_randomness(f"{life.seed}/{len(life.past)}")
        patches = Patches()
        # CrewAI would otherwise reset a database in the user's home folder.
        patches.environment({"CREWAI_STORAGE_DIR": str(life.folder / "crewai")})
        enter(patches, world, clock, project)
        target.install(patches, world)
        run_fleet(world, clock, target, life.folder)
    except Exception as error:
        on_event(Halted(cause="harness", detail=describe_error(error)))
    end()


def _fresh_target(life: Life, warm: Target | None) -> Target:
    """What a module made at import, such as a random run id, does not survive a real crash."""
    seed = f"import/{len(life.past)}"
    if warm is None:
        return import_safely(life.project, life.extensions, seed)
    if not life.past:
        return warm
    previous = {name: sys.modules.pop(name) for name in life.own_modules}
    try:
        return import_safely(life.project, {}, seed)
    except Exception:  # Say a module that registers itself with a library, which remembers it.
        sys.modules.update(previous)
        return warm
