"""From a tool that a request offers to what is behind it."""

import ast
import inspect
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from types import CodeType, FunctionType
from typing import Any

from agentchaos.json_values import JSON_TYPES
from agentchaos.libraries import is_library_module
from agentchaos.profile.tools import Body, FoundTool
from agentchaos.user_tools.discovery.candidates import best, candidates, is_inert, is_merely_near, near, next_best
from agentchaos.user_tools.discovery.delegation import (
    holds_an_agent,
    holds_an_agent_loop,
    runs_an_agent,
    without_its_agent,
)
from agentchaos.user_tools.discovery.heap import attributes, holders_of, is_instance, is_library_function, module_of
from agentchaos.user_tools.discovery.project_code import nodes_of
from agentchaos.user_tools.discovery.source import first_library_use, own_guards
from agentchaos.user_tools.schemas import Schema, adapter_for, return_type
from agentchaos.wire.neutral import OfferedTool

_GENERATOR = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_TEXT: Schema = {"type": "string"}
_DATA = (ast.Dict, ast.List, ast.ListComp)


def find_tools(offered: Collection[OfferedTool]) -> list[FoundTool]:
    """The request must still be held, since some tools live only as long as it does."""
    if not offered:
        return []  # The search goes through the whole heap.
    found = _by_names({tool.name: tool for tool in offered})
    # A framework may have put the name of a server or a toolkit in front.
    unknown = [tool for tool in offered if found[tool.name].kind == "unknown"]
    if shorter := {ending: tool for tool in unknown for ending in _endings(tool.name) if ending not in found}:
        for ending, again in sorted(_by_names(shorter).items(), key=lambda pair: len(pair[0])):
            if again.mcp_name or any(re.search(rf"[:.]{re.escape(ending)}:", body) for body in again.bodies):
                found[shorter[ending].name] = again
    return list(found.values())


def _endings(name: str) -> list[str]:
    return [name[separator.end() :] for separator in re.finditer(r"[_.:-]+(?=.)", name)]


def _by_names(offered: Mapping[str, OfferedTool]) -> dict[str, FoundTool]:
    holders = holders_of(offered.keys())
    found = {}
    for name, tool in offered.items():
        others = {id(holder) for other, held in holders.items() if other != name for holder in held}
        # One function may be offered under its own name, and under another by an object that holds it.
        fields = (
            value for holder in holders.get(name, []) if is_instance(holder) for value in attributes(holder).values()
        )
        others -= {id(value) for value in fields if type(value) is FunctionType}
        found[name] = _behind(tool._replace(name=name), without_its_agent(holders.get(name, [])), others)
        found[name].name = tool.name
    return found


def _behind(offered: OfferedTool, holders: list[object], others: set[int]) -> FoundTool:
    tool = FoundTool(name=offered.name, parameters=dict(offered.parameters))
    if listed := next(filter(_is_mcp_tool, holders), None):
        return _from_listing(tool, listed)
    nearby = candidates(offered.name, holders, others)
    owners = [holder for holder in holders if is_instance(holder) or type(holder) is FunctionType]
    functions = best(offered, nearby, library=False)
    # Beside an agent, a function with nothing of the tool's about it is a callback, such as one for errors.
    if functions and not (all(is_merely_near(offered, each) for each in functions) and holds_an_agent(owners)):
        delegates = any(runs_an_agent(each, set(map(id, holders))) or holds_an_agent_loop(each) for each in functions)
        tool.kind = "agent" if delegates else "function"
    elif holds_an_agent(owners):
        tool.kind = "agent"
    elif _has_a_class(offered, holders, others):
        tool.kind = "schema"
    elif functions := best(offered, nearby, library=True):
        tool.kind = "function"
    if any(function.__code__.co_flags & _GENERATOR for function in functions):
        tool.kind, tool.flaw = "unknown", "it is a generator, which cannot be doubled"
    elif functions and tool.kind == "agent":
        tool.second_guess = {} if is_merely_near(offered, functions[0]) else _as_function(functions)
    elif functions:
        rivals = [each for each in next_best(offered, nearby, functions) if not each.__code__.co_flags & _GENERATOR]
        tool = replace(tool, **_as_function(functions), second_guess=_as_function(rivals) if rivals else {})
    return tool


def _as_function(functions: list[FunctionType]) -> dict[str, Any]:
    """The fields of a `FoundTool` that has these bodies."""
    returns = _result_schema(functions[0])
    belied = _belies_its_type(functions[0])
    returns = _from_literals(functions[0]) if belied else returns
    return {
        "kind": "function",
        "bodies": list(dict.fromkeys(body_of(each.__code__, module_of(each)) for each in functions)),
        "inert": all(map(is_inert, functions)),
        "typed": return_type(functions[0]) is not Any and not belied,
        "returns": returns or {},
        "own_guards": own_guards(functions),
        "uses_library": first_library_use(functions),
        "flaw": "no result of its type can be generated: declare it with `returns`" if returns is None else "",
    }


def body_of(code: CodeType, module: str) -> Body:
    return f"{module}:{code.co_qualname}:{code.co_firstlineno}"


def _has_a_class(offered: OfferedTool, holders: list[object], others: set[int]) -> bool:
    """A class of the tool's name with the tool's fields, and no function that the tool's name leads to."""
    wanted = set(offered.parameters.get("properties", ()))
    nearby = list(near(holders, others))
    classes = [item for item, _ in nearby if issubclass(type(item), type)]
    functions = [item for item, _ in nearby if type(item) is FunctionType and item.__name__ == offered.name]
    return not any(map(is_library_function, functions)) and any(
        getattr(kind, "__name__", "") == offered.name
        and not is_library_module(kind.__module__)
        and wanted <= {name for base in inspect.getmro(kind) for name in inspect.get_annotations(base)}  # type: ignore[arg-type]
        for kind in classes
    )


def _is_mcp_tool(item: object) -> bool:
    kind = type(item)
    return kind.__name__ == "Tool" and kind.__module__.startswith(("mcp.types", "mcp_types"))


def _from_listing(tool: FoundTool, listed: Any) -> FoundTool:
    listing = listed.model_dump(mode="json", by_alias=True, exclude_none=True)
    returns = listing.get("outputSchema")
    tool.kind, tool.mcp_name, tool.typed = "function", listing["name"], returns is not None
    tool.read_only = listing.get("annotations", {}).get("readOnlyHint")
    tool.returns = returns or {"type": "string"}
    if tool.returns.get("properties", {}).keys() == {"result"}:
        definitions = {key: part for key, part in tool.returns.items() if key == "$defs"}
        tool.returns, tool.wraps_result = _untitled(tool.returns["properties"]["result"]) | definitions, True
    return tool


def _result_schema(function: FunctionType) -> Schema | None:
    if (declared := return_type(function)) is not Any:
        adapter = adapter_for(declared)
        return adapter.json_schema() if adapter else None
    return _from_literals(function)


def _belies_its_type(function: FunctionType) -> bool:
    """It is annotated as giving text, and returns nothing but tables or lists. The agent's code expects those."""
    returned = _returned(function)
    return return_type(function) is str and bool(returned) and all(isinstance(node, _DATA) for node in returned)


def _returned(function: FunctionType) -> list[ast.expr | None]:
    return [node.value for node in nodes_of(function) if isinstance(node, ast.Return)]


def _from_literals(function: FunctionType) -> Schema:
    # Text is the one result that every loop can send to a model, so anything else needs evidence.
    shapes = [_shape(node) for node in _returned(function) if isinstance(node, _DATA)]
    # Of several, the good result tends to have the most fields, and to come after the early returns.
    return max(reversed(shapes), key=lambda shape: len(shape.get("required", ())), default=_TEXT)


def _shape(node: ast.expr) -> Schema:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        fields = {str(key.value): _shape(value) for key, value in pairs if isinstance(key, ast.Constant)}
        open_object = {"type": "object", "additionalProperties": True}
        return open_object | {"properties": fields, "required": list(fields)} if fields else open_object
    if isinstance(node, ast.List | ast.ListComp):
        item = node.elt if isinstance(node, ast.ListComp) else next(iter(node.elts), None)
        return {"type": "array", "items": _shape(item) if item else _TEXT}
    if isinstance(node, ast.Constant) and node.value is not None:
        return {"type": JSON_TYPES.get(type(node.value), "string"), "examples": [node.value]}
    return _TEXT


def _untitled(schema: Schema) -> Schema:
    return {key: part for key, part in schema.items() if key != "title"}
