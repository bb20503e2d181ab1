"""Where there can be no overlay: a HOME of links to the real one's entries, which Python copies before it writes."""

import os
import shutil
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# Programs add folders of their own to these.
_SHARED_FOLDERS = (".cache", ".config", ".local/share", ".local/state")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Python's audit events that change files, and which of their arguments are paths.
_CHANGES = {
    **dict.fromkeys(("open", "sqlite3.connect", "shutil.rmtree", "os.mkdir", "os.remove", "os.rmdir"), (0,)),
    **dict.fromkeys(("os.truncate", "os.chmod", "os.chown", "os.utime"), (0,)),
    **dict.fromkeys(("os.rename", "os.link"), (0, 1)),
    "os.symlink": (1,),
}
_SQLITE_SUFFIXES = ("-wal", "-shm", "-journal")
_busy_threads: set[int] = set()


class ScratchHome:
    def __init__(self, real: Path, let_through: Collection[Path], store: Path) -> None:
        """For good: this process and its children get another HOME."""
        self._real, self._let_through = real, let_through
        self._home, self._saved = store / "home", store / "imported"
        self._at_rest: object = None
        store.mkdir(exist_ok=True)
        self._link_entries(self._home)
        for path in _SHARED_FOLDERS:
            self._make_own(self._home / path)
        for each in let_through:
            if real in each.parents:
                self._make_own(self._home / each.relative_to(real))
        for name, value in os.environ.items():
            if name.startswith("XDG_") and name.endswith("_HOME") and Path(value).is_relative_to(real):
                os.environ[name] = str(self._home / Path(value).relative_to(real))
        os.environ["HOME"] = str(self._home)

    def copy_before_writes(self) -> None:
        """For good, in this interpreter and its forks."""
        sys.addaudithook(self._on_audit)

    @contextmanager
    def fresh(self) -> Iterator[None]:
        if self._at_rest != (now := _state(self._home)):
            _copy_over(self._home, self._saved)
            self._at_rest = now
        try:
            yield
        finally:
            if self._at_rest != _state(self._home):
                _copy_over(self._saved, self._home)
                self._at_rest = _state(self._home)

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _CHANGES or (event == "open" and not arguments[2] & _WRITING):
            return
        if threading.get_ident() in _busy_threads:
            return
        for named in (arguments[index] for index in _CHANGES[event]):
            with suppress(OSError, TypeError, ValueError), _busy():
                text = os.fsdecode(named)
                if event == "sqlite3.connect" and text.startswith("file:"):
                    text = text.removeprefix("file:").partition("?")[0]
                path = Path(os.path.normpath("/" + os.path.abspath(text).lstrip("/")))
                if self._home in path.parents:
                    self._make_own(path, whole=event in ("shutil.rmtree", "os.rename"))
                    for suffix in _SQLITE_SUFFIXES * (event == "sqlite3.connect"):
                        self._make_own(Path(f"{path}{suffix}"))

    def _make_own(self, path: Path, *, whole: bool = False) -> None:
        """Replace each link of ours on the way: a folder's with a folder of links, and a file's with a copy."""
        for step in (*reversed(path.parents), path):
            if self._home not in step.parents or not step.is_symlink():
                continue
            real = self._real / step.relative_to(self._home)
            if step.readlink() != real or real.resolve() in self._let_through:
                return
            if real.is_dir():
                step.unlink()
                self._link_entries(step)
            elif real.is_file():
                step.unlink()
                shutil.copy2(real, step)
        if whole and path.is_dir():
            for entry in list(path.iterdir()):
                self._make_own(entry, whole=not (self._real / entry.relative_to(self._home)).is_symlink())

    def _link_entries(self, folder: Path) -> None:
        folder.mkdir()
        with suppress(OSError):
            for real in (self._real / folder.relative_to(self._home)).iterdir():
                (folder / real.name).symlink_to(real)


@contextmanager
def _busy() -> Iterator[None]:
    """Our own changes raise audit events too."""
    _busy_threads.add(threading.get_ident())
    try:
        yield
    finally:
        _busy_threads.discard(threading.get_ident())


def _state(folder: Path | str) -> list[object]:
    with os.scandir(folder) as entries:
        return [
            (entry.name, _state(entry.path) if entry.is_dir(follow_symlinks=False) else _stamp(entry))
            for entry in entries
        ]


def _stamp(entry: os.DirEntry[str]) -> object:
    status = entry.stat(follow_symlinks=False)
    return status.st_ino, status.st_size, status.st_ctime_ns


def _copy_over(source: Path, target: Path) -> None:
    with _busy():
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
