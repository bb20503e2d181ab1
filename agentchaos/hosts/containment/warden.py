"""The process that answers held calls. It is the worker's parent, since Ubuntu lets only ancestors read memory."""

import os
import select
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import NoReturn

from agentchaos.hosts.cleanup import adopt_orphans, end_with_parent
from agentchaos.hosts.containment import seccomp
from agentchaos.hosts.containment.gate import Gate


def split_off(gate: Gate) -> Callable[[], None]:
    """Returns in a fork, with the call that puts it under the filter. This process leaves by SystemExit after it."""
    wardens, workers = socket.socketpair()
    if worker := os.fork():
        workers.close()
        _guard(worker, wardens, gate)
    wardens.close()
    adopt_orphans()
    end_with_parent(by=signal.SIGTERM)

    def submit() -> None:
        # Sending is itself held, so the listener goes by a thread from before the filter.
        listeners: SimpleQueue[int] = SimpleQueue()
        sender = threading.Thread(target=lambda: socket.send_fds(workers, [b"."], [listeners.get()]), daemon=True)
        sender.start()
        listeners.put(listener := seccomp.hold_network_calls())
        sender.join()
        os.close(listener)
        workers.close()

    return submit


def _guard(worker: int, line: socket.socket, gate: Gate) -> NoReturn:
    def pass_on(*_: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(worker, signal.SIGTERM)

    signal.signal(signal.SIGTERM, pass_on)
    threading.Thread(target=_answer_calls, args=(line, gate), daemon=True).start()
    os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.waitpid(worker, 0)
    raise SystemExit


def _answer_calls(line: socket.socket, gate: Gate) -> None:
    for listener in socket.recv_fds(line, 1, 1)[1]:
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        while not waiting.poll()[0][1] & select.POLLHUP:
            with suppress(OSError):  # The caller was killed meanwhile.
                gate.answer(seccomp.HeldCall.next_on(listener))
