"""Other processes keep real time, so whoever waits for one must too."""

import asyncio.subprocess
import subprocess
from typing import Any

from agentchaos.clock import realtime
from agentchaos.clock.patches import Patches
from agentchaos.clock.real_work import RealWork
from agentchaos.clock.tolerances import FILE_LOCK_PAUSE_SECONDS, GRACE_SECONDS


def install(patches: Patches, real: RealWork) -> None:
    _install_subprocesses(patches, real)
    patches.when_imported("concurrent.futures.process", lambda module: _install_executor(patches, real, module))
    patches.when_imported("multiprocessing.pool", lambda module: _install_pool(patches, real, module))
    patches.when_imported("fcntl", lambda fcntl: _install_file_locks(patches, fcntl))


def _install_subprocesses(patches: Patches, real: RealWork) -> None:
    spawn, wait, communicate = subprocess.Popen.__init__, subprocess.Popen.wait, subprocess.Popen.communicate
    acommunicate = asyncio.subprocess.Process.communicate

    def spawn_and_watch(child: Any, *args: Any, **kwargs: Any) -> None:
        spawn(child, *args, **kwargs)
        real.subprocesses.append(child)
        real.note_activity()

    def wait_for_exit(child: Any, timeout: float | None = None) -> Any:
        if timeout is None:  # It may be watching over a server, for good.
            return wait(child)
        with real.job():
            return wait(child, timeout)

    async def await_output(child: Any, input: bytes | None = None) -> Any:
        with real.job():
            return await acommunicate(child, input)

    patches.attribute(subprocess.Popen, "__init__", spawn_and_watch)
    patches.attribute(subprocess.Popen, "wait", wait_for_exit)
    patches.attribute(subprocess.Popen, "communicate", _as_job(real, communicate))
    patches.attribute(asyncio.subprocess.Process, "communicate", await_output)


def _as_job(real: RealWork, function: Any) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        with real.job():
            return function(*args, **kwargs)

    return call


def _install_executor(patches: Patches, real: RealWork, module: Any) -> None:
    submit = module.ProcessPoolExecutor.submit

    def finish(future: Any) -> None:
        real.hold(GRACE_SECONDS)  # Later callbacks pass the result on, say to an event loop.
        real.jobs.discard(future)

    def submit_and_watch(pool: Any, /, *args: Any, **kwargs: Any) -> Any:
        future = submit(pool, *args, **kwargs)
        real.jobs.add(future)
        future.add_done_callback(finish)
        return future

    patches.attribute(module.ProcessPoolExecutor, "submit", submit_and_watch)


def _install_pool(patches: Patches, real: RealWork, module: Any) -> None:
    wait = module.ApplyResult.wait

    def wait_for_result(result: Any, timeout: float | None = None) -> None:
        in_threads = isinstance(result._pool, module.ThreadPool)
        (wait if in_threads else _as_job(real, wait))(result, timeout)

    patches.attribute(module.ApplyResult, "wait", wait_for_result)


def _install_file_locks(patches: Patches, fcntl: Any) -> None:
    """Code that polls for another process's lock would use up its timeout before that process could let go."""

    def paced(take: Any) -> Any:
        def take_or_pause(*args: Any) -> Any:
            try:
                return take(*args)
            except (BlockingIOError, PermissionError):
                realtime.sleep(FILE_LOCK_PAUSE_SECONDS)
                return take(*args)

        return take_or_pause

    for name in ("flock", "lockf"):
        patches.attribute(fcntl, name, paced(getattr(fcntl, name)))
