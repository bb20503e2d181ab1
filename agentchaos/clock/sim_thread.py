"""A thread of the run, and the ways in which one is ended."""

from _thread import get_ident, get_native_id
from typing import Literal

from agentchaos.clock import realtime

Origin = Literal["started", "handed-work", "poller"]
"""The run started it; or it is older, and the run handed it work; or it is older, and woke by itself."""


class Halt(BaseException):
    """Ends a runaway. Not an Exception, which SDKs and frameworks would catch and retry."""


class RunOver(Halt):
    """Ends work that would otherwise go on in the real world."""


class SimThread:
    __slots__ = ("gate", "ident", "must_halt", "native_id", "origin", "state", "thing", "ticket", "timed", "woken")

    def __init__(
        self, state: Literal["running", "ready", "waiting", "outside", "finished"], origin: Origin = "started"
    ) -> None:
        self.state, self.origin = state, origin
        self.gate = realtime.closed_gate()
        self.ident = self.native_id = self.thing = self.ticket = 0
        self.woken = self.timed = False
        self.must_halt: Halt | None = None

    def claim(self) -> None:
        """Make it the calling thread's."""
        self.ident, self.native_id = get_ident(), get_native_id()
