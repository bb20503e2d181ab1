"""A filter by which the kernel holds each system call that names an address, until another process has answered."""

import ctypes
import errno
import os
import re
import signal
import struct
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from agentchaos.hosts.containment.kernel import call

_CALLS = ("seccomp", "connect", "bind", "listen", "sendto", "sendmsg", "sendmmsg", "io_uring_setup")
# For each machine, its AUDIT_ARCH and its numbers for those calls.
_MACHINES = {
    "x86_64": (0xC000003E, (317, 42, 49, 50, 44, 46, 307, 425)),
    "aarch64": (0xC00000B7, (277, 203, 200, 201, 206, 211, 269, 425)),
}
_OLDEST_KERNEL = (5, 9)
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
ALLOW, FAIL_WITH, _ASK = 0x7FFF0000, 0x50000, 0x7FC00000
_NUMBER, _ARCH, _SENDTO_ADDRESS_LENGTH = 0, 4, 56  # Offsets in struct seccomp_data.
_X32_CALLS = 0x40000000
_PR_SET_NO_NEW_PRIVS, _SET_MODE_FILTER, _NEW_LISTENER = 38, 1, 8
_RECEIVE, _SEND, _ADD_FD = 0xC0502100, 0xC0182101, 0x40182103
_CONTINUE = _AT_THIS_NUMBER = 1
_HELD_CALL = struct.Struct("QIIiIQ6Q")
Instruction = tuple[int, int, int, int]


def _numbers() -> Mapping[str, int]:
    return dict(zip(_CALLS, _MACHINES[os.uname().machine][1], strict=True))


def on_call(number: int, action: int) -> list[Instruction]:
    return [(_LOAD, 0, 0, _NUMBER), (_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, action)]


def install(rules: Iterable[Instruction], flags: int = 0) -> int:
    """For good, on this thread and all that it starts. What no rule settles is allowed."""
    program = [*rules, (_RETURN, 0, 0, ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    return call("syscall", _numbers()["seccomp"], _SET_MODE_FILTER, flags, header)


def hold_network_calls() -> int:
    """Gives the descriptor on which they are to be answered. Once that is closed, they all fail."""
    numbers, missing = _numbers(), FAIL_WITH | errno.ENOSYS
    # Another ABI has other numbers, and a ring connects with no system call. Libraries do without the ring.
    rules = [(_LOAD, 0, 0, _ARCH), (_IF_EQUAL, 1, 0, _MACHINES[os.uname().machine][0]), (_RETURN, 0, 0, missing)]
    rules += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32_CALLS), (_RETURN, 0, 0, missing)]
    rules += on_call(numbers["io_uring_setup"], missing)
    for name in ("connect", "bind", "listen", "sendmsg", "sendmmsg"):
        rules += on_call(numbers[name], _ASK)
    # `send` is a `sendto` with no address, and need not wait.
    rules += [(_IF_EQUAL, 0, 3, numbers["sendto"]), (_LOAD, 0, 0, _SENDTO_ADDRESS_LENGTH)]
    rules += [(_IF_EQUAL, 1, 0, 0), (_RETURN, 0, 0, _ASK)]
    return install(rules, _NEW_LISTENER)


def try_out() -> None:
    """Raises unless calls can be held, and the addresses in them read from a child's memory."""
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < _OLDEST_KERNEL:
        raise OSError(errno.ENOSYS, "the kernel is too old")
    hold_network_calls()
    if not (child := os.fork()):
        signal.pause()
        os._exit(0)
    try:
        os.close(os.open(f"/proc/{child}/mem", os.O_RDONLY))
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


@dataclass(frozen=True)
class HeldCall:
    listener: int
    id: int
    thread: int
    name: str
    arguments: tuple[int, ...]

    @classmethod
    def next_on(cls, listener: int) -> "HeldCall":
        buffer = ctypes.create_string_buffer(_HELD_CALL.size)
        call("ioctl", listener, _RECEIVE, buffer)
        id, thread, _, number, _, _, *arguments = _HELD_CALL.unpack(buffer.raw)
        name = next(name for name, each in _numbers().items() if each == number)
        return cls(listener, id, thread, name, tuple(arguments))

    @property
    def socket(self) -> str:
        """A path to the socket that the call is on."""
        return f"/proc/{self.thread}/fd/{self.arguments[0] & 0xFFFFFFFF}"

    def read(self, pointer: int, size: int) -> bytes:
        with open(f"/proc/{self.thread}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, pointer)

    def let_through(self) -> None:
        self._answer(0, _CONTINUE)

    def fail(self, number: int) -> None:
        self._answer(-number, 0)

    def succeed_on(self, descriptor: int) -> None:
        """The caller's socket is replaced with this one of ours."""
        order = struct.pack("QIIII", self.id, _AT_THIS_NUMBER, descriptor, self.arguments[0] & 0xFFFFFFFF, os.O_CLOEXEC)
        call("ioctl", self.listener, _ADD_FD, order)
        self._answer(0, 0)

    def _answer(self, error: int, flags: int) -> None:
        with suppress(FileNotFoundError):  # The caller was killed or interrupted meanwhile.
            call("ioctl", self.listener, _SEND, struct.pack("QqiI", self.id, 0, error, flags))
