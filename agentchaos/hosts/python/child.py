"""One life of the agent's process: from its start, or restart, to its end or death."""

import os
import pickle
import random
import signal
import ssl
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from agentchaos.clock.patches import Patches
from agentchaos.clock.simulated import SimulatedClock
from agentchaos.errors import describe_error
from agentchaos.history import AnyEvent, Halted
from agentchaos.hosts.cleanup import end_with_parent, keep_temporary_files_in
from agentchaos.hosts.containment.enclosure import Enclosure
from agentchaos.hosts.containment.inherited import Descriptor, open_again
from agentchaos.hosts.containment.refusals import Refusals
from agentchaos.hosts.extensions import load_file_as
from agentchaos.hosts.python.clues import notice_handoffs, notice_sources
from agentchaos.hosts.python.debugger import Debugger, Terminal
from agentchaos.hosts.python.fleet import run_fleet
from agentchaos.hosts.python.preload import watch_first_uses
from agentchaos.hosts.python.target import Target, find_function, job_target
from agentchaos.hosts.python.versions import notice_libraries
from agentchaos.hosts.shown_output import redact_output
from agentchaos.profile import Profile
from agentchaos.scenario.spec import Scenario
from agentchaos.secret_values import secrets_around
from agentchaos.settings import Project
from agentchaos.world.build import build_world
from agentchaos.world.interception import enter, serve_embeddings
from agentchaos.world.net.block import block_network

EVENTS, FINISHED = "events", "finished"
COULD_NOT_RECORD = 117
"""The child's exit status when its history could not be written."""
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


@dataclass(frozen=True)
class ChildRun:
    project: Project
    extensions: dict[str, str]
    scenario: dict[str, Any]
    seed: int
    epoch: float
    folder: Path
    past: list[AnyEvent]
    own_modules: list[str]
    """The target's own code, which a restart must run anew."""
    profile: Profile
    enclosure: Enclosure
    refusals: Refusals
    inherited: Collection[Descriptor]
    """What the import left open."""
    terminal: Terminal | None


def import_safely(project: Project, extensions: dict[str, str], seed: str, refusals: Refusals) -> Target:
    seed_randomness(seed)
    sys.breakpointhook = lambda *args, **kwargs: None  # There is no terminal yet.
    with Patches() as patches:
        block_network(patches, project.allow_hosts, refusals.add)
        serve_embeddings(patches)
        for name, file in extensions.items():
            load_file_as(name, file)
        return load_target(project)


def load_target(project: Project) -> Target:
    if project.has_own_tools:
        from agentchaos.hosts.python.user_target import load_own_target

        return load_own_target(project)
    return job_target(find_function(project.target_name), project)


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


def run_child(run: ChildRun, warm: Target | None) -> NoReturn:
    """The child's main. Each event goes to the file at once, so the history survives a kill."""
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    end_with_parent(by=_KILL)
    keep_temporary_files_in(run.folder)
    if warm is None:
        run.enclosure.adopt_interpreter()
        if run.project.show_output:
            redact_output(secrets_around(run.project.folder))
    else:
        for descriptor in run.inherited:
            open_again(descriptor)
    log = open(run.folder / EVENTS, "ab")  # noqa: SIM115
    first_uses, new_variables = watch_first_uses(), watch_environment()

    def end() -> NoReturn:
        with _or_give_up():
            (run.folder / FINISHED).write_bytes(pickle.dumps(first_uses()))
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        os._exit(0)

    def on_event(event: AnyEvent) -> None:
        with _or_give_up():
            while new_variables:
                log.write(pickle.dumps(new_variables.pop()))
            log.write(pickle.dumps(event))
            log.flush()
        if isinstance(event, Halted):
            end()

    try:
        skip_certificates(run.project)
        target = _fresh_target(run, warm)
        scenario, project = Scenario.model_validate(run.scenario), run.project
        clock = SimulatedClock(epoch=run.epoch, elapsed=run.past[-1].at if run.past else 0)
        world = build_world(
            scenario,
            clock,
            seed=run.seed,
            epoch=run.epoch,
            past=run.past,
            profile=run.profile,
            answer_tool=project.answer_tool,
        )
        world.on_event = on_event
        run.refusals.report_to(world)
        world.on_kill = lambda agent: os.kill(os.getpid(), _KILL)
        seed_randomness(f"{run.seed}/{len(run.past)}")
        patches = Patches()
        # CrewAI would otherwise reset a database in the user's home folder.
        patches.environment({"CREWAI_STORAGE_DIR": str(run.folder / "crewai")})
        enter(patches, world, clock, project)
        if run.profile.marked:
            notice_sources(world, run.own_modules)
            if not project.has_own_tools:
                notice_handoffs(world)
        if run.profile.rehearsing:
            world.on_request.append(lambda conversation: notice_libraries(world))
            patches.when_imported("agentchaos.server.mcp", lambda module: world.notice("mcp", {}))
        target.install(patches, world)
        debugger = Debugger(run.terminal, world, run.folder)
        sys.breakpointhook, world.on_raise = debugger.at_breakpoint, debugger.after
        run_fleet(world, clock, target, run.folder)
    except Exception as error:
        on_event(Halted(cause="harness", detail=describe_error(error)))
    end()


@contextmanager
def _or_give_up() -> Iterator[None]:
    """The agent must not be handed an error of ours, and then be judged on it."""
    try:
        yield
    except OSError:
        os._exit(COULD_NOT_RECORD)


def watch_environment() -> list[dict[str, str]]:
    """For good. The list gets each variable that is set from now on, since it may be a secret."""
    variables, put = [], os.putenv

    def put_and_note(name: Any, value: Any) -> None:
        put(name, value)
        variables.append({os.fsdecode(name): os.fsdecode(value)})

    os.putenv = put_and_note
    return variables


def _fresh_target(run: ChildRun, warm: Target | None) -> Target:
    """What a module made at import, such as a random run id, does not survive a real crash."""
    seed = f"import/{len(run.past)}"
    if warm is None:
        return import_safely(run.project, run.extensions, seed, run.refusals)
    if not run.past:
        return warm
    previous = {name: sys.modules.pop(name) for name in run.own_modules}
    try:
        return import_safely(run.project, {}, seed, run.refusals)
    except Exception:  # Say a module that registers itself with a library, which remembers it.
        sys.modules.update(previous)
        return warm
