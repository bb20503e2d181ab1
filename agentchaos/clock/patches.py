"""Reversible patches."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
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

    def attribute(self, owner: Any, name: str, value: Any) -> None:
        before = vars(owner).get(name, _MISSING)
        setattr(owner, name, value)
        if before is _MISSING:
            self.callback(delattr, owner, name)
        else:
            self.callback(setattr, owner, name, before)

    def builtin(self, builtin: Builtin, replacement: Callable[..., Any]) -> None:
        builtin.redirect(replacement)
        self.callback(builtin.restore)

    def builtin_methods(self, kind: type, **methods: Any) -> None:
        """Replace methods of a C type, for its existing instances too."""
        self.callback(replace_methods, kind, replace_methods(kind, methods))

    def environment(self, values: Mapping[str, str | None]) -> None:
        """Set variables, or with None remove them."""

        def install(values: Mapping[str, str | None]) -> None:
            for name, value in values.items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value

        self.callback(install, {name: os.environ.get(name) for name in values})
        install(values)

    def when_imported(self, name: str, patch: Callable[[Any], None]) -> None:
        """Patch a module now if it is loaded, or else when it is, without paying for its import."""
        if sys.modules.get(name) is not None:
            patch(sys.modules[name])
        else:
            watcher = _ImportWatcher(name, patch)
            sys.meta_path.insert(0, watcher)
            self.callback(sys.meta_path.remove, watcher)
