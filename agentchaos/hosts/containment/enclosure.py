"""Putting a worker, before it imports anything of the agent's, under the most that this machine grants."""

import os
import shutil
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from agentchaos.containment import Containment
from agentchaos.history import Halted, History
from agentchaos.hosts.containment import kernel, seccomp
from agentchaos.hosts.containment.gate import Gate
from agentchaos.hosts.containment.overlay import Overlay, can_be_covered, rename_across_layers
from agentchaos.hosts.containment.refusals import Refusals
from agentchaos.hosts.containment.scratch_home import ScratchHome
from agentchaos.hosts.containment.warden import split_off
from agentchaos.settings import Project

_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
_LEAST_ROOM_BYTES = 2**17


@dataclass
class Enclosure:
    """The default is that of a host in a process which is not its own."""

    level: Containment = field(default_factory=Containment)
    refusals: Refusals = field(default_factory=Refusals)
    overlay: Overlay | None = None
    home: ScratchHome | None = None

    def fresh_files(self, *, after_import: bool = True) -> AbstractContextManager[object]:
        """For one scenario, with all its restarts. An agent that imports itself anew needs nothing of our import."""
        stack = ExitStack()
        with stack:
            if self.overlay:
                stack.enter_context(self.overlay.fresh(after_import=after_import))
            if self.home:
                stack.enter_context(self.home.fresh())
            return stack.pop_all()

    def adopt_interpreter(self) -> None:
        """What a fork inherits, and a new interpreter does not."""
        if self.overlay:
            rename_across_layers()
        if self.home:
            self.home.copy_before_writes()

    def unless_out_of_room(self, history: History, folder: Path) -> History:
        """What an agent does on a disk of ours that is full says nothing about it. `folder` is the run's own."""
        disks = {"the disk for temporary files": folder}
        if self.overlay:
            disks["the memory that holds the agent's writes"] = self.overlay.store
        for name, path in disks.items():
            if shutil.disk_usage(path).free < _LEAST_ROOM_BYTES:
                return History([Halted(cause="harness", detail=f"there is no space left on {name}")])
        return history

    def close(self) -> None:
        if self.overlay:
            self.overlay.close()


def enclose(project: Project, scratch: Path) -> Enclosure:
    """For good. It may return in a fork, while this process stays outside to answer for the network."""
    let_through = _paths_let_through(project)
    (log := scratch / "refused").touch()
    level = Containment("open" if project.command else "python", allowed=(*project.allow_hosts, *project.allow_writes))
    enclosure, submit = Enclosure(level, Refusals(log)), None
    if _is_granted(seccomp.try_out):
        submit = split_off(Gate(project.allow_hosts, enclosure.refusals.add))
        enclosure.level = replace(level, network="filter")
    elif not project.allow_hosts and _is_granted(_leave_network):  # Nothing can be let into a namespace.
        _leave_network()
        enclosure.level = replace(level, network="namespace")
    sockets = (Path(entry).resolve() for entry in project.allow_hosts if entry.startswith("/"))
    _cover_files(enclosure, project, [*let_through, *filter(Path.exists, sockets)], scratch)
    if submit:
        submit()
    enclosure.adopt_interpreter()
    enclosure.level.announce()
    return enclosure


def _is_granted(attempt: Callable[[], object]) -> bool:
    return sys.platform == "linux" and kernel.is_granted(attempt)


def _leave_network() -> None:
    import fcntl

    kernel.unshare(kernel.NETWORK)
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def _paths_let_through(project: Project) -> list[Path]:
    paths = []
    for index, entry in enumerate(project.allow_writes):
        path = (project.folder or Path.cwd()) / os.path.expanduser(entry)
        try:
            if entry.endswith("/"):
                path.mkdir(parents=True, exist_ok=True)
            paths.append(path.resolve(strict=True))
        except OSError as error:
            remedy = "create it, or end a folder's name with / to have it made"
            raise project.mistake(f"allow_writes: {path}: {error.strerror}; {remedy}", "allow_writes", index) from None
    return paths


def _cover_files(enclosure: Enclosure, project: Project, let_through: list[Path], scratch: Path) -> None:
    home, root = Path(os.path.expanduser("~")).resolve(), (project.folder or Path.cwd()).resolve()
    wanted = {folder for folder in (home, root) if not any(map(folder.is_relative_to, let_through))}
    layered = {folder for folder in wanted if sys.platform == "linux" and can_be_covered(folder)}

    def cover(folders: set[Path]) -> Overlay:
        outermost = sorted(folder for folder in folders if folders.isdisjoint(folder.parents))
        return Overlay(outermost, [*let_through, scratch.resolve()], scratch / "layers")

    def try_out(folders: set[Path]) -> None:
        with cover(folders).fresh(after_import=True):
            pass

    # One of the two may be on a file system that cannot be overlaid.
    choices = dict.fromkeys(map(frozenset, (layered, layered & {root}, layered & {home})))
    covered = next((set(each) for each in choices if each and _is_granted(partial(try_out, set(each)))), set())
    if covered:
        enclosure.overlay = cover(covered)
    if root in wanted and any(map(root.is_relative_to, covered)):
        enclosure.level = replace(enclosure.level, project="layer")
    if home in wanted and any(map(home.is_relative_to, covered)):
        enclosure.level = replace(enclosure.level, home="layer")
    elif home in wanted and os.name == "posix":
        enclosure.home = ScratchHome(home, let_through, scratch / "user")
        enclosure.level = replace(enclosure.level, home="scratch")
