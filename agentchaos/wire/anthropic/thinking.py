"""Claude's thinking blocks, whose signature is a digest of all that came before them."""

from hashlib import blake2s

from pydantic_core import to_json

from agentchaos.message import WireMessage
from agentchaos.wire.anthropic.models import binds_thinking, takes_thinking_budget
from agentchaos.wire.neutral import Conversation
from agentchaos.wire.reading import Json, objects, optional, reject

_THOUGHT = "Working out the next step."
_MARK = "EqChaos0"
_INVALID = "Invalid `signature` in `thinking` block"

Retained = tuple[int, str, Json]
"""A thinking block in a request: how many neutral messages precede it, its location, the block."""


def read_thinking(conversation: Conversation, request: Json, retained: list[Retained]) -> None:
    """Check the request's blocks and prepare the reply's."""
    settings = optional(request.get("thinking"), dict, "thinking")
    if settings.get("type") == "enabled":
        _check_budget(conversation, optional(settings.get("budget_tokens"), int, "thinking.budget_tokens"))
    thinks = settings.get("type") in ("enabled", "adaptive") and conversation.tool_choice != "required"
    if not (thinks or retained):
        return
    binding = optional(settings.get("block_binding"), dict, "thinking.block_binding")
    bound = binds_thinking(conversation.model) and binding.get("prefix_mismatch_behavior") != "drop_block"
    signatures = _signatures(conversation.messages, objects(request.get("tools"), "tools"))
    roles = [message.role for message in conversation.messages]
    latest_turn = max((index for index, role in enumerate(roles) if role == "assistant"), default=0)
    for position, where, block in retained:
        signature = optional(block.get("signature"), str, f"{where}.signature")
        if not signature:
            reject(conversation, f"{where}: {_INVALID}")
        elif not signature.startswith(_MARK):
            continue  # Recorded from the real provider, so there is no telling.
        elif len(signature) != len(signatures[0]):
            reject(conversation, f"{where}: {_INVALID}")
        elif position == latest_turn and block.get("thinking") != _THOUGHT:
            message = "`thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified."
            reject(conversation, f"{where}: {message}")
        elif bound and signature != signatures[position]:
            reject(conversation, f"{where}: {_INVALID}. The block is bound to a different conversation.")
    if thinks:
        conversation.private["thinking"] = {
            "type": "thinking",
            "thinking": _THOUGHT,
            "signature": signatures[-1],
        }


def _check_budget(conversation: Conversation, budget: int) -> None:
    if not takes_thinking_budget(conversation.model):
        message = '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive".'
        reject(conversation, message)
    # With interleaved thinking the budget spans a whole turn.
    elif budget >= conversation.private["max_tokens"] and "interleaved-thinking" not in conversation.private["betas"]:
        reject(conversation, "`max_tokens` must be greater than `thinking.budget_tokens`.")


def _signatures(messages: list[WireMessage], tools: list[Json]) -> list[str]:
    """The signature of a block after no messages, after one, and so on."""
    loaded = [tool for tool in tools if not tool.get("defer_loading")]
    shown = [[tool.get(key) for key in ("name", "description", "input_schema")] for tool in loaded]
    digest = blake2s(to_json(shown), digest_size=12)
    signatures = [_MARK + digest.hexdigest()]
    for message in messages:
        # Arguments are left out because a store may reorder their keys.
        digest.update(to_json([message.role, message.text, [call.id for call in message.calls]]))
        signatures.append(_MARK + digest.hexdigest())
    return signatures
