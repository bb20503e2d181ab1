"""Changing CPython's own functions and types in place. All of the clock's ctypes is here.

Rebinding `time.sleep` or `threading.Lock` misses whatever the agent took hold of at import:
`from time import sleep`, `def __init__(self, clock=time.monotonic)`, a module-level lock or pool.
Each would give a wrong verdict, so the objects themselves are changed and then changed back.
"""

import ctypes
import gc
from collections.abc import Callable, Mapping
from types import BuiltinFunctionType, ModuleType
from typing import Any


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


def replace_methods(kind: type, methods: Mapping[str, Any]) -> dict[str, Any]:
    """Change a C type, for its existing instances too, and return the methods that it had."""
    (namespace,) = gc.get_referents(vars(kind))
    before = {name: namespace[name] for name in methods}
    namespace.update(methods)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
    return before


def raise_in_thread(ident: int, error: type[BaseException]) -> None:
    """It is raised when the thread next runs Python code."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), ctypes.py_object(error))
