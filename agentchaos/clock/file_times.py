"""The kernel dates files in real time. Caches and lock files compare those dates with the simulated clock."""

import builtins
import io
import os
import sys
from _thread import get_ident
from bisect import bisect_right
from functools import wraps
from typing import Any, cast

from agentchaos.clock import originals, realtime
from agentchaos.clock.patches import Patches
from agentchaos.clock.scheduler import Scheduler
from agentchaos.clock.tolerances import FILE_TICK_SECONDS, RECENT_FILE_SECONDS

_TICK_NS = round(FILE_TICK_SECONDS * 1e9)
_DATES = (("st_atime", 7), ("st_mtime", 8), ("st_ctime", 9))
_real_ns = realtime.TIME["time_ns"].real
_COARSE_CLOCK = 5
"""Linux dates files by this one, CLOCK_REALTIME_COARSE."""


class FileTimes:
    def __init__(self, scheduler: Scheduler, epoch: float) -> None:
        self._scheduler, self._epoch_ns = scheduler, round(epoch * 1e9)
        self._jumped_at: list[int] = [_real_ns() - _TICK_NS]
        self._jumped_to = [scheduler.now_ns]
        self._shown: dict[tuple[int, int], int] = {}
        """A file's date must not change from one look to the next."""
        self._set_by_hand: set[int] = set()
        self._wrote = False

    def install(self, patches: Patches) -> None:
        self._scheduler.before_jump = self._note_jump
        open_file, open_descriptor, utime, stat = io.open, os.open, os.utime, os.stat
        # Not in place: the import system holds the same functions, and checks its caches by the real dates.
        for name in ("stat", "lstat", "fstat"):
            self._replace(patches, name, self._redating(getattr(os, name)))
        patches.builtin_methods(os.DirEntry, stat=self._redating(os.DirEntry.stat))

        def open_and_note(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
            opened = open_file(file, mode, *args, **kwargs)
            self._wrote |= bool(mode.strip("rbt"))
            return opened

        def open_descriptor_and_note(path: Any, flags: int, *args: Any, **kwargs: Any) -> int:
            self._wrote |= bool(flags & (os.O_WRONLY | os.O_RDWR))
            return open_descriptor(path, flags, *args, **kwargs)

        def utime_and_note(path: Any, times: Any = None, *, ns: Any = None, **where: Any) -> None:
            utime(path, times, **where) if ns is None else utime(path, times, ns=ns, **where)
            if times or ns:
                status = stat(path, **where)
                self._set_by_hand |= {status.st_atime_ns, status.st_mtime_ns}
            else:
                self._wrote = True

        noting = _in_place_of(open_file, open_and_note)
        for owner in (io, builtins):
            if owner.open is open_file:  # Or else a test has mocked it.
                patches.attribute(owner, "open", noting)
        self._replace(patches, "open", open_descriptor_and_note)
        self._replace(patches, "utime", utime_and_note)

    def _replace(self, patches: Patches, name: str, replacement: Any) -> None:
        real = getattr(os, name)
        patches.attribute(os, name, function := _in_place_of(real, replacement))
        for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if real in able:
                able.add(function)
                patches.callback(able.discard, function)

    def _note_jump(self, due_ns: int) -> None:
        """Timestamps are coarse. After a write, wait for their next tick, so that they differ across the jump."""
        at = _real_ns()
        if self._wrote:
            self._wrote = False
            while _real_ns() < at + _TICK_NS and not _files_are_dated_after(at):
                realtime.sleep(FILE_TICK_SECONDS / 20)
        else:
            at -= _TICK_NS
        self._jumped_at.append(max(at, self._jumped_at[-1]))
        self._jumped_to.append(due_ns)

    def _redating(self, stat: Any) -> Any:
        def redated(*args: Any, **kwargs: Any) -> Any:
            status = stat(*args, **kwargs)
            if get_ident() not in self._scheduler.sim_threads or type(status) is not os.stat_result:
                return status
            shown, named = cast(Any, status).__reduce__()[1]
            fields = list(shown)
            for name, index in _DATES:
                date_ns = named[f"{name}_ns"] = self._simulated(status.st_ino, named[f"{name}_ns"])
                named[name], fields[index] = date_ns / 10**9, date_ns // 10**9
            return os.stat_result(fields, named)

        return redated

    def _simulated(self, inode: int, date_ns: int) -> int:
        age_ns = self._jumped_at[0] - date_ns
        if age_ns > RECENT_FILE_SECONDS * 1e9 or date_ns in self._set_by_hand or date_ns > _real_ns():
            return date_ns
        if age_ns > 0:
            return self._epoch_ns + self._jumped_to[0] - age_ns
        jump = bisect_right(self._jumped_at, date_ns) - 1
        # Two writes at one simulated moment still differ, by a microsecond for each real millisecond.
        later_ns = (date_ns - self._jumped_at[jump]) // 1000
        return self._shown.setdefault((inode, date_ns), self._epoch_ns + self._jumped_to[jump] + later_ns)


def _files_are_dated_after(moment_ns: int) -> bool:
    return sys.platform == "linux" and int(originals.TIME["clock_gettime_ns"](_COARSE_CLOCK)) > moment_ns


def _in_place_of(real: Any, replacement: Any) -> Any:
    """Like a C function, it does not become a method of a class that keeps it."""
    return staticmethod(wraps(real)(replacement))
