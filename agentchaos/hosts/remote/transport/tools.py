"""A job's tools as a remote caller sees them."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from agentchaos.json_values import JSON_TYPES
from agentchaos.scenario.plan import KEY_PARAMETER

ToolRunner = Callable[[str, dict[str, Any], object], Awaitable[Any]]
"""From a tool's name, its arguments and an idempotency key to its result."""


class BadCall(Exception):
    """The call does not fit the tool's signature, so the tool did not run."""


def describe_tool(tool: Callable[..., Any]) -> dict[str, Any]:
    types = {name: {"type": JSON_TYPES.get(kind, "null")} for name, kind in tool.__annotations__.items()}
    returns = types.pop("return")
    return {
        "name": tool.__name__,
        "description": (tool.__doc__ or "").partition("\n\nArgs:")[0],
        "parameters": {"type": "object", "properties": types, "required": list(types)},
        "returns": returns,
    }


class RemoteTools:
    def __init__(self, tools: Iterable[Callable[..., Any]], run: ToolRunner) -> None:
        self.described = {tool.__name__: describe_tool(tool) for tool in tools}
        self._run = run

    async def call(self, name: str, arguments: object, key: object = None) -> Any:
        """Like a double, it refuses the wrong names and runs on the wrong types."""
        if name not in self.described:
            raise BadCall(f"unknown tool {name!r}; there are {', '.join(self.described)}")
        if not isinstance(arguments, dict):
            raise BadCall("the arguments must be a JSON object")
        wanted, arguments = self.described[name]["parameters"]["required"], dict(arguments)
        if KEY_PARAMETER not in wanted:
            key = arguments.pop(KEY_PARAMETER, None) or key
        if arguments.keys() != set(wanted):
            raise BadCall(f"invalid arguments: {name} takes ({', '.join(wanted)}), not ({', '.join(arguments)})")
        return await self._run(name, {parameter: arguments[parameter] for parameter in wanted}, key)
