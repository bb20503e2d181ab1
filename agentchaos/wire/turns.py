"""Reading a history turn by turn. An agent mostly appends, so a request is read from where the last one ended."""

import threading
from abc import ABC, abstractmethod
from typing import Self

from agentchaos.message import WireMessage
from agentchaos.wire.neutral import Conversation
from agentchaos.wire.reading import Json

_resumable = threading.local()


class TurnReader(ABC):
    """What it makes of a turn may depend only on the model, the system prompt and the turns up to that one."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._preface = conversation.model, list(conversation.messages)
        self._turns: list[Json] = []
        self._messages: list[WireMessage] = list(conversation.messages)

    @abstractmethod
    def read_turn(self, turn: Json, index: int) -> None:
        """Add to the conversation's messages. May raise `Unreadable`."""

    @classmethod
    def read(cls, conversation: Conversation, turns: list[Json]) -> Self:
        reader = vars(_resumable).pop("reader", None)
        if not (isinstance(reader, cls) and reader._is_continued_by(conversation, turns)):
            reader = cls(conversation)
        reader.conversation, conversation.messages = conversation, list(reader._messages)
        for turn in turns[len(reader._turns) :]:
            reader.read_turn(turn, len(reader._turns))
            reader._turns.append(turn)
        if conversation.flaw is None:  # Or the next request would not be refused for it.
            reader._messages, _resumable.reader = list(conversation.messages), reader
        return reader

    def _is_continued_by(self, conversation: Conversation, turns: list[Json]) -> bool:
        same_preface = self._preface == (conversation.model, conversation.messages)
        return same_preface and turns[: len(self._turns)] == self._turns
