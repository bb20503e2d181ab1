"""A process that has imported the target but never run it, and gives each scenario a child of its own."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

from agentchaos.checks.observation import Observation
from agentchaos.clock.patches import Patches
from agentchaos.clock.support import ClockUnavailable, require_real_threads
from agentchaos.clock.tolerances import BLOCKED_ALLOWANCE
from agentchaos.clock.watchdog import past_real_limit
from agentchaos.containment import how_to_allow
from agentchaos.errors import UsageError
from agentchaos.faults.tool import Bulk
from agentchaos.faults.tool import Crash as CrashFault
from agentchaos.history import AnyEvent, Crash, Halted, History
from agentchaos.hosts.cleanup import leaving_no_process
from agentchaos.hosts.containment.enclosure import Enclosure
from agentchaos.hosts.containment.inherited import Descriptor, can_be_forked, open_descriptors
from agentchaos.hosts.host import Host
from agentchaos.hosts.python.child import (
    COULD_NOT_RECORD,
    EVENTS,
    FINISHED,
    ChildRun,
    import_safely,
    run_child,
    skip_certificates,
)
from agentchaos.hosts.python.debugger import DEBUGGED, Terminal
from agentchaos.hosts.python.preload import FirstUse, prepare
from agentchaos.hosts.schedule import MAX_CRASHES
from agentchaos.libraries import is_library_module
from agentchaos.profile import Profile
from agentchaos.scenario.spec import Scenario
from agentchaos.secret_values import secrets_among
from agentchaos.settings import Project
from agentchaos.world.bulk_text import sentences
from agentchaos.world.net.block import block_network

_DAY_SECONDS = 86_400
_BEFORE_MIDNIGHT_SECONDS = 1800
"""When a run with a cold restart begins, so that an hour down changes the date too."""


class ForkHost(Host):
    def __init__(
        self,
        project: Project,
        extensions: dict[str, str],
        enclosure: Enclosure | None = None,
        terminal: Terminal | None = None,
    ) -> None:
        super().__init__(project, enclosure)
        self._extensions, self._terminal = extensions, terminal
        skip_certificates(project)
        before = set(sys.modules)
        self._open_before, refusals = open_descriptors(), self.enclosure.refusals
        try:
            self._target = import_safely(project, extensions, "import/0", refusals)
            require_real_threads()
        except ClockUnavailable as error:
            raise UsageError(str(error)) from None
        except UsageError as error:
            if refused := refusals.take():
                raise UsageError(f"{error}\nThe import was refused {how_to_allow(refused)}") from None
            raise
        self._refused_at_import = refusals.take()
        self.secrets |= secrets_among(os.environ)  # The target may have loaded more.
        self.offers = self._target.offers | {"python"}
        package = project.target_name.partition(":")[0].partition(".")[0]
        self._own_modules = [name for name in sys.modules.keys() - before - extensions.keys() if _is_own(name, package)]
        self._prepared: set[FirstUse] = set()

    def adapt(self, scenario: Scenario) -> Scenario:
        return self._target.adapt(scenario, self.profile)

    def tools_to_play(self, definitions: list[dict[str, Any]], profile: Profile) -> list[list[str]]:
        return [self._target.tools_to_play(Scenario.model_validate(data), profile) for data in definitions]

    def play(self, scenario: Scenario, seed: int, folder: Path) -> tuple[History, Observation]:
        inherited = open_descriptors() - self._open_before
        wanted = sys.platform == "linux" if self.project.fork is None else self.project.fork
        forks = wanted and hasattr(os, "fork") and threading.active_count() == 1 and all(map(can_be_forked, inherited))
        with self.enclosure.fresh_files(after_import=forks):
            history = self._play(scenario, seed, folder, forks, inherited)
            history = self.enclosure.unless_out_of_room(history, folder)
        if (folder / FINISHED).exists():
            self._warm_up(pickle.loads((folder / FINISHED).read_bytes()))
        return history, Observation(offers=self.offers)

    def _play(
        self, scenario: Scenario, seed: int, folder: Path, forks: bool, inherited: frozenset[Descriptor]
    ) -> History:
        for fault in scenario.faults:
            if isinstance(fault, Bulk):
                sentences(fault.locale)
        # The next midnight: the same all day, and never before a time that the target took at import.
        epoch = (time.time() // _DAY_SECONDS + 1) * _DAY_SECONDS
        events: list[AnyEvent] = []
        (folder / EVENTS).touch()
        cold = any(isinstance(fault, CrashFault) and fault.cold for fault in scenario.faults)
        if cold:
            epoch += _DAY_SECONDS - _BEFORE_MIDNIGHT_SECONDS
        if (cold or not forks) and os.name == "posix":
            resource_tracker.ensure_running()  # Or the first spawn would start it, and it would pass for a leftover.
        data = scenario.as_data()
        deadline = time.monotonic() + self.project.max_real_seconds
        for _ in range(MAX_CRASHES):
            refusals = self.enclosure.refusals.from_now(self._refused_at_import if forks and not events else [])
            run = ChildRun(
                self.project,
                self._extensions,
                data,
                seed,
                epoch,
                folder,
                events,
                self._own_modules,
                self.profile,
                self.enclosure,
                refusals,
                inherited,
                self._terminal,
            )
            with leaving_no_process(), Patches() as patches:
                if cold and events:
                    forks = False
                    patches.environment({"PYTHONHASHSEED": self.project.env.get("PYTHONHASHSEED", str(len(events)))})
                halted = self._supervise(run, forks, deadline)
            events = _read_events(folder / EVENTS, self.secrets)
            if (folder / FINISHED).exists():
                return History(events)
            if not (len(events) > len(run.past) and isinstance(events[-1], Crash)):
                break
        else:
            halted = Halted(cause="harness", detail=f"the scenario killed the agent {MAX_CRASHES} times")
        halted.seq, halted.at = len(events), events[-1].at if events else 0.0
        return History([*events, halted])

    def _supervise(self, run: ChildRun, forks: bool, deadline: float) -> Halted:
        """Wait for a child to end, and say what it would mean if it did so without finishing."""
        gc.freeze()  # Or the child's first collection would copy every page.
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        child = context.Process(target=run_child, args=(run, self._target if forks else None))
        child.start()
        # The child has a watchdog of its own. This one is for code that never lets go of the interpreter.
        patience = self.project.watchdog_seconds * (BLOCKED_ALLOWANCE + 1) + (5 if forks else 60)
        size, quiet_since, quiet_cpu = -1, time.monotonic(), 0.0
        try:
            child.join(0.5)
            while child.exitcode is None:
                if time.monotonic() > deadline and not (run.folder / DEBUGGED).exists():
                    return Halted(cause="real-time", detail=past_real_limit(self.project.max_real_seconds))
                if (now_size := (run.folder / EVENTS).stat().st_size) != size:
                    size, quiet_since, quiet_cpu = now_size, time.monotonic(), _cpu_seconds(child.pid)
                elif (
                    time.monotonic() - quiet_since > patience
                    # Or else it may only have been kept from a core.
                    and (_cpu_seconds(child.pid) - quiet_cpu > self.project.watchdog_seconds or _is_asleep(child.pid))
                ):
                    return Halted(cause="watchdog", detail=f"did not respond for {patience:.0f} real seconds")
                child.join(0.5)
            if child.exitcode == COULD_NOT_RECORD:
                return Halted(cause="harness", detail="the history could not be written: is the disk full?")
            return Halted(cause="exit", detail=f"the process ended with status {child.exitcode} and no answer")
        finally:
            with suppress(AttributeError, OSError):
                os.killpg(child.pid, signal.SIGKILL)
            child.kill()
            child.join()
            child.close()

    def _warm_up(self, uses: list[FirstUse]) -> None:
        """Do what a child had to do on first use, so that later children need not."""
        fresh = [use for use in uses if use not in self._prepared]
        self._prepared.update(fresh)
        if not fresh or self.project.fork is False:
            return
        with Patches() as patches:
            block_network(patches, self.project.allow_hosts, lambda address: None)
            prepare(fresh)


def _cpu_seconds(pid: int) -> float:
    import psutil

    try:
        return sum(psutil.Process(pid).cpu_times()[:2])
    except psutil.NoSuchProcess:
        return 0.0


def _is_asleep(pid: int) -> bool:
    """Where threads cannot be asked, as off Linux, it may not be."""
    import psutil

    try:
        threads = psutil.Process(pid).threads()
        return all(psutil.Process(thread.id).status() == psutil.STATUS_SLEEPING for thread in threads)
    except psutil.Error:
        return False


def _is_own(name: str, package: str) -> bool:
    file = getattr(sys.modules[name], "__file__", None) or ""
    in_package = name.partition(".")[0] == package != "agentchaos"
    return file.endswith(".py") and (in_package or not is_library_module(name))


def _read_events(path: Path, secrets: set[str]) -> list[AnyEvent]:
    """The log also has the variables that the child set, whose values are added to `secrets`."""
    events = []
    with path.open("rb") as log, suppress(EOFError, pickle.UnpicklingError):
        while True:
            if isinstance(entry := pickle.load(log), dict):
                secrets |= secrets_among(entry)
            else:
                events.append(entry)
    for seq, event in enumerate(events):
        event.seq = seq
    return events
