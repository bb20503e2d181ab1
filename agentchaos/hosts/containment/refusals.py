"""Refused addresses, on their way from the process that refused them into a history."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentchaos.history import Blocked
from agentchaos.world.world import World


@dataclass
class Refusals:
    """A reader of the log. With no log, nothing but Python refuses, and it tells the world itself."""

    log: Path | None = None
    offset: int = 0
    earlier: list[str] = field(default_factory=list)
    """To be given before what the log has."""

    def add(self, address: str) -> None:
        if self.log:
            with suppress(OSError), self.log.open("ab") as file:  # It is refused even if the disk is full.
                file.write(address.encode(errors="replace") + b"\0")

    def take(self) -> list[str]:
        """Each address refused since the last call, once."""
        found, self.earlier = self.earlier, []
        if self.log and os.path.getsize(self.log) > self.offset:
            with self.log.open("rb") as file:
                file.seek(self.offset)
                *whole, partial = file.read().split(b"\0")
                self.offset = file.tell() - len(partial)
            found = [*found, *map(bytes.decode, whole)]
        return list(dict.fromkeys(found))

    def from_now(self, earlier: list[str]) -> "Refusals":
        return Refusals(self.log, self.log.stat().st_size if self.log else 0, earlier)

    def report_to(self, world: World) -> None:
        """A call is logged before it fails, so each refusal precedes whatever the agent did next."""

        def catch_up(agent: int) -> None:
            for address in self.take():
                world.record(Blocked(agent=agent, address=address))

        world.before_event = catch_up
