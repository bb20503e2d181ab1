"""What the guards change in the tools that a framework offers: they hide the key, and add the reader."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from agentchaos.guards.calls.base import IDEMPOTENCY_KEY
from agentchaos.guards.calls.offloading import Offloading
from agentchaos.guards.messages import ToolCall, parse_json
from agentchaos.guards.run.framework_run import FrameworkRun, Told
from agentchaos.guards.steps.dispatch import Dispatch
from agentchaos.guards.storage.store import Store
from agentchaos.guards.tools import Tool, ToolDefinition


def shows_key(schema: Mapping[str, Any]) -> bool:
    return IDEMPOTENCY_KEY in schema.get("properties", ())


def without_key(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The journal chooses the key. A model's own would make each call look new."""
    properties = {name: each for name, each in schema["properties"].items() if name != IDEMPOTENCY_KEY}
    required = [name for name in schema.get("required", ()) if name != IDEMPOTENCY_KEY]
    return {**schema, "properties": properties, "required": required}


def with_key(arguments: str, key: str | None) -> str:
    """The arguments with this key, or with none. Broken JSON is left for whoever refuses it."""
    given = parse_json(arguments or "{}")
    if not isinstance(given, dict):
        return arguments
    given.pop(IDEMPOTENCY_KEY, None)
    return json.dumps(given if key is None else {**given, IDEMPOTENCY_KEY: key})


@cache
def reader_definition() -> ToolDefinition:
    """That of `run.reader`, which is the same for every run and is seldom needed itself."""
    return Tool.of(Offloading(Store()).read_result).spec


async def read_on(run: FrameworkRun, call: ToolCall) -> Told:
    """Answer a call to `run.reader`."""
    return await run.call_tool(call, lambda _: run.reader.function(**Dispatch().validate(call, run.reader)))
