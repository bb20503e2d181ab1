"""Starts the runner's workers as forks of a process that has already imported the harness and OpenAI's SDK.

Those imports take longer than most tests. The fork then runs the worker's own `__main__`, with the folder,
environment and pipes that it was to have. Tests of the command line still start theirs from nothing.
"""

import fcntl
import gc
import os
import pickle
import runpy
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module, invalidate_caches

import psutil

_PRELOADED = ("agentchaos.hosts.python.fork_host", "openai.resources.chat", "openai.resources.responses")
_LONGEST_ORDER = 2**20


class ForkServer:
    """Stands in for the `subprocess` module."""

    PIPE, TimeoutExpired = subprocess.PIPE, psutil.TimeoutExpired

    def __init__(self):
        self._lock, self._server = threading.Lock(), None

    def Popen(self, command, *, stdin, stdout, env, start_new_session, pass_fds):
        assert (command[1:3], stdin, stdout, start_new_session) == (["-P", "-m"], self.PIPE, self.PIPE, True)
        (its_input, our_output), (our_input, its_output) = os.pipe(), os.pipe()
        with self._lock:
            if self._server is None:
                self._start(env)
            order = pickle.dumps(((0, 1, 2, *pass_fds), command[3:], dict(env), os.getcwd()))
            socket.send_fds(self._socket, [order], [its_input, its_output, 2, *pass_fds])
            worker = _Forked(int(self._socket.recv(32)))
        os.close(its_input)
        os.close(its_output)
        worker.stdin, worker.stdout = os.fdopen(our_output, "wb"), os.fdopen(our_input, "rb")
        return worker

    def _start(self, env):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__]
            self._server = subprocess.Popen(command, stdin=theirs, env=env, start_new_session=True)

    def close(self):
        if self._server:
            self._socket.close()
            self._server.wait()


class _Forked(psutil.Process):
    def terminate(self):
        with suppress(psutil.NoSuchProcess):
            super().terminate()


def _serve():
    gc.disable()
    for name in _PRELOADED:
        import_module(name)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Nobody asks for a worker's exit status.
    orders = socket.socket(fileno=os.dup(0))
    while True:
        order, streams, *_ = socket.recv_fds(orders, _LONGEST_ORDER, 5)
        if not order:
            os._exit(0)
        if not (pid := os.fork()):
            orders.close()
            _become(streams, *pickle.loads(order))
        orders.send(str(pid).encode())
        for stream in streams:
            os.close(stream)


def _become(streams, numbers, arguments, environment, folder):
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    out_of_the_way = [fcntl.fcntl(stream, fcntl.F_DUPFD, max(numbers) + 1) for stream in streams]
    for stream in streams:
        os.close(stream)
    for number, stream in zip(numbers, out_of_the_way, strict=True):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[:], sys.path[:] = arguments, environment["PYTHONPATH"].split(os.pathsep)
    invalidate_caches()
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
    os._exit(0)


if __name__ == "__main__":
    _serve()
