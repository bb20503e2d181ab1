"""Which libraries an agent is built on: those that a request to the model passes through."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import Any

from agentchaos.results import GUARDS, __version__
from agentchaos.world.interception import HTTP_CLIENTS
from agentchaos.world.world import World


def notice_libraries(world: World) -> None:
    """Tell a rehearsal their versions, the outermost first."""
    files, guards = [], {}
    for frame in [*(frame for frame, _ in walk_stack(sys._getframe())), *_waiting_frames()]:
        module = str(frame.f_globals.get("__name__"))
        package = module.partition(".")[0]
        if module.startswith("agentchaos.guards.run."):
            guards = {GUARDS: __version__}
        elif package not in sys.stdlib_module_names and package not in ("agentchaos", *HTTP_CLIENTS):
            files.append(frame.f_code.co_filename)
    world.notice("libraries", dict(filter(None, map(_installed_by, reversed(files)))) | guards)


def _waiting_frames() -> Iterator[FrameType]:
    """A framework may send the request from a task of its own, which no stack joins to the task that waits for it."""
    with suppress(RuntimeError):  # No event loop is running.
        for task in asyncio.all_tasks():
            awaited: Any = task.get_coro()
            while frame := getattr(awaited, "cr_frame", None):
                yield frame
                awaited = awaited.cr_await


@cache
def _installed_by(file: str) -> tuple[str, str] | None:
    """By the file and not its package, since several distributions may share one of those."""
    path = Path(file)
    folder = next((each for each in path.parents if each.name.endswith("-packages")), None)
    if folder is None:
        return None
    entry = f"\n{path.relative_to(folder).as_posix()},"
    return next(((each.name, each.version) for each, record in _records(folder) if entry in record), None)


@cache
def _records(folder: Path) -> list[tuple[metadata.Distribution, str]]:
    return [(each, f"\n{each.read_text('RECORD')}") for each in metadata.distributions(path=[str(folder)])]
