"""The tools that an Anthropic request offers: listed, or added and removed by a system message."""

from agentchaos.wire.neutral import Conversation, OfferedTool
from agentchaos.wire.reading import Json, objects, optional, reject, required
from agentchaos.wire.tool_names import NameRule

_NAMES = NameRule(
    r"[a-zA-Z0-9_-]{1,128}",
    "tools.{index}.custom.name: String should match pattern '^[a-zA-Z0-9_-]{{1,128}}$'",
    "tools: Tool names must be unique.",
)
_TEXT = {"type": "string"}
_EDITS = dict.fromkeys(("file_text", "old_str", "new_str", "insert_text"), _TEXT) | {"insert_line": {"type": "integer"}}
_ON_A_FILE = {
    "type": "object",
    "properties": {"command": {"enum": ["view", "create", "str_replace", "insert"]}, "path": _TEXT} | _EDITS,
    "required": ["command", "path"],
}
# Anthropic defines these, so a request names only a dated type.
_RUN_BY_THE_CLIENT: dict[str, Json] = {
    "bash": {"type": "object", "properties": {"command": _TEXT, "restart": {"type": "boolean"}}},
    "text_editor": _ON_A_FILE,
    "memory": _ON_A_FILE,
}


def read_tools(conversation: Conversation, request: Json, changes: list[Json]) -> None:
    """`changes` are the history's `tool_addition` and `tool_removal` blocks."""
    listed = objects(request.get("tools"), "tools")
    conversation.tools = _callable(listed)
    _NAMES.check(conversation)
    if changes:
        _apply(conversation, changes)
    choice = optional(request.get("tool_choice"), dict, "tool_choice")
    kind = choice.get("type")
    conversation.parallel_calls = not choice.get("disable_parallel_tool_use")
    if kind in ("any", "tool", "none"):
        conversation.tool_choice = "none" if kind == "none" else "required"
    if kind == "tool":
        conversation.forced_tool = name = required(choice.get("name"), str, "tool_choice.name")
        # A toolset has no name, and may hold any tool.
        if not changes and all(tool.get("name") not in (name, None) for tool in listed):
            reject(conversation, f"Tool '{name}' not found in provided tools")


def _callable(definitions: list[Json]) -> list[OfferedTool]:
    return [
        OfferedTool(
            required(tool.get("name"), str, "tools.name"),
            optional(tool.get("description"), str, "tools.description"),
            _known_input(tool) or required(tool.get("input_schema"), dict, "tools.input_schema"),
        )
        for tool in definitions
        if tool.get("type") in (None, "custom") or _known_input(tool)
    ]


def _known_input(tool: Json) -> Json | None:
    kind = tool.get("type")
    return _RUN_BY_THE_CLIENT.get(kind.rpartition("_")[0]) if isinstance(kind, str) else None


def _apply(conversation: Conversation, changes: list[Json]) -> None:
    known = {tool.name: tool for tool in conversation.tools}
    removed: dict[str, bool] = {}
    for change in changes:
        subject = required(change.get("tool"), dict, "messages.content.tool")
        if subject.get("type") == "tool_definition":
            for tool in _callable([required(subject.get("definition"), dict, "messages.content.tool.definition")]):
                known[tool.name], removed[tool.name] = tool, False
        elif subject.get("type") == "tool_reference":
            removed[required(subject.get("name"), str, "messages.content.tool.name")] = change["type"] == "tool_removal"
    conversation.tools = [tool for name, tool in known.items() if not removed.get(name)]
