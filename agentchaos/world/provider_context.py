"""What a provider does to a long history, when a request asks it to."""

from dataclasses import replace

from agentchaos.wire.neutral import Clearing, Conversation, Problem
from agentchaos.world.tokens import count_tokens, message_tokens

_CLEARED = "[This tool result was cleared to save room.]"
_NOT_JUDGED = "the provider would compact the history by itself here, and agentchaos cannot judge what that keeps"


def shorten_as_asked(conversation: Conversation, window: int, offer_tokens: int) -> None:
    """Leave the conversation as the model would see it."""
    if conversation.flaw or not (conversation.clearing or conversation.truncates_at or conversation.compacts_at):
        return

    def tokens() -> int:
        return offer_tokens + sum(map(message_tokens, conversation.messages))

    if conversation.clearing:
        _clear(conversation, conversation.clearing, tokens())
    if conversation.compacts_at and tokens() > min(conversation.compacts_at, window):
        conversation.flaw = Problem("unsupported", _NOT_JUDGED)
    elif conversation.truncates_at:
        _truncate(conversation, tokens() - min(conversation.truncates_at, window))


def _clear(conversation: Conversation, clearing: Clearing, tokens: int) -> None:
    messages = conversation.messages
    names = {call.id: call.name for message in messages for call in message.calls}
    if (len(names) if clearing.unit == "tool_uses" else tokens) <= clearing.trigger:
        return
    results = [index for index, message in enumerate(messages) if message.role == "tool"]
    older = results[: max(0, len(results) - clearing.keep)]
    doomed = [index for index in older if names.get(messages[index].call_id) not in clearing.spared_tools]
    if sum(count_tokens(messages[index].text) for index in doomed) >= clearing.least_tokens:
        for index in doomed:
            messages[index] = replace(messages[index], text=_CLEARED)


def _truncate(conversation: Conversation, excess: float) -> None:
    """Drop from the start, all but the system prompt and the last step. A result goes with its call."""
    messages = conversation.messages
    last_step = max((index for index, message in enumerate(messages) if message.role != "tool"), default=0)
    cut = 0
    while cut < last_step and (excess > 0 or (cut and messages[cut].role == "tool")):
        excess -= 0 if messages[cut].role == "system" else message_tokens(messages[cut])
        cut += 1
    conversation.messages = [message for message in messages[:cut] if message.role == "system"] + messages[cut:]
