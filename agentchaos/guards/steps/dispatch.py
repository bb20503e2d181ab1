"""Checks a model's tool calls before any of them runs."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from agentchaos.guards.events import fire
from agentchaos.guards.failures import NotSent
from agentchaos.guards.messages import ToolCall, parse_json
from agentchaos.guards.tools import Tool


def explain(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:10])


def _refusal(reason: str) -> NotSent:
    fire("dispatch", reason)
    return NotSent("dispatch", reason)


@dataclass(frozen=True)
class Dispatch:
    """Nothing is repaired or coerced: a refusal is a `CallFailed` that tells the model what to correct."""

    def with_unique_ids(self, calls: Iterable[ToolCall], taken: Iterable[str] = ()) -> tuple[ToolCall, ...]:
        """Providers send calls that share an id, then reject a history that holds them."""
        used, unique = {"", *taken}, []
        for call in calls:
            fresh, copies = call.id, 1
            while fresh in used:
                copies += 1
                fresh = f"{call.id or 'call'}_{copies}"
            if fresh != call.id:
                fire("dispatch", f"gave a call to {call.name} an id of its own")
            used.add(fresh)
            unique.append(ToolCall(fresh, call.name, call.arguments))
        return tuple(unique)

    def parse(self, call: ToolCall, offered: Collection[str]) -> dict[str, Any]:
        if call.name not in offered:
            raise _refusal(f"There is no such tool. The tools are: {', '.join(offered)}.")
        arguments = parse_json(call.arguments or "{}")
        if not isinstance(arguments, dict):
            raise _refusal("Invalid arguments: they are not a valid JSON object. Send them again.")
        return arguments

    def validate(self, call: ToolCall, tool: Tool) -> dict[str, Any]:
        """The keyword arguments for the tool's function."""
        try:
            valid = tool.arguments.model_validate_json(call.arguments or "{}", strict=True)
        except ValidationError as error:
            raise _refusal(f"Invalid arguments: {explain(error)}. Correct them and try again.") from None
        return {
            field.alias or name: getattr(valid, name)
            for name, field in tool.arguments.model_fields.items()
            if name in valid.model_fields_set or field.alias in tool.filled_in
        }

    def batches(self, calls: Sequence[ToolCall], reads: Collection[str]) -> list[list[ToolCall]]:
        """Neighbouring reads may overlap. Any other call runs alone, in the model's order."""
        batches: list[list[ToolCall]] = []
        for call in calls:
            if batches and call.name in reads and batches[-1][0].name in reads:
                batches[-1].append(call)
            else:
                batches.append([call])
        if len(batches) < len(calls):
            fire("dispatch", "overlapped parallel reads")
        return batches
