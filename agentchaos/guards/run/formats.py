"""How the guards read and write a framework's messages."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from agentchaos.guards.messages import Message, Reply, ToolCall, file_mark, finish_of


class MessageFormat(ABC):
    """A history is a flat list of the framework's items. Neighbouring items of the assistant are one reply."""

    @abstractmethod
    def read(self, item: Any) -> Message:
        """Instructions have the role `system`, and the framework's own prompting has `note`."""

    @abstractmethod
    def write(self, message: Message, call: ToolCall | None) -> Any:
        """An item for words of the guards: the result of `call` if there is one, and otherwise a user's message."""

    def dump(self, item: Any) -> Any:
        """The item as JSON data, for a conversation that the guards keep."""
        return item

    def load(self, data: Any) -> Any:
        return data


def text_of_blocks(blocks: Iterable[Mapping[str, Any]]) -> str:
    return "".join(block["text"] if "text" in block else file_mark(block) for block in blocks)


class ChatFormat(MessageFormat):
    """The dicts of OpenAI's Chat Completions."""

    def read(self, item: Any) -> Message:
        content = item.get("content") or ""
        if item["role"] == "assistant" and not isinstance(content, str):
            content = [part for part in content if "text" in part]  # Its thinking is no file, and is not to be shown.
        text = content if isinstance(content, str) else text_of_blocks(content)
        calls = tuple(
            ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"])
            for call in item.get("tool_calls") or ()
        )
        role: Any = "system" if item["role"] == "developer" else item["role"]
        return Message(role, text, calls, item.get("tool_call_id", ""))

    def write(self, message: Message, call: ToolCall | None) -> Any:
        if call:
            return {"role": "tool", "tool_call_id": call.id, "content": message.text}
        return {"role": "user", "content": message.text}


def chat_reply(completion: Any) -> Reply:
    """Read what `client.chat.completions.create` returned."""
    try:
        choice, usage = completion.choices[0], completion.usage
        said = ChatFormat().read({**choice.message.model_dump(), "role": "assistant"})
    except (AttributeError, TypeError, LookupError):
        return Reply(finish="garbled")  # The SDK does not check a body's shape.
    finish = "refusal" if getattr(choice.message, "refusal", None) else finish_of(choice.finish_reason)
    read, written = (usage.prompt_tokens, usage.completion_tokens) if usage else (0, 0)
    return Reply(said.text, said.calls, finish, read, written, reason=choice.finish_reason or "", response=completion)


def chat_message(reply: Reply) -> dict[str, Any]:
    """A `chat_reply` for the history, with the ids that the guards gave its calls."""
    message: dict[str, Any] = reply.response.choices[0].message.model_dump(exclude_none=True)
    for sent, call in zip(message.get("tool_calls", ()), reply.calls, strict=True):
        sent["id"] = call.id
    return message
