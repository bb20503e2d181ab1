"""Throwaway layers over real folders: one for the import, and a fresh one above it for each scenario."""

import errno
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from agentchaos.hosts.containment import kernel


def can_be_covered(folder: Path) -> bool:
    """The kernel will not overlay a folder that holds mounts, and `/` always does."""
    rows = Path("/proc/self/mountinfo").read_bytes().splitlines()
    points = (re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), row.split()[4]) for row in rows)
    return folder.is_dir() and not any(folder in Path(os.fsdecode(point)).parents for point in points)


class Overlay:
    def __init__(self, folders: Collection[Path], let_through: Collection[Path], store: Path) -> None:
        """For good: this process moves to a mount namespace of its own. No folder may be inside another."""
        kernel.unshare(kernel.MOUNTS)
        self._real = {folder: kernel.handle(folder) for folder in folders}
        self._mount_point = store
        store.mkdir(exist_ok=True)
        kernel.mount("agentchaos", store, "tmpfs", options="mode=700")
        try:
            os.setxattr(store, "user.agentchaos", b"")
        except OSError:  # Layers need these attributes, which tmpfs has had only since Linux 6.6.
            kernel.unmount(store)
        self.store = kernel.handle(store)
        self._let_through = {
            path: kernel.handle(path) for path in let_through if any(map(path.is_relative_to, folders))
        }
        self._imported = {
            folder: self._cover(folder, self.store / f"import-{number}", [real])
            for number, (folder, real) in enumerate(self._real.items())
        }
        os.chdir(os.getcwd())

    @contextmanager
    def fresh(self, *, after_import: bool) -> Iterator[None]:
        with ExitStack() as stack:
            stack.callback(os.chdir, os.getcwd())
            for number, (folder, real) in enumerate(self._real.items()):
                layer = self.store / f"scenario-{number}"
                stack.callback(shutil.rmtree, layer, ignore_errors=True)
                written = self._cover(folder, layer, [self._imported[folder], real] if after_import else [real])
                stack.callback(_keep_bytecode, written, real)
                stack.callback(kernel.unmount, folder)
            os.chdir(os.getcwd())
            yield

    def close(self) -> None:
        for folder, written in self._imported.items():
            _keep_bytecode(written, self._real[folder])
        with suppress(OSError):
            kernel.unmount(self._mount_point)

    def _cover(self, folder: Path, layer: Path, beneath: list[Path]) -> Path:
        shutil.rmtree(layer, ignore_errors=True)
        (written := layer / "written").mkdir(parents=True)
        (layer / "work").mkdir()
        shutil.copymode(beneath[-1], written)
        # Without `volatile`, unmounting would flush the whole disk.
        options = f"lowerdir={':'.join(map(str, beneath))},upperdir={written},workdir={layer}/work,userxattr,volatile"
        kernel.mount("agentchaos", folder, "overlay", options=options)
        for path, real in self._let_through.items():
            if path.is_relative_to(folder):
                kernel.mount(str(real), path, flags=kernel.BIND | kernel.RECURSIVE)
        return written


def _keep_bytecode(written: Path, real: Path) -> None:
    """Or a virtual environment in the project would be compiled anew for every run."""
    for compiled in written.glob("**/__pycache__/*.pyc"):
        source = compiled.relative_to(written).parent.with_name(f"{compiled.name.partition('.')[0]}.py")
        with suppress(OSError):
            if (real / source).is_file() and not (written / source).exists():
                kept = real / compiled.relative_to(written)
                kept.parent.mkdir(exist_ok=True)
                os.replace(shutil.copy(compiled, f"{kept}.{os.getpid()}"), kept)


def rename_across_layers() -> None:
    """For good. A layer is another device, and refuses to rename an existing folder: neither is the agent's doing."""

    def copying_if_needed(rename: Callable[..., None]) -> Callable[..., None]:
        def call(src: Any, dst: Any, **folders: int | None) -> None:
            try:
                rename(src, dst, **folders)
            except OSError as error:
                if error.errno != errno.EXDEV or any(folders.values()):
                    raise
                draft = f"{os.fsdecode(dst).rstrip('/')}.{os.urandom(4).hex()}"
                if is_folder := os.path.isdir(src) and not os.path.islink(src):
                    shutil.copytree(os.fsdecode(src), draft, symlinks=True)
                else:
                    shutil.copy2(src, draft, follow_symlinks=False)
                remove: Callable[[Any], None] = shutil.rmtree if is_folder else os.unlink
                try:
                    rename(draft, dst)
                except OSError:
                    remove(draft)
                    raise
                remove(src)

        return staticmethod(call)  # Like the original, it does not bind when a class holds it.

    for name in ("rename", "replace"):
        setattr(os, name, copying_if_needed(getattr(os, name)))
