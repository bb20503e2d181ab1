"""The Linux system calls that `os` lacks, and finding out whether this kernel will grant one."""

import ctypes
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

MOUNTS, NETWORK, _USERS = 0x20000, 0x40000000, 0x10000000
BIND, RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000
_DETACH = 2


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> int:
    words = (ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(_libc(), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def mount(source: str, target: Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, os.fsencode(options))


def unmount(target: Path) -> None:
    call("umount2", os.fsencode(target), _DETACH)


def unshare(namespace: int) -> None:
    """Without the privilege, gain it in a user namespace, as the same user. The process must have one thread."""
    try:
        call("unshare", namespace)
    except PermissionError:
        user, group = os.geteuid(), os.getegid()
        call("unshare", namespace | _USERS)
        for name, text in {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}.items():
            Path("/proc/self", name).write_text(text)
    if namespace == MOUNTS:
        mount("", Path("/"), flags=RECURSIVE | _SLAVE)  # Or the whole machine would see our mounts.


def handle(path: Path) -> Path:
    """A name for what is at `path` now, whatever is mounted over it later."""
    return Path(f"/proc/self/fd/{os.open(path, os.O_PATH)}")


def is_granted(attempt: Callable[[], object]) -> bool:
    """Tried in a fork, since a refusal can come half way: Ubuntu grants a user namespace, but no rights in it."""
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    try:
        attempt()
        os._exit(0)
    finally:
        os._exit(1)
