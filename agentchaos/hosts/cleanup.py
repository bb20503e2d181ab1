"""Leaving no process and no temporary file behind, though agents are killed before they can tidy up."""

import ctypes
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from agentchaos.errors import UsageError

_MEMORY_FOLDER = Path("/dev/shm")
_ROOM_BYTES = 2 * 2**30
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_tempfile_settings = vars(tempfile)["_sanitize_params"]


def scratch_folder(*, in_memory: bool) -> tempfile.TemporaryDirectory[str]:
    """In memory, where there is room, a kill loses nothing and a checkpoint's fsync is free."""
    usable = in_memory and "TMPDIR" not in os.environ and os.access(_MEMORY_FOLDER, os.W_OK)
    parent = _MEMORY_FOLDER if usable and shutil.disk_usage(_MEMORY_FOLDER).free > _ROOM_BYTES else None
    try:
        return tempfile.TemporaryDirectory(prefix="agentchaos-", dir=parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise UsageError(f"cannot make a temporary folder; is the disk full? {error}") from None


def keep_temporary_files_in(folder: Path) -> None:
    """For good. Not by TMPDIR: that would hide caches such as tiktoken's, which cannot be downloaded again here."""

    def settings(prefix: Any, suffix: Any, dir: Any) -> Any:
        prefix, suffix, chosen, kind = _tempfile_settings(prefix, suffix, dir)
        ours = os.fsencode(folder) if kind is bytes else str(folder)
        return prefix, suffix, ours if dir is None else chosen, kind

    vars(tempfile)["_sanitize_params"] = settings


def adopt_orphans() -> None:
    """On Linux, a daemon that an agent starts then becomes our child, so it can be found and ended."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def end_with_parent(by: int) -> None:
    """On Linux, get this signal when the thread that started this process is gone."""
    _prctl(_PR_SET_PDEATHSIG, by)


@contextmanager
def leaving_no_process() -> Iterator[None]:
    earlier = _descendants()
    try:
        yield
    finally:
        end_descendants(earlier)


def end_descendants(spared: frozenset[Any] = frozenset()) -> None:
    for _ in range(3):  # One may fork while the others are being killed.
        if not (left := _descendants() - spared):
            return
        import psutil

        for process in left:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(left, timeout=1)


def _descendants() -> frozenset[Any]:
    if sys.platform == "linux":
        try:  # Most runs have none, and need not list the machine's processes.
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return frozenset()
    import psutil

    return frozenset(psutil.Process().children(recursive=True))


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)
