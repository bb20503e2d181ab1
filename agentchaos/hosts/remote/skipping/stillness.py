"""What the kernel says of a run's processes: whether anything but a timer that we know could wake one."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from agentchaos.hosts.remote.transport.listener import RELAY

_SYSTEM_CALLS = {
    "x86_64": {"0": "read", "61": "wait", "247": "wait", "202": "futex", "232": "epoll", "281": "epoll"},
    "aarch64": {"63": "read", "260": "wait", "95": "wait", "98": "futex", "22": "epoll"},
}
_NO_TIMEOUT = {"futex": ("0x0",), "epoll": ("0xffffffff", "0xffffffffffffffff")}
"""The fourth argument of each."""
_HOUSEKEEPER = "DelayedTaskSche"
"""The thread that times V8's own chores, such as caching WebAssembly after two seconds. No program waits for those."""


def stand_still(lines: Mapping[int, int], commands: set[int]) -> bool:
    """`lines` has the file descriptor by which each Node process hears us. All of `commands` must be alive.

    Threads are looked at one by one, so twice: if none has run in between, all were asleep at once.
    """
    try:
        first = {}
        for pid, thread in _threads():
            first[thread] = _read(f"{thread}/schedstat")
            if not _is_asleep(pid, thread, lines.get(pid)):
                return False
            commands = commands - {pid}
        return not commands and first == {thread: _read(f"{thread}/schedstat") for _, thread in _threads()}
    except OSError:  # One has just ended, or may not be looked at.
        return False


def only_node(lines: Mapping[int, int]) -> bool:
    """Whether every process is Node, or has no clock that matters."""
    try:
        return bool(lines) and all(pid in lines or _is_asleep(pid, thread, None) for pid, thread in _threads())
    except OSError:
        return False


def _threads() -> Iterator[tuple[int, str]]:
    """Those of our descendants. We adopt orphans, so daemons are among them."""
    parents = [us := os.getpid()]
    for pid in parents:
        numbers = os.listdir(f"/proc/{pid}/task")
        # An orphan's end is nobody's news. Any other process that is ending is about to wake its parent.
        if len(numbers) == 1 and _read(f"/proc/{pid}/stat").rpartition(") ")[2].startswith(f"Z {us} "):
            continue
        for number in numbers:
            thread = f"/proc/{pid}/task/{number}"
            if pid != us:
                yield pid, thread
            parents += map(int, _read(f"{thread}/children").split())


def _is_asleep(pid: int, thread: str, line: int | None) -> bool:
    number, *arguments = _read(f"{thread}/syscall").split()
    call = _SYSTEM_CALLS[os.uname().machine].get(number)
    if line is None:
        # Another program may keep its timers anywhere, unless it only waits for a child or a pipe, as a shell does.
        if call == "read" and str(Path(f"{thread}/fd/{int(arguments[0], 16)}").readlink()).startswith("pipe:"):
            return True
        return call == "wait" or (number != "running" and RELAY in _read(f"{thread}/cmdline").split("\0"))
    if thread.endswith(f"/{pid}"):
        # Not just any event loop: spawnSync runs one of its own.
        return call == "epoll" and bool(
            re.search(rf"tfd:\s+{line}\s", _read(f"{thread}/fdinfo/{int(arguments[0], 16)}"))
        )
    if call in _NO_TIMEOUT and arguments[3] in _NO_TIMEOUT[call]:
        return True
    return call == "epoll" and _read(f"{thread}/comm").strip() == _HOUSEKEEPER


def _read(path: str) -> str:
    """Three times as quick as `open`, and each jump reads dozens."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, 65_536).decode(errors="replace")
    finally:
        os.close(descriptor)
