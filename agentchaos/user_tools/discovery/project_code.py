"""The project's functions that a tool's body reaches, and the live objects that their names stand for."""

import ast
import gc
import inspect
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType, MethodType

from agentchaos.libraries import is_library_module
from agentchaos.user_tools.discovery.heap import attributes, is_instance, is_library_function, is_ours

_MOST_FUNCTIONS = 30


def nodes_of(function: FunctionType) -> list[ast.AST]:
    """With the lines that they have in its file. Decorators are left out, since they go on running."""
    with suppress(OSError, SyntaxError, TypeError):
        lines, first = inspect.getsourcelines(function.__code__)
        tree = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1).body[0]
        return [node for statement in getattr(tree, "body", ()) for node in ast.walk(statement)]
    return []


@dataclass
class ProjectCode:
    function: FunctionType
    wrapper: FunctionType | None
    """The decorated function through which it is called."""
    owners: Callable[[], list[object]]
    """Gives the objects of the project's own classes."""

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return nodes_of(self.function)

    @cached_property
    def scope(self) -> dict[str, object]:
        names = dict(self.function.__globals__)
        for name, cell in zip(self.function.__code__.co_freevars, self.function.__closure__ or (), strict=True):
            with suppress(ValueError):
                names[name] = cell.cell_contents
        return names

    def named(self, node: ast.AST) -> object:
        """What a name from outside the function stands for."""
        is_outer = isinstance(node, ast.Name) and node.id not in self.function.__code__.co_varnames
        return self.scope.get(node.id) if isinstance(node, ast.Name) and is_outer else None

    def place(self, node: ast.AST | None) -> str:
        code = self.function.__code__
        return f"{Path(code.co_filename).name}:{getattr(node, 'lineno', code.co_firstlineno)}"

    @cached_property
    def receivers(self) -> list[tuple[ast.Attribute, object]]:
        """Each call of a member, with the object, module or class that it may be a member of."""
        calls = (node.func for node in self.nodes if isinstance(node, ast.Call))
        members = (call for call in calls if isinstance(call, ast.Attribute))
        return [(call, each) for call in members for each in self._values(call.value) if each is not None]

    def _values(self, node: ast.expr) -> list[object]:
        match node:
            case ast.Name(id="self" | "cls"):
                return [self.scope.get(self.function.__code__.co_qualname.partition(".")[0])]
            case ast.Name(id=name) if name in self.function.__annotations__:
                kind = self.function.__annotations__[name]
                return [self.scope.get(kind) if isinstance(kind, str) else kind]
            case ast.Attribute(value=holder, attr=name):
                # A client may get its settings where it is built, and come to the body in a field of some object.
                holders = (self.named(holder), *self.owners())
                return [attributes(each).get(name) for each in holders]
        return [self.named(node)]

    def callees(self) -> Iterator[FunctionType]:
        """Those that it calls by name or as a member, and all of a class that it builds."""
        found = [inspect.getattr_static(owner, call.attr, None) for call, owner in self.receivers]
        for callee in (self.named(node.func) for node in self.nodes if isinstance(node, ast.Call)):
            found += vars(callee).values() if isinstance(callee, type) and _is_of_the_project(callee) else [callee]
        for callee in found:
            callee = callee.__func__ if isinstance(callee, MethodType | staticmethod | classmethod) else callee
            if type(callee) is FunctionType:
                yield callee


def reached_from(bodies: list[FunctionType]) -> list[ProjectCode]:
    owners = cache(_objects_of_the_project)
    reached = [ProjectCode(body, None, owners) for body in bodies]
    for code in reached:
        for callee in code.callees():
            inner = inspect.unwrap(callee)
            if type(inner) is not FunctionType or is_library_function(inner) or is_ours(inner):
                continue
            if len(reached) < _MOST_FUNCTIONS and all(inner is not each.function for each in reached):
                reached.append(ProjectCode(inner, None if inner is callee else callee, owners))
    return reached


def _objects_of_the_project() -> list[object]:
    everything = gc.get_objects()
    kinds = {kind for kind in set(map(type, everything)) if _is_of_the_project(kind)}
    return [item for item in everything if type(item) in kinds and is_instance(item) and not is_ours(item)]


def _is_of_the_project(kind: type) -> bool:
    module = str(kind.__module__)
    return module.partition(".")[0] not in sys.stdlib_module_names and not is_library_module(module)
