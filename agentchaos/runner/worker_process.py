"""A worker as the runner sees it. `worker` is what runs inside."""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, Literal

from agentchaos.errors import UsageError
from agentchaos.hosts.cleanup import scratch_folder
from agentchaos.hosts.extensions import extension_files
from agentchaos.settings import Project

IN_A_WORKER = "AGENTCHAOS_WORKER"
Debugging = Literal["", "breakpoints", "exceptions"]
"""Where a run stops for a debugger on this process's terminal. `exceptions` includes breakpoints."""


class WorkerProcess:
    """A worker process. It is not this one, which may have threads, or may have run the target."""

    def __init__(self, project: Project, debugging: Debugging) -> None:
        self._target = project.target_name
        search_path = os.pathsep.join(os.path.abspath(folder) for folder in sys.path)
        # A command that is under test gets the user's own search path back.
        paths = {"PYTHONPATH": search_path, "AGENTCHAOS_USER_PYTHONPATH": os.environ.get("PYTHONPATH", "")}
        # An entry point keeps its state where it likes, and may rename a temporary file to there.
        self._scratch = scratch_folder(in_memory=not project.entry)
        lent = (os.dup(0), os.dup(1)) if debugging and os.name == "posix" and not project.command else ()
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "agentchaos.runner.worker", self._scratch.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | paths | {"PYTHONHASHSEED": "0", IN_A_WORKER: "1"},
            start_new_session=True,  # Ctrl-C comes to us, and we end it in good order.
            pass_fds=lent,
        )
        for descriptor in lent:
            os.close(descriptor)
        self._send(
            (
                project,
                extension_files(),
                threading.current_thread() is threading.main_thread(),
                lent,
                debugging == "exceptions",
            )
        )

    def ask(self, order: object) -> Any:
        self._send(order)
        try:
            answer = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise UsageError(
                f"the process that imports {self._target} died, or never finished importing; "
                "--show-output shows what it printed"
            ) from None
        if isinstance(answer, UsageError):
            raise answer
        return answer

    def stop(self) -> None:
        self._process.terminate()

    def close(self) -> None:
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(BrokenPipeError):
                pipe.close()
        self._scratch.cleanup()

    def _send(self, message: object) -> None:
        with suppress(BrokenPipeError):  # Its last words are still there to be read.
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
