"""Reversible patches, including two kinds that CPython does not offer.

Rebinding `time.sleep` or `threading.Lock` misses whatever the agent took hold of at import:
`from time import sleep`, `def __init__(self, clock=time.monotonic)`, a module-level lock or pool.
Each would give a wrong verdict, so the objects themselves are changed and then changed back.
"""

import ctypes
import gc
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from types import BuiltinFunctionType, ModuleType
from typing import Any

_MISSING = object()


class _MethodDef(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


class _BuiltinBody(ctypes.Structure):
    """What follows the object header in a PyCFunctionObject."""

    _fields_ = (("definition", ctypes.c_void_p), ("self", ctypes.c_void_p))


# For each calling convention, a C API function with that very signature that calls its `self`.
_FORWARDERS = {0x01: "PyObject_CallObject", 0x04: "PyObject_CallObject", 0x08: "PyObject_CallOneArg"}
_new_builtin = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.py_object)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


class Builtin:
    """A C function that can be redirected for everyone who holds a reference to it."""

    def __init__(self, function: Any) -> None:
        self._body = _BuiltinBody.from_address(id(function) + object.__basicsize__)
        if not isinstance(function, BuiltinFunctionType) or self._body.self != id(function.__self__):
            raise RuntimeError(f"agentchaos cannot simulate time: {function!r} is not CPython's own function")
        real = _MethodDef.from_address(self._body.definition)
        forwarder = ctypes.cast(getattr(ctypes.pythonapi, _FORWARDERS[real.flags]), ctypes.c_void_p)
        self._forwarding = _MethodDef(real.name, forwarder, real.flags, real.doc)
        self._real_body = bytes(self._body)
        self.real: Callable[..., Any] = _new_builtin(self._body.definition, function.__self__, function.__module__)

    def redirect(self, replacement: Callable[..., Any]) -> None:
        # A function whose `self` is a module still pickles by name. It is kept for good, since another thread
        # may be inside it when the patch ends.
        callable_module = type("Redirected", (ModuleType,), {"__call__": staticmethod(replacement)})
        self._replacement = callable_module(self.real.__module__)
        self._write(bytes(_BuiltinBody(ctypes.addressof(self._forwarding), id(self._replacement))))

    def restore(self) -> None:
        self._write(self._real_body)

    def _write(self, body: bytes) -> None:
        # One assignment under the GIL, so that no thread sees half of the change.
        memoryview(self._body).cast("B")[:] = body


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
        (namespace,) = gc.get_referents(vars(kind))

        def install(values: Mapping[str, Any]) -> None:
            namespace.update(values)
            ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))

        self.callback(install, {name: namespace[name] for name in methods})
        install(methods)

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
