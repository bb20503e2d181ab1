"""Changing CPython's own functions and types in place. All of the clock's ctypes is here.

Rebinding `time.sleep` or `threading.Lock` misses whatever the agent took hold of at import:
`from time import sleep`, `def __init__(self, clock=time.monotonic)`, a module-level lock or pool.
Each would give a wrong verdict, so the objects themselves are changed and then changed back.
"""

import ctypes
import gc
from collections.abc import Callable, Mapping
from functools import cache
from types import BuiltinFunctionType, ModuleType
from typing import Any

from agentchaos.clock.support import ClockUnavailable, require_cpython

require_cpython()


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


def _definition(function: BuiltinFunctionType, body: _BuiltinBody) -> _MethodDef:
    """Only reads, and follows no pointer until the one beside it has proved to be what we take it for."""
    if body.self == id(function.__self__):
        found = _MethodDef.from_address(body.definition)
        flags = ctypes.pythonapi.PyCFunction_GetFlags(ctypes.py_object(function))
        if found.flags == flags and flags in _FORWARDERS and found.name == function.__name__.encode():
            return found
    raise ClockUnavailable(f"this Python lays out {function.__name__} in a way that is new to it")


class Builtin:
    """A C function that can be redirected for everyone who holds a reference to it."""

    def __init__(self, function: Any) -> None:
        if not isinstance(function, BuiltinFunctionType):
            raise ClockUnavailable(f"{function!r} is not CPython's own function")
        self._body = _BuiltinBody.from_address(id(function) + object.__basicsize__)
        real = _definition(function, self._body)
        self._replacement: object = None
        forwarder = ctypes.cast(getattr(ctypes.pythonapi, _FORWARDERS[real.flags]), ctypes.c_void_p)
        self._forwarding = _MethodDef(real.name, forwarder, real.flags, real.doc)
        self._real_body = bytes(self._body)
        self.real: Callable[..., Any] = _new_builtin(self._body.definition, function.__self__, function.__module__)

    def redirect(self, replacement: Callable[..., Any]) -> None:
        # A function whose `self` is a module still pickles by name.
        callable_module = type("Redirected", (ModuleType,), {"__call__": staticmethod(replacement)})
        target = callable_module(self.real.__module__)
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(target))  # The function's own, which the collector counts.
        self._write(bytes(_BuiltinBody(ctypes.addressof(self._forwarding), id(target))), target)

    def restore(self) -> None:
        self._write(self._real_body, None)

    def _write(self, body: bytes, replacement: object) -> None:
        # One assignment under the GIL, so that no thread sees half of the change.
        memoryview(self._body).cast("B")[:] = body
        former, self._replacement = self._replacement, replacement
        if former is not None:
            ctypes.pythonapi.Py_DecRef(ctypes.py_object(former))


def replace_methods(kind: type, methods: Mapping[str, Any]) -> dict[str, Any]:
    """Change a C type, for its existing instances too, and return the methods that it had."""
    (namespace,) = gc.get_referents(vars(kind))
    before = {name: namespace[name] for name in methods}
    namespace.update(methods)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
    return before


@cache
def self_test() -> None:
    """Try each kind of change on an object of our own, before any of the interpreter's is touched."""
    spare_function, spare_type = Builtin(abs).real, type("Spare", (), {"answer": lambda self: "real"})
    builtin, spare = Builtin(spare_function), spare_type()

    def answers() -> tuple[object, object]:
        return spare_function(-1), spare.answer()

    before = answers()
    builtin.redirect(lambda number: number)
    methods = replace_methods(spare_type, {"answer": lambda self: "changed"})
    during = answers()
    builtin.restore()
    replace_methods(spare_type, methods)
    if (before, during, answers()) != ((1, "real"), (-1, "changed"), (1, "real")):
        raise ClockUnavailable("this Python did not take a trial change to a function and a type")


def raise_in_thread(ident: int, error: type[BaseException]) -> None:
    """It is raised when the thread next runs Python code."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(ident), ctypes.py_object(error))
