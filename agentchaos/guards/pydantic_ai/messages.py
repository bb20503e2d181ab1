"""Pydantic AI's messages as the flat history that the guards read, and back."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RetryFeedbackPart,
    TextContent,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from agentchaos.guards.messages import Message, ToolCall
from agentchaos.guards.run.formats import MessageFormat


class Piece(NamedTuple):
    """One part of a request, which may hold a user's message beside several results."""

    part: Any
    request: ModelRequest | None = None


def pieces_of(messages: Sequence[ModelMessage]) -> list[ModelResponse | Piece]:
    """Pydantic AI calls every unanswered call interrupted. That is left out, since the journal may know better."""
    pieces: list[ModelResponse | Piece] = []
    for message in messages:
        if isinstance(message, ModelResponse):
            pieces.append(message)
        else:
            pieces += [Piece(part, message) for part in message.parts if getattr(part, "outcome", "") != "interrupted"]
    return pieces


def messages_of(pieces: Sequence[Any]) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    for kind, neighbours in groupby(pieces, type):
        if kind is not Piece:
            messages += neighbours
            continue
        parts, requests = zip(*neighbours, strict=True)
        request = next(filter(None, reversed(requests)), None) or ModelRequest([])
        whole = len(parts) == len(request.parts) and all(each is request for each in requests)
        messages.append(request if whole else replace(request, parts=list(parts)))
    return messages


def call_of(part: ToolCallPart) -> ToolCall:
    arguments = part.args if isinstance(part.args, str) else part.args_as_json_str()
    return ToolCall(part.tool_call_id, part.tool_name, arguments)


def result_part(call: ToolCall, text: str, *, failed: bool) -> ToolReturnPart:
    return ToolReturnPart(call.name, text, call.id, outcome="failed" if failed else "success")


def text_of(prompt: str | Sequence[Any]) -> str:
    if isinstance(prompt, str):
        return prompt
    return "\n".join(_described(each) for each in prompt)


def _described(content: Any) -> str:
    if isinstance(content, str | TextContent):
        return content if isinstance(content, str) else content.content
    return f"[{content.kind} {getattr(content, 'identifier', '')}]"


class PydanticAIFormat(MessageFormat):
    def __init__(self, prompt: object) -> None:
        self._prompt = prompt

    def read(self, item: ModelResponse | Piece) -> Message:
        if isinstance(item, ModelResponse):
            return Message("assistant", item.text or "", tuple(map(call_of, item.tool_calls)))
        part = item.part
        if isinstance(part, ToolReturnPart):
            text = part.model_response_str(wrap_if_error=False) + text_of([*part.files, *self._files_beside(item)])
            return Message("tool", text, call_id=part.tool_call_id, failed=part.outcome != "success")
        if isinstance(part, UserPromptPart):
            # What a tool adds for the model is a list beside its result. So is a prompt that follows a cut turn.
            beside = item.request.parts if item.request and not isinstance(part.content, str) else ()
            added = part.content is not self._prompt and any(isinstance(each, ToolReturnPart) for each in beside)
            return Message("note" if added else "user", text_of(part.content))
        if isinstance(part, RetryFeedbackPart):
            return Message("note", part.model_response())
        content = getattr(part, "content", "")
        return Message("system", content if isinstance(content, str) else "")

    @staticmethod
    def _files_beside(item: Piece) -> list[Any]:
        """Those of a `ToolReturn`, whose own text may be the same each time."""
        prompts = [each for each in (item.request.parts if item.request else ()) if isinstance(each, UserPromptPart)]
        added = (each.content for each in prompts if not isinstance(each.content, str))
        return [each for content in added for each in content if hasattr(each, "identifier")]

    def write(self, message: Message, call: ToolCall | None) -> Piece:
        if call is None:
            return Piece(UserPromptPart(message.text))
        return Piece(result_part(call, message.text, failed=message.failed))
