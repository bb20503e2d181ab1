"""How agents that send no tools ask, in their prompt, for actions to be written as text."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from agentchaos.message import WireCall
from agentchaos.wire.neutral import Conversation
from agentchaos.world.memory import parse_arguments

_DONE = "I now know the final answer"


class TextProtocol(NamedTuple):
    signs: tuple[str, ...]
    """A prompt that holds all of these asks for it."""
    call: Callable[[str, WireCall], str]
    """Given a thought and a call."""
    answer: Callable[[str], str]


def _labelled(answer_label: str) -> TextProtocol:
    return TextProtocol(
        ("Action Input", answer_label),
        lambda thought, call: f"Thought: {thought}\nAction: {call.name}\nAction Input: {call.arguments}",
        lambda text: f"Thought: {_DONE}\n{answer_label}: {text}",
    )


def _blob(thought: str, action: str, encoded: str) -> str:
    return f'Thought: {thought}\nAction:\n```json\n{{"action": "{action}", "action_input": {encoded}}}\n```'


def as_keywords(encoded: str) -> str:
    """A call's arguments as Python writes them. Broken ones stay broken."""
    arguments = parse_arguments(encoded)
    return encoded if arguments is None else ", ".join(f"{k}={v!r}" for k, v in arguments.items())


def _coded(sign: str, frame: Callable[[str, str], str]) -> TextProtocol:
    def call(thought: str, call: WireCall) -> str:
        return frame(thought, f"print({call.name}({as_keywords(call.arguments)}))")

    return TextProtocol((sign, "final_answer("), call, lambda text: frame(_DONE, f"final_answer({text!r})"))


_PROTOCOLS = (
    _labelled("Final Answer"),
    _labelled("Answer"),
    TextProtocol(
        ('"action_input"', "Final Answer"),
        lambda thought, call: _blob(thought, call.name, call.arguments),
        lambda text: _blob(_DONE, "Final Answer", json.dumps(text, ensure_ascii=False)),
    ),
    _coded("<code>", lambda thought, code: f"Thought: {thought}\n<code>\n{code}\n</code>"),
    _coded('"code":', lambda thought, code: json.dumps({"thought": thought, "code": code}, ensure_ascii=False)),
    _coded("Thought:", lambda thought, code: f"Thought: {thought}\nCode:\n```python\n{code}\n```"),
)


def text_protocol(conversation: Conversation) -> TextProtocol | None:
    if conversation.tools or not conversation.messages:
        return None
    first, *rest = conversation.messages[:2]
    # Some agents explain the form in their system prompt, others beside the task.
    prompts = [first.text, *(message.text for message in rest if first.role == "system" and message.role == "user")]
    return next(filter(None, map(_asked_for, prompts)), None)


@lru_cache(maxsize=4)  # One request is asked about several times, and its prompt may hold a whole transcript.
def _asked_for(prompt: str) -> TextProtocol | None:
    return next((protocol for protocol in _PROTOCOLS if all(sign in prompt for sign in protocol.signs)), None)
