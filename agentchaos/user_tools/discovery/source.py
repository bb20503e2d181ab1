"""Reading a tool's source for what its double would leave out."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType, MethodType

from agentchaos.profile.tools import Mishap
from agentchaos.user_tools.discovery.heap import is_library_function, is_ours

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


def _may_retry(wrapper: FunctionType) -> bool:
    """A library's decorator mostly leaves its work to other objects, which cannot be followed."""
    return is_library_function(wrapper) or any(_dealt_with(node) == "error" for node in nodes_of(wrapper))


def _callees(function: FunctionType, nodes: list[ast.AST]) -> Iterator[FunctionType]:
    """Those that it calls by name, or as a member of a module, of a global object or of its own class."""
    names = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            names[name] = cell.cell_contents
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
