"""What an Anthropic request asks the provider to do about a long history."""

from agentchaos.wire.neutral import Clearing, Conversation
from agentchaos.wire.reading import Json, objects, optional, required

# The provider's defaults.
_CLEARS_AT, _KEEPS, _COMPACTS_AT = 100_000, 3, 150_000


def read_context_edits(conversation: Conversation, request: Json) -> None:
    conversation.wants_summary = request.get("compaction") is not None
    settings = optional(request.get("context_management"), dict, "context_management")
    for edit in objects(settings.get("edits"), "context_management.edits"):
        kind = required(edit.get("type"), str, "context_management.edits.type")
        if kind.startswith("clear_tool_uses"):
            conversation.clearing = Clearing(
                _amount(edit, "trigger", _CLEARS_AT),
                "tool_uses" if (edit.get("trigger") or {}).get("type") == "tool_uses" else "input_tokens",
                _amount(edit, "keep", _KEEPS),
                tuple(map(str, optional(edit.get("exclude_tools"), list, "context_management.edits.exclude_tools"))),
                _amount(edit, "clear_at_least", 0),
            )
        elif kind.startswith("compact"):
            conversation.compacts_at = _amount(edit, "trigger", _COMPACTS_AT)


def _amount(edit: Json, name: str, default: int) -> int:
    where = f"context_management.edits.{name}"
    return required(optional(edit.get(name), dict, where).get("value", default), int, f"{where}.value")
