"""One start of a command, with everything that it starts in turn."""

import asyncio
import codecs
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Self

import psutil

_MIB = 2**20
_MOST_BYTES = {1: 4 * _MIB, 2: 256 * _MIB}
_ERROR_TAIL_BYTES = _MIB
_ERROR_LINE = re.compile(r"\W{0,4}(?:\w+ )?[\w.\[]*(?:error|exception|panic|fatal)\b", re.IGNORECASE)
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
"""Colours, cursor moves, titles and links."""
_ERROR_CHARACTERS = 240
_POLL_SECONDS = 0.02


class Process(asyncio.SubprocessProtocol):
    _transport: asyncio.SubprocessTransport

    def __init__(self, on_flood: Callable[[str], None], echo: bool) -> None:
        self._on_flood, self._echo = on_flood, echo
        self._printed = {1: bytearray(), 2: bytearray()}
        self._decoders = {fd: codecs.getincrementaldecoder("utf-8")("replace") for fd in (1, 2)}
        self._sizes = {1: 0, 2: 0}
        self._drained = asyncio.Event()
        self._cpu_seconds = 0.0
        self.exited = asyncio.Event()

    async def start(self, command: str, environment: Mapping[str, str]) -> Self:
        self._transport, _ = await asyncio.get_running_loop().subprocess_shell(
            lambda: self, command, stdin=subprocess.DEVNULL, env=environment, start_new_session=True
        )
        return self

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._sizes[fd] += len(data)
        if self._sizes[fd] > _MOST_BYTES[fd]:
            self._on_flood(f"printed over {_MOST_BYTES[fd] // _MIB} MiB to standard {'output' if fd == 1 else 'error'}")
            return
        self._printed[fd] += data
        del self._printed[2][:-_ERROR_TAIL_BYTES]
        if self._echo:
            sys.stderr.write(self._decoders[fd].decode(data))

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()

    @property
    def pid(self) -> int:
        return self._transport.get_pid()

    @property
    def status(self) -> int | None:
        return self._transport.get_returncode()

    @property
    def last_words(self) -> str:
        """Its answer or, if it failed, its status and the line that most likely says why."""
        answer, errors = (_ESCAPE.sub("", self._printed[fd].decode(errors="replace")).strip() for fd in (1, 2))
        if not self.status:
            return answer
        return f"exit status {self.status}: {_likely_cause(errors, answer)[:_ERROR_CHARACTERS]}".removesuffix(": ")

    async def drain(self, seconds: float) -> None:
        """Wait for the rest of its output. A process that it left behind may hold the pipes open."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._drained.wait(), seconds)

    async def outlive_group(self, seconds: float) -> None:
        """Give what it left behind the time to show what it does."""
        with suppress(ProcessLookupError, PermissionError):
            for _ in range(round(seconds / _POLL_SECONDS)):
                with suppress(ChildProcessError):  # An orphan that we adopted counts until it is reaped.
                    os.waitpid(-self.pid, os.WNOHANG)
                os.killpg(self.pid, 0)
                await asyncio.sleep(_POLL_SECONDS)

    def activity(self) -> tuple[bool, float]:
        """Whether any part of it wants a core or a disk now, and the CPU seconds used since the last look."""
        busy, total = False, 0.0
        for member in self._family():
            with suppress(psutil.Error):
                busy = busy or member.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
                total += sum(member.cpu_times()[:4])
        used, self._cpu_seconds = max(0.0, total - self._cpu_seconds), total
        return busy, used

    def block_until_idle(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while any(self.activity()) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def kill(self) -> None:
        family = self._family()  # Some may have left the group, as MCP's stdio servers do.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        for member in family:
            with suppress(psutil.Error):
                member.kill()

    async def close(self) -> None:
        self.kill()
        try:
            await self.exited.wait()
        finally:
            self._transport.close()

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            if self.status is None:
                leader = psutil.Process(self.pid)
                return [leader, *leader.children(recursive=True)]
        return []


def _likely_cause(errors: str, answer: str) -> str:
    """The last line that calls itself an error, on either stream, or else the last that a terminal would still show."""
    shown = [
        [line for row in text.split("\n") if (line := row.rstrip().rpartition("\r")[2])[:1].strip()]
        for text in (errors, answer)
    ]
    named = (line for lines in shown for line in reversed(lines) if _ERROR_LINE.match(line[:120]))
    return next(named, "".join((shown[0] or shown[1])[-1:]))
