"""What an import left open, which forks would share with each other."""

import os
import socket
import stat
from contextlib import closing, suppress
from typing import NamedTuple


class Descriptor(NamedTuple):
    number: int
    inode: int
    mode: int


def open_descriptors() -> frozenset[Descriptor]:
    found = set()
    with suppress(OSError):
        for number in map(int, os.listdir("/dev/fd")):
            with suppress(OSError):
                status = os.fstat(number)
                found.add(Descriptor(number, status.st_ino, status.st_mode))
    return frozenset(found)


def can_be_forked(descriptor: Descriptor) -> bool:
    """A connection or a database has state on the far side. A log can be opened again."""
    if stat.S_ISSOCK(descriptor.mode):
        with closing(socket.socket(fileno=os.dup(descriptor.number))) as held, suppress(OSError):
            return not held.getpeername()  # Half of a pair, such as an event loop's, has none.
    return not stat.S_ISREG(descriptor.mode) or _flags(descriptor) & os.O_ACCMODE != os.O_RDWR


def open_again(descriptor: Descriptor) -> None:
    """In a fork: give a file a place of its own, in this scenario's layer."""
    if stat.S_ISREG(descriptor.mode):
        number = descriptor.number
        with suppress(OSError):  # It is gone for good, or there is no /proc.
            again = os.open(os.readlink(f"/proc/self/fd/{number}").removesuffix(" (deleted)"), _flags(descriptor))
            os.lseek(again, os.lseek(number, 0, os.SEEK_CUR), os.SEEK_SET)
            os.dup2(again, number, os.get_inheritable(number))
            os.close(again)


def _flags(descriptor: Descriptor) -> int:
    import fcntl

    return fcntl.fcntl(descriptor.number, fcntl.F_GETFL)
