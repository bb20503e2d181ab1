"""Telling a tool that leads to another agent from one that does work."""

import ast
from collections.abc import Iterable
from contextlib import suppress
from types import CellType, FunctionType

from agentchaos.user_tools.discovery.candidates import near
from agentchaos.user_tools.discovery.heap import attributes, is_instance
from agentchaos.user_tools.discovery.project_code import reached_from


def runs_an_agent(function: FunctionType, tool: set[int]) -> bool:
    """Whether its code names another agent. `tool` holds the ids of the objects that go by the tool's name."""
    code = function.__code__
    # LangGraph hands off by returning the name of a node.
    if any(type(constant) is tuple and "goto" in constant for constant in code.co_consts):
        return True
    named = [function.__globals__.get(name) for name in code.co_names]
    return any(_is_another_agent(item, tool) for item in (*named, *_contents(function.__closure__ or ())))


def holds_an_agent_loop(body: FunctionType) -> bool:
    """Whether it, or a function of the project that it calls, offers `tools` on each lap of a loop that runs them."""
    nodes = (node for code in reached_from([body]) for node in code.nodes)
    laps = (list(ast.walk(node)) for node in nodes if isinstance(node, ast.For | ast.While))
    return any(any(map(_offers_tools, lap)) and any(map(_goes_through_items, lap[1:])) for lap in laps)


def _offers_tools(node: ast.AST) -> bool:
    keys = [key.value for key in node.keys if isinstance(key, ast.Constant)] if isinstance(node, ast.Dict) else []
    return "tools" in keys or (isinstance(node, ast.keyword) and node.arg == "tools")


def _goes_through_items(node: ast.AST) -> bool:
    """An agent's loop goes through the calls of each reply. One that only retries a request does not."""
    return isinstance(node, ast.For | ast.comprehension)


def holds_an_agent(holders: list[object]) -> bool:
    tool = set(map(id, holders))
    for item, depth in near(holders, set()):
        if type(item) is FunctionType and depth <= 3 and runs_an_agent(item, tool):
            return True
        if 0 < depth <= 3 and _is_another_agent(item, tool):
            return True
    return False


def without_its_agent(holders: list[object]) -> list[object]:
    """An agent may have the name of the tool that runs it. It is behind that tool, and its own tools are not."""
    return [holder for holder in holders if not _is_run_by(holder, [each for each in holders if each is not holder])]


def _is_run_by(item: object, holders: list[object]) -> bool:
    if not _is_another_agent(item, set(map(id, holders))):
        return False
    has_tools = any(
        "tool" in str(name) and type(value) in (list, tuple, dict) and value for name, value in attributes(item).items()
    )
    return has_tools and any(part is item for part, _ in near(holders, set()))


def _contents(cells: Iterable[CellType]) -> list[object]:
    found = []
    for cell in cells:
        with suppress(ValueError):
            found.append(cell.cell_contents)
    return found


def _is_another_agent(item: object, tool: set[int]) -> bool:
    """An object with a prompt or a graph of its own, which does not have this tool among its tools."""
    if not is_instance(item) or id(item) in tool:
        return False
    fields = {name.lstrip("_"): value for name, value in attributes(item).items() if type(name) is str}
    properties = (name for base in type(item).__mro__ for name, value in vars(base).items() if type(value) is property)
    if {*fields, *properties}.isdisjoint(("instructions", "system_prompt", "nodes")):
        return False
    tools = [value for name, value in fields.items() if "tool" in name or name == "functions"]
    return not any(id(part) in tool for part, depth in near(tools, set()) if depth <= 3)
