"""Playing faults on the files that an agent writes, in its own process."""

import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from agentchaos.faults import CrashInSave, SaveFails
from agentchaos.history import AnyEvent, Crash, ModelReply, RunEnded, RunStarted, ToolEnded, ToolStarted
from agentchaos.world.model.places import place_of
from agentchaos.world.world import World


def install_storage_faults(world: World) -> None:
    for index, fault in enumerate(world.scenario.faults):
        if isinstance(fault, CrashInSave):
            _KillInSave(world, index)
        elif isinstance(fault, SaveFails):
            _FullDisk(world, index)


class _AfterACall:
    def __init__(self, world: World, index: int) -> None:
        self.world, self.index = world, index
        self.ended: ToolEnded | None = None
        """The call after which the fault is due, while it is."""
        self.step = 0
        self.pass_on: Callable[[AnyEvent], None] = world.on_event
        world.on_event = self.on_event

    def on_event(self, event: AnyEvent) -> None:
        self.pass_on(event)
        if isinstance(event, ToolEnded) and self.ended is None:
            history = self.world.memory.history
            fault, started = self.world.scenario.faults[self.index], history.get(event.execution, ToolStarted)
            if (reply := started.reply) is not None and fault.tool in (None, started.tool):
                self.step = place_of(self.world.scenario, event.agent, history.get(reply, ModelReply).position).number
                if fault.step in (None, self.step):
                    self.ended = event


class _KillInSave(_AfterACall):
    """It does what the agent was about to do, and kills it then. So each crash is one that could really happen."""

    def __init__(self, world: World, index: int) -> None:
        super().__init__(world, index)
        self._moments = 0
        self._written: set[str] = set()
        self._had_content: set[str] = set()
        sys.addaudithook(self._on_audit)

    def on_event(self, event: AnyEvent) -> None:
        if isinstance(event, ModelReply | RunEnded):
            self.ended = None
        super().on_event(event)

    def _on_audit(self, name: str, arguments: tuple[Any, ...]) -> None:
        if self.ended is None or name not in ("open", "os.remove", "os.rename"):
            return
        if isinstance(arguments[0], int) or (path := os.path.abspath(os.fsdecode(arguments[0]))) in self._written:
            return
        if name == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._written.add(path)
        if not os.path.isfile(path):
            return
        if name == "os.remove":
            self._at_a_moment(lambda: os.remove(path))
        elif name == "os.rename":
            self._at_a_moment(lambda: os.replace(path, arguments[1]))
        elif arguments[2] & os.O_TRUNC:
            self._at_a_moment(lambda: os.truncate(path, 0))
        elif path in self._written and os.path.getsize(path):
            self._had_content.add(path)
            sys.setprofile(self._on_call)  # A file's `truncate` raises no audit event.

    def _on_call(self, frame: object, event: str, function: Any) -> None:
        if self.ended is None:
            sys.setprofile(None)
        elif event == "c_return" and function.__name__ in ("truncate", "ftruncate"):
            emptied = [path for path in self._had_content if os.path.isfile(path) and not os.path.getsize(path)]
            if emptied:
                self._at_a_moment(lambda: None)

    def _at_a_moment(self, finish_the_act: Callable[[], None]) -> None:
        self._moments += 1
        if (ended := self.ended) and self._moments > self.world.memory.firings[self.index, ended.agent]:
            self.ended = None
            if self.world.fire(self.index, ended, self.step) is not None:
                finish_the_act()
                self.world.kill(ended.agent)


class _FullDisk(_AfterACall):
    """The kernel's limit on the size of files reaches every library, SQLite included, and signals each refusal."""

    def __init__(self, world: World, index: int) -> None:
        super().__init__(world, index)
        self._refused = self._over = False
        self._turns_left = 0
        sys.dont_write_bytecode = True
        signal.signal(signal.SIGXFSZ, lambda *_: setattr(self, "_refused", True))

    def on_event(self, event: AnyEvent) -> None:
        import resource  # Windows has none.

        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))  # The history is a file too.
        super().on_event(event)
        if isinstance(event, RunStarted):
            self._turns_left = len(self.world.scenario.turns) - event.turn
        self._over |= isinstance(event, Crash) or (isinstance(event, RunEnded) and not self._turns_left)
        if self._refused and self.ended and not isinstance(event, Crash):
            self._refused = False
            self.world.fire(self.index, self.ended, self.step)
        if self.ended and not (self._over or self.world.memory.restarts):
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, most))
