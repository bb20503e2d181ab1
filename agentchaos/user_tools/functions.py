"""Finding the function inside a framework's tool, and replacing its body for everyone who holds it."""

import gc
import inspect
from collections import deque
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from agentchaos.clock.patches import Patches
from agentchaos.libraries import is_library_file
from agentchaos.world.tools.execution import Execution
from agentchaos.world.world import World

Act = Callable[[dict[str, Any], Callable[[], Any]], Execution]
"""It gets a call's arguments by name, and a way to run the real body on them."""
# Where LangChain, CrewAI, Pydantic AI and smolagents keep it. A tool written as a class has one of the later ones.
_KEPT_AS = (("func", "coroutine", "function", "fn"), ("forward", "_run", "_arun"))
_MAX_OBJECTS = 5000
_MARK = "<handler>"
_STUB = """
def enclosing({cells}):
    {kind} stub{signature}:
        {doc!r}
        return {wait}{mark!r}.__call__({{{values}}}, lambda: [{cells}])
    return stub
"""


def functions_of(tool: Any, name: str = "") -> list[FunctionType]:
    """The bodies of a function or a tool object. Decorators around them, such as retries, are left out."""
    found = [tool] if inspect.isroutine(tool) or hasattr(tool, "cache_info") else []
    for names in _KEPT_AS:
        found = found or [kept for key in names if inspect.isroutine(kept := getattr(tool, key, None))]
        found = [kept for kept in found if kept is tool or not _is_inherited_from_a_library(kept, tool)]
    bodies = [_innermost(function, name) for function in found] or [_search(tool, name or getattr(tool, "name", ""))]
    return list(dict.fromkeys(body for body in bodies if isinstance(body, FunctionType)))


def _is_inherited_from_a_library(method: Any, tool: Any) -> bool:
    return getattr(method, "__self__", None) is tool and is_library_file(_innermost(method, "").__code__.co_filename)


def _innermost(function: Any, name: str) -> Any:
    function = inspect.unwrap(function)
    if isinstance(function, MethodType):
        return _innermost(function.__func__, name)
    # A decorator that does not use functools.wraps leaves only its closure to go by.
    hidden = name and getattr(function, "__closure__", None) and function.__name__ != name
    return (hidden and _search(function, name)) or function


def _search(tool: Any, name: str) -> Any:
    if not callable(tool) and not hasattr(tool, "name"):
        return None
    if wrapped := getattr(tool, "__wrapped__", None):
        return _innermost(wrapped, name)
    waiting, seen = deque([tool]), set[int]()
    while waiting and len(seen) < _MAX_OBJECTS:
        item = waiting.popleft()
        if id(item) in seen or isinstance(item, type | ModuleType):
            continue
        seen.add(id(item))
        if not isinstance(item, FunctionType):
            waiting.extend(gc.get_referents(item))
        elif item.__code__.co_name == name:
            return item
        else:
            waiting.extend(item.__closure__ or ())
    return None


def replace_body(patches: Patches, world: World, function: FunctionType, act: Act) -> None:
    set_code(patches, function, doubled_code(world, function.__code__, function.__globals__, act))


def set_code(patches: Patches, function: FunctionType, code: CodeType) -> None:
    patches.callback(setattr, function, "__code__", function.__code__)
    function.__code__ = code


def is_doubled(code: CodeType) -> bool:
    return FunctionType in map(type, code.co_consts)


def doubled_code(world: World, code: CodeType, module_globals: dict[str, Any], act: Act) -> CodeType:
    """Code for any function that has this code now, whatever its closure holds.

    It has the old code's parameters, docstring and place, so signature and source read as before, and no
    `__wrapped__` is left through which a framework could reach the real body.
    """
    plain = FunctionType(code, module_globals, closure=tuple(CellType() for _ in code.co_freevars))
    signature, is_async = inspect.signature(plain), inspect.iscoroutinefunction(plain)

    def handle(values: dict[str, Any], holder: FunctionType) -> Any:
        bound = inspect.BoundArguments(signature, values)
        real = FunctionType(code, module_globals, closure=holder.__closure__)
        steps = act(values, lambda: real(*bound.args, **bound.kwargs))
        return world.await_out(steps) if is_async else world.wait_out(steps)

    namespace: dict[str, Any] = {}
    source = _STUB.format(
        cells=", ".join(code.co_freevars),
        kind="async def" if is_async else "def",
        signature=signature,
        doc=plain.__doc__,
        wait="await " * is_async,
        mark=_MARK,
        values=", ".join(f"{name!r}: {name}" for name in signature.parameters),
    )
    exec(source, namespace)
    stub: CodeType = namespace["enclosing"](*code.co_freevars).__code__
    return stub.replace(
        co_consts=tuple(handle if constant == _MARK else constant for constant in stub.co_consts),
        co_name=code.co_name,
        co_qualname=code.co_qualname,
        co_filename=code.co_filename,
        co_firstlineno=code.co_firstlineno,
    )
