"""What newer Claude models refuse, on Anthropic's API and on Bedrock alike."""

import re

from agentchaos.wire.neutral import Conversation
from agentchaos.wire.reading import model_version, reject

BLANK_TEXT = "text content blocks must contain non-whitespace text"

_VERSION = re.compile(r"claude-(?:[a-z]+-)?([0-9]{1,2})(?:[-.]([0-9])(?![0-9]))?")
# The first version of each family to which a rule applies.
_NEVER_FORCED = {"fable": (5, 1), "mythos": (5, 1), "opus": (5, 5), "sonnet": (5, 5)}
_THINKING_BOUND = {"fable": (5, 1), "mythos": (5, 2), "opus": (5, 5), "sonnet": (5, 5), "haiku": (5, 5)}


def check_model_rules(conversation: Conversation, preamble: str = "") -> None:
    messages, model = conversation.messages, conversation.model
    if messages and messages[-1].role == "assistant" and messages[-1].text and model_version(_VERSION, model) >= (4, 6):
        message = "This model does not support assistant message prefill."
        reject(conversation, f"{preamble}{message} The conversation must end with a user message.")
    if conversation.tool_choice == "required" and _has_reached(model, _NEVER_FORCED):
        reject(conversation, f'{preamble}tool_choice: type "tool" and "any" are not supported for this model.')


def takes_thinking_budget(model: str) -> bool:
    return model_version(_VERSION, model) < (4, 7)


def binds_thinking(model: str) -> bool:
    """Whether the model refuses a thinking block whose past has changed."""
    return _has_reached(model, _THINKING_BOUND)


def _has_reached(model: str, firsts: dict[str, tuple[int, int]]) -> bool:
    return any(family in model and model_version(_VERSION, model) >= first for family, first in firsts.items())
