"""The tools of an agent that asks for code, which its prompt lists as Python's signatures."""

import ast
import re
from functools import lru_cache
from typing import Any

from agentchaos.json_values import JSON_TYPES
from agentchaos.wire.neutral import Conversation, OfferedTool
from agentchaos.world.model.text_actions import text_protocol

_SIGNATURE = re.compile(r'^(def \w+\(.*\).*:)\n(?:\s+"""(.*?)(?:"""|$))?', re.MULTILINE)
# A prompt may name a type as Python does, or as JSON does.
_TYPES = {kind.__name__: name for kind, name in JSON_TYPES.items()} | {name: name for name in JSON_TYPES.values()}


def tools_on_offer(conversation: Conversation) -> list[OfferedTool]:
    return _listed_in(conversation.messages[0].text) if text_protocol(conversation) else conversation.tools


@lru_cache(maxsize=4)
def _listed_in(prompt: str) -> list[OfferedTool]:
    tools = {}
    for signature, summary in _SIGNATURE.findall(prompt):
        try:
            [function] = ast.parse(f"{signature} ...").body
        except SyntaxError:
            continue
        if isinstance(function, ast.FunctionDef) and function.name != "final_answer":
            tools[function.name] = OfferedTool(function.name, summary, _schema(function.args))
    return list(tools.values())


def _schema(arguments: ast.arguments) -> dict[str, Any]:
    required = arguments.args[: len(arguments.args) - len(arguments.defaults)]
    required += [each for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default]
    properties = {each.arg: _type_of(each.annotation) for each in (*arguments.args, *arguments.kwonlyargs)}
    return {"type": "object", "properties": properties, "required": [each.arg for each in required]}


def _type_of(annotation: ast.expr | None) -> dict[str, str]:
    words = re.findall(r"\w+", ast.unparse(annotation).lower()) if annotation else []
    return {"type": next((_TYPES[word] for word in words if word in _TYPES), "string")}
