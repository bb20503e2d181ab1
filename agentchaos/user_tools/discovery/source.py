"""Reading a tool's source for what its double would leave out."""

import ast
import inspect
import sys
from types import FunctionType, ModuleType

from pydantic import BaseModel

from agentchaos.libraries import is_library_module
from agentchaos.profile.tools import Mishap
from agentchaos.user_tools.discovery.heap import attributes, is_instance, is_library_function
from agentchaos.user_tools.discovery.project_code import ProjectCode, nodes_of, reached_from


def own_guards(bodies: list[FunctionType]) -> dict[Mishap, str]:
    """The first place at which these bodies, or the project's functions that they call, deal with each mishap."""
    found: dict[Mishap, str] = {}
    for code in reached_from(bodies):
        for node in code.nodes:
            if mishap := _dealt_with(node):
                found.setdefault(mishap, code.place(node))
        for call, client in code.receivers:
            if (
                is_instance(client)
                and (fields := attributes(client)).get("timeout", fields.get("_timeout")) is not None
            ):
                found.setdefault("wait", code.place(call))
        if code.wrapper and _may_retry(code.wrapper):
            found.setdefault("error", code.place(None))
        if test := _test_of_data(code, given_data=code.function not in bodies):
            found.setdefault("result", code.place(test))
    return found


def first_library_use(bodies: list[FunctionType]) -> str:
    """Of the standard library only the HTTP clients count: nothing else there retries, or refuses an answer."""
    for code in reached_from(bodies):
        for node, used in (*code.receivers, *((node, code.named(node)) for node in code.nodes)):
            kind = used if isinstance(used, type | FunctionType) else type(used)
            modules = [used.__name__ if isinstance(used, ModuleType) else str(kind.__module__)]
            # What is imported inside a function cannot be followed.
            unseen = _imported_by(node)
            if any(not _is_standard(name) and (unseen or _is_foreign(name)) for name in unseen or modules):
                return code.place(node)
    return ""


def _imported_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [node.module or "."]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def _is_standard(module: str) -> bool:
    is_a_client = module in ("urllib.request", "http.client")
    return module.partition(".")[0] in sys.stdlib_module_names and not is_a_client


def _is_foreign(module: str) -> bool:
    return is_library_module(module) and module.partition(".")[0] != "agentchaos"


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


def _test_of_data(code: ProjectCode, *, given_data: bool) -> ast.AST | None:
    """Where it looks at something that it has fetched. A look at the model's arguments does not count."""
    parameters = set(inspect.signature(code.function).parameters) - {"self", "cls"}
    data = set(parameters) if given_data else set()

    def holds_data(node: ast.AST | None) -> bool:
        return node is not None and any(
            part.id in data if isinstance(part, ast.Name) else _fetches(part, code, parameters)
            for part in ast.walk(node)
        )

    for node in code.nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr) and holds_data(node.value):
            stored = (part for part in ast.walk(node) if isinstance(part, ast.Name))
            data |= {name.id for name in stored if isinstance(name.ctx, ast.Store)}
    return next((node for node in code.nodes if holds_data(_tested_by(node, code))), None)


def _fetches(node: ast.AST, code: ProjectCode, parameters: set[str]) -> bool:
    """A call or an index of anything but a built-in, a local value or an argument."""
    root = node.func if isinstance(node, ast.Call) else node.value if isinstance(node, ast.Subscript) else None
    depth = 0
    while isinstance(root, ast.Attribute):
        root, depth = root.value, depth + 1
    if not isinstance(root, ast.Name):
        return False
    return depth > 1 if root.id in parameters else root.id in ("self", "cls") or root.id in code.scope


def _tested_by(node: ast.AST, code: ProjectCode) -> ast.AST | None:
    match node:
        case ast.If(test=test) | ast.IfExp(test=test) | ast.Assert(test=test) | ast.Match(subject=test):
            return test
        case ast.BoolOp(op=ast.Or(), values=[first, *_]):
            return first
        case ast.Try(handlers=[_, *_]):
            return node
        case ast.Call(func=ast.Attribute(value=callee) | callee, args=arguments, keywords=keywords):
            validates = isinstance(model := code.named(callee), type) and issubclass(model, BaseModel)
            return ast.Tuple([*arguments, *(each.value for each in keywords)]) if validates else None
    return None


def _may_retry(wrapper: FunctionType) -> bool:
    """A library's decorator mostly leaves its work to other objects, which cannot be followed."""
    return is_library_function(wrapper) or any(_dealt_with(node) == "error" for node in nodes_of(wrapper))
