"""`breakpoint()` and `--pdb` in a child, on the terminal of the command line that started the run."""

import os
import sys
from dataclasses import dataclass
from functools import cached_property
from io import FileIO
from multiprocessing.connection import Connection
from pathlib import Path
from types import TracebackType
from typing import Any

from agentchaos.errors import describe_error, first_of, users_frames
from agentchaos.world.world import World

DEBUGGED = "debugged"
"""A run's folder has this file once a person has stopped it. Real time then no longer counts."""


@dataclass(frozen=True)
class Terminal:
    """Connections, because those reach a child whether it is forked or spawned."""

    keyboard: Connection
    screen: Connection
    post_mortem: bool


class _Keyboard:
    def __init__(self, descriptor: int) -> None:
        self._file = FileIO(descriptor, closefd=False)

    def readline(self) -> str:
        """Unbuffered, to leave the next child its commands. With nobody there, the run carries on."""
        return self._file.readline().decode(errors="replace") or "continue\n"


class Debugger:
    def __init__(self, terminal: Terminal | None, world: World, folder: Path) -> None:
        self._terminal, self._world, self._folder = None if world.profile.rehearsing else terminal, world, folder

    def at_breakpoint(self, *_: object, **__: object) -> None:
        if self._terminal and os.environ.get("PYTHONBREAKPOINT") != "0":
            self._pdb.heading = "The agent is at a breakpoint"
            self._pdb.set_trace(sys._getframe(1))

    def after(self, error: BaseException) -> None:
        """The stack has only the user's frames, so that `up` and `where` do not wander through libraries."""
        if not (self._terminal and self._terminal.post_mortem):
            return
        error, stack = first_of(error), None
        for frame, line in reversed(users_frames(error)):
            stack = TracebackType(stack, frame, frame.f_lasti, line)
        if stack:
            self._pdb.heading = f"The agent raised {describe_error(error)}"
            self._pdb.reset()
            self._pdb.interaction(None, stack)

    @cached_property
    def _pdb(self) -> Any:
        import pdb

        assert self._terminal
        world, folder, screen = self._world, self._folder, self._terminal.screen.fileno()

        class Prompt(pdb.Pdb):
            heading = ""

            def setup(self, *place: Any) -> None:
                (folder / DEBUGGED).touch()
                os.lockf(screen, os.F_LOCK, 0)  # Scenarios that run at once take turns. It is held until this one ends.
                if self.heading:
                    self.message(f"\n[{world.scenario.id}, at {world.clock.now():.2f} s] {self.heading}")
                self.heading = ""
                super().setup(*place)

            def set_quit(self) -> None:
                """The usual exception would be taken for the agent's own."""
                world.halt("real-time", "the run was ended in the debugger; `continue` lets it reach a verdict")

        keyboard: Any = _Keyboard(self._terminal.keyboard.fileno())
        output = open(screen, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
        return Prompt(stdin=keyboard, stdout=output, nosigint=True)
