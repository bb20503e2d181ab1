"""Reading a tool's source for what its double would leave out."""

import ast
import gc
import inspect
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, MethodType

from agentchaos.libraries import is_library_module
from agentchaos.profile.tools import Mishap
from agentchaos.user_tools.discovery.heap import attributes, is_instance, is_library_function, is_ours

_MOST_FUNCTIONS = 30


def nodes_of(function: FunctionType) -> list[ast.AST]:
    """With the lines that they have in its file. Decorators are left out, since they go on running."""
    with suppress(OSError, SyntaxError, TypeError):
        lines, first = inspect.getsourcelines(function.__code__)
        tree = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1).body[0]
        return [node for statement in getattr(tree, "body", ()) for node in ast.walk(statement)]
    return []


def own_guards(bodies: list[FunctionType]) -> dict[Mishap, str]:
    """The first place at which these bodies, or the project's functions that they call, deal with each mishap."""
    found: dict[Mishap, str] = {}
    waiting = list(bodies)
    for function in waiting:
        nodes, file = nodes_of(function), Path(function.__code__.co_filename).name
        for node in nodes:
            if mishap := _dealt_with(node):
                found.setdefault(mishap, f"{file}:{getattr(node, 'lineno', 0)}")
        for line in _calls_on_timed_clients(function, nodes):
            found.setdefault("wait", f"{file}:{line}")
        for callee in _callees(function, nodes):
            inner = inspect.unwrap(callee)
            if type(inner) is not FunctionType or is_library_function(inner) or is_ours(inner):
                continue
            if inner is not callee and _may_retry(callee):
                found.setdefault("error", f"{Path(inner.__code__.co_filename).name}:{inner.__code__.co_firstlineno}")
            if inner not in waiting and len(waiting) < _MOST_FUNCTIONS:
                waiting.append(inner)
    return found


def _dealt_with(node: ast.AST) -> Mishap | None:
    match node:
        case ast.Try(handlers=[_, *_]) | ast.TryStar() | ast.While():
            return "error"
        case ast.For(iter=ast.Call(func=ast.Name(id="range")) | ast.Tuple() | ast.List()):
            # So many tries, which the first success ends.
            return "error" if any(isinstance(part, ast.Return | ast.Break) for part in ast.walk(node)) else None
        case ast.For(target=ast.Name(id=name), body=[ast.With(items=[ast.withitem(ast.Name(id=entered))])]):
            return "error" if name == entered else None  # As tenacity and stamina retry a block.
        case ast.keyword(arg="timeout") | ast.Attribute(attr="wait_for" | "timeout"):
            return "wait"
    return None


def _calls_on_timed_clients(function: FunctionType, nodes: list[ast.AST]) -> Iterator[int]:
    """A client may get its timeout where it is built, and come to the body by name or in a field of some object."""
    calls = [node.func for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)]
    names = _in_scope(function)
    owners = _objects_of_the_project() if any(isinstance(call.value, ast.Attribute) for call in calls) else []
    for call in calls:
        clients = [names.get(call.value.id)] if isinstance(call.value, ast.Name) else []
        if isinstance(call.value, ast.Attribute):
            clients = [attributes(owner).get(call.value.attr) for owner in owners]
        fields = (attributes(client) for client in clients if is_instance(client))
        if any(each.get("timeout", each.get("_timeout")) is not None for each in fields):
            yield call.lineno


def _objects_of_the_project() -> list[object]:
    everything = gc.get_objects()
    kinds = {kind for kind in set(map(type, everything)) if _is_of_the_project(kind)}
    return [item for item in everything if type(item) in kinds and is_instance(item) and not is_ours(item)]


def _is_of_the_project(kind: type) -> bool:
    module = str(kind.__module__)
    return module.partition(".")[0] not in sys.stdlib_module_names and not is_library_module(module)


def _in_scope(function: FunctionType) -> dict[str, object]:
    names = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            names[name] = cell.cell_contents
    return names


def _may_retry(wrapper: FunctionType) -> bool:
    """A library's decorator mostly leaves its work to other objects, which cannot be followed."""
    return is_library_function(wrapper) or any(_dealt_with(node) == "error" for node in nodes_of(wrapper))


def _callees(function: FunctionType, nodes: list[ast.AST]) -> Iterator[FunctionType]:
    """Those that it calls by name, or as a member of a module, of a global object or of its own class."""
    names = _in_scope(function)
    owner = names.get(function.__code__.co_qualname.partition(".")[0])
    for node in nodes:
        match node:
            case ast.Call(func=ast.Name(id=name)):
                callee = names.get(name)
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr=member)):
                callee = inspect.getattr_static(owner if name in ("self", "cls") else names.get(name), member, None)
            case _:
                continue
        callee = callee.__func__ if isinstance(callee, MethodType | staticmethod | classmethod) else callee
        if type(callee) is FunctionType:
            yield callee
