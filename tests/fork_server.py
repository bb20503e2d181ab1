"""Starts workers, and the command line, as forks of a process that has already imported the harness and an SDK.

Those imports take longer than most tests. The fork then runs the module's own `__main__`, with the folder, environment
and pipes that it was to have. The tests of the manual, of containment and of signals start theirs from nothing.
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
import tempfile
import threading
from contextlib import ExitStack, suppress
from importlib import import_module, invalidate_caches

import psutil

FOR_PYTHON = ("agentchaos.hosts.python.fork_host", "openai.resources.chat", "openai.resources.responses")
FOR_COMMANDS = ("agentchaos.hosts.python.fork_host", "agentchaos.hosts.remote.command")
_LONGEST_ORDER = 2**20


class ForkServer:
    """Stands in for the `subprocess` module."""

    PIPE, TimeoutExpired = subprocess.PIPE, psutil.TimeoutExpired

    def __init__(self, preloaded=FOR_PYTHON, connected=None):
        self._preloaded, self._socket, self._server, self._lock = preloaded, connected, None, threading.Lock()

    def Popen(self, command, *, stdin, stdout, env, start_new_session, pass_fds):
        assert (command[1:3], stdin, stdout, start_new_session) == (["-P", "-m"], self.PIPE, self.PIPE, True)
        (its_input, our_output), (our_input, its_output) = os.pipe(), os.pipe()
        streams = {0: its_input, 1: its_output, 2: 2} | {each: each for each in pass_fds}
        worker = self._fork(command[3:], streams, env, os.getcwd())
        os.close(its_input)
        os.close(its_output)
        worker.stdin, worker.stdout = os.fdopen(our_output, "wb"), os.fdopen(our_input, "rb")
        return worker

    def run_cli(self, arguments, *, cwd, env):
        """As `subprocess.run` gives `python -m agentchaos`, with its output captured as text."""
        env = env | {"PYTHONPATH": os.pathsep.join([str(cwd), env.get("PYTHONPATH", ""), *filter(None, sys.path)])}
        with ExitStack() as stack:
            files = [stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(4)]
            streams = {number: file.fileno() for number, file in enumerate(files)}
            self._fork(["agentchaos", *map(str, arguments)], streams, env, cwd).wait(900)
            _, output, errors, status = (file.seek(0) or file.read() for file in files)
        assert status, f"the command line ended with no status:\n{errors}"
        return subprocess.CompletedProcess(arguments, int(status), output, errors)

    def _fork(self, arguments, streams, env, folder):
        with self._lock:
            if self._socket is None:
                self._start()
            order = pickle.dumps((list(streams), arguments, dict(env), folder))
            socket.send_fds(self._socket, [order], list(streams.values()))
            return _Forked(int(self._socket.recv(32)))

    def _start(self):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__, *self._preloaded]
            env = os.environ | {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
            self._server = subprocess.Popen(command, stdin=theirs, env=env, start_new_session=True)

    def close(self):
        if self._server:
            self._socket.close()
            self._server.wait()


class _Forked(psutil.Process):
    def terminate(self):
        with suppress(psutil.NoSuchProcess):
            super().terminate()


def _serve(orders):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Nobody asks for a worker's exit status.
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
    if arguments[0] == "agentchaos":
        _run_the_command_line(status=3)
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
    os._exit(0)


def _run_the_command_line(status):
    """Its workers are forked too, from a copy of this process that is made before it has done anything."""
    os.set_inheritable(status, False)
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if not os.fork():
        ours.close()
        _serve(theirs)
    theirs.close()
    import_module("agentchaos.runner.worker_process").subprocess = ForkServer(connected=ours)
    gc.freeze()
    gc.enable()
    try:
        runpy.run_module("agentchaos", run_name="__main__", alter_sys=True)
    except SystemExit as ended:
        sys.stdout.flush()
        os.write(status, str(ended.code or 0).encode())
    except BaseException:
        sys.excepthook(*sys.exc_info())
    os._exit(0)


if __name__ == "__main__":
    gc.disable()
    for name in sys.argv[1:]:
        import_module(name)
    _serve(socket.socket(fileno=os.dup(0)))
