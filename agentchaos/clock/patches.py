"""Reversible patches."""

import operator
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from agentchaos.clock.cpython import Builtin, replace_methods

_MISSING = object()


class _ImportWatcher:
    """Runs a callback as soon as a module has been imported."""

    def __init__(self, name: str, callback: Callable[[ModuleType], None]) -> None:
        self._name, self._callback = name, callback

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _ImportWatcher))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is not None:
            loader: Any = spec.loader

            def execute(module: ModuleType) -> None:
                del loader.exec_module
                loader.exec_module(module)
                if self in sys.meta_path:
                    self._callback(module)

            loader.exec_module = execute
        return spec


class Patches(ExitStack):
    """Changes that are undone, in reverse order, on closing."""

    def __init__(self) -> None:
        super().__init__()
        self._overlaid: list[Callable[[], None]] = []

    def attribute(self, owner: Any, name: str, value: Any) -> None:
        def write(value: Any) -> None:
            if value is not _MISSING:
                setattr(owner, name, value)
            elif name in vars(owner):
                delattr(owner, name)

        self._change(lambda: vars(owner).get(name, _MISSING), write, value, operator.is_)

    def undo_again(self) -> None:
        """Whoever patched over a change of ours, and undid that after we closed, has put our change back."""
        while self._overlaid:
            self._overlaid.pop(0)()

    def _change(
        self, read: Callable[[], Any], write: Callable[[Any], None], value: Any, same: Callable[[Any, Any], bool]
    ) -> None:
        def undo_if_back() -> None:
            if same(read(), ours):
                write(before)

        def undo() -> None:
            if not same(read(), ours):
                self._overlaid.append(undo_if_back)
            write(before)

        before = read()
        write(value)
        ours = read()
        self.callback(undo)

    def builtin(self, builtin: Builtin, replacement: Callable[..., Any]) -> None:
        builtin.redirect(replacement)
        self.callback(builtin.restore)

    def builtin_methods(self, kind: type, **methods: Any) -> None:
        """Replace methods of a C type, for its existing instances too."""
        self.callback(replace_methods, kind, replace_methods(kind, methods))

    def environment(self, values: Mapping[str, str | None]) -> None:
        """Set variables, or with None remove them."""

        def write(name: str, value: str | None) -> None:
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

        for name, value in values.items():
            self._change(partial(os.environ.get, name), partial(write, name), value, operator.eq)

    def when_imported(self, name: str, patch: Callable[[Any], None]) -> None:
        """Patch a module now if it is loaded, or else when it is, without paying for its import."""
        if sys.modules.get(name) is not None:
            patch(sys.modules[name])
        else:
            watcher = _ImportWatcher(name, patch)
            sys.meta_path.insert(0, watcher)
            self.callback(sys.meta_path.remove, watcher)
