"""Moving the world's clock and those of a run's Node processes together."""

import asyncio
import json
import math
import os
import secrets
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentchaos.hosts.remote.clock import RealClock
from agentchaos.hosts.remote.skipping import stillness
from agentchaos.hosts.remote.transport.listener import HOST

_PRELOAD = Path(__file__).with_name("preload.cjs")
_QUICKEST_LOOK_SECONDS, _SLOWEST_LOOK_SECONDS = 0.001, 0.02
_SHORTEST_JUMP_SECONDS = 0.005
_ANSWER_SECONDS = 1.0


@dataclass
class _Node:
    writer: asyncio.StreamWriter
    line: int = -1
    """The descriptor of its end of the connection."""
    due: float = math.inf
    """When its next timer fires, on the machine's monotonic clock plus the lead."""
    obeyed: asyncio.Event = field(default_factory=asyncio.Event)


class Skipper:
    def __init__(self, clock: RealClock, folder: Path) -> None:
        self._clock, self._invitation, self._token = clock, folder / "clock.json", secrets.token_hex(12)
        self._nodes: dict[int, _Node] = {}
        self._joined = asyncio.Event()

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        with closing(await asyncio.start_server(self._hear, HOST, 0)) as server:
            self._port = server.sockets[0].getsockname()[1]
            yield

    def invite(self, environment: Mapping[str, str]) -> dict[str, str]:
        """The environment for a command whose Node processes are to join."""
        self._publish()
        options = f"--require {json.dumps(str(_PRELOAD), ensure_ascii=False)} {environment.get('NODE_OPTIONS', '')}"
        return {**environment, "NODE_OPTIONS": options.strip(), "AGENTCHAOS_CLOCK": str(self._invitation)}

    def moves_every_clock(self) -> bool:
        return stillness.only_node(self._lines())

    async def skip(self, allowance: Callable[[], float], commands: Callable[[], set[int]]) -> None:
        """For ever. `allowance` is the most seconds that may be skipped now, and `commands` the running ones' ids."""
        pause = _QUICKEST_LOOK_SECONDS
        while await self._joined.wait():
            await asyncio.sleep(pause)
            pause = min(pause * 2, _SLOWEST_LOOK_SECONDS)
            if not (self._nodes and _nothing_to_do() and stillness.stand_still(self._lines(), commands())):
                continue
            if not _nothing_to_do():  # One may have written to us just before it fell asleep.
                continue
            most, now = min(allowance(), self._clock.until_next_timer()), time.monotonic() + self._clock.lead
            seconds = min(most, *(node.due - now for node in self._nodes.values()))
            if seconds >= _SHORTEST_JUMP_SECONDS:
                await self._jump(seconds)
            elif any(node.due < now for node in self._nodes.values()):
                await self._jump(0)  # To hear of its next timer.
            pause = _QUICKEST_LOOK_SECONDS if most >= _SHORTEST_JUMP_SECONDS else pause

    async def _jump(self, seconds: float) -> None:
        """The world's timers wait until each process has moved its own, or a new one would be moved too."""
        with self._clock.skipping(seconds):
            self._publish()
            order = b"%d %f\n" % (round(self._clock.lead * 1000), time.monotonic() * 1000)
            # The one that will wake is told last, so that the others have heard before it speaks to them.
            for node in (nodes := sorted(self._nodes.values(), key=lambda each: -each.due)):
                node.obeyed.clear()
                node.writer.write(order)
            with suppress(TimeoutError):
                async with asyncio.timeout(_ANSWER_SECONDS):
                    for node in nodes:
                        await node.obeyed.wait()

    def _lines(self) -> dict[int, int]:
        return {pid: node.line for pid, node in self._nodes.items()}

    def _publish(self) -> None:
        """A process that starts later begins with the lead of the others."""
        draft = self._invitation.with_suffix(".new")
        draft.write_text(json.dumps({"port": self._port, "token": self._token, "lead": round(self._clock.lead * 1000)}))
        os.replace(draft, self._invitation)

    async def _hear(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        node, pid = _Node(writer), 0
        with closing(writer), suppress(ValueError, OSError, asyncio.CancelledError):
            if secrets.compare_digest((await reader.readline()).strip(), self._token.encode()):
                async for line in reader:
                    told = json.loads(line)
                    pid, node.line, node.due = told["pid"], told["fd"], (told["due"] or math.inf) / 1000
                    self._nodes[pid] = node
                    self._joined.set()
                    if told["obeyed"]:
                        node.obeyed.set()
        self._nodes.pop(pid, None)
        node.obeyed.set()


def _nothing_to_do() -> bool:
    """Whether our own event loop has nothing ready to run or to read. asyncio has no public way to ask."""
    loop: Any = asyncio.get_running_loop()
    return not (loop._ready or loop._selector.select(0))
