"""What reading a request has in common across dialects."""

import gc
import re
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

from pydantic_core import from_json, to_json

from agentchaos.wire.neutral import Conversation, Problem, Recall, Wire

Json = dict[str, Any]
T = TypeVar("T")

_TYPE_NAMES = {str: "a string", list: "an array", dict: "an object", bool: "a boolean", int: "an integer"}


class Unreadable(Exception):
    """The request is so far from the dialect's shape that reading stops."""

    def __init__(self, where: str, expected: str) -> None:
        self.where = where
        self.expected = expected


def required(value: object, kind: type[T], where: str) -> T:
    if type(value) is kind:
        return value
    raise Unreadable(where, _TYPE_NAMES[kind])


def optional(value: object, kind: type[T], where: str) -> T:
    """Null or absent reads as the type's empty value."""
    if type(value) is kind:
        return value
    if value is None:
        return kind()
    raise Unreadable(where, _TYPE_NAMES[kind])


def objects(value: object, where: str) -> list[Json]:
    """An optional array of objects."""
    items = optional(value, list, where)
    for item in items:
        if type(item) is not dict:
            raise Unreadable(where, "an array of objects")
    return items


def json_text(value: object) -> str:
    return to_json(value).decode()


def model_version(pattern: re.Pattern[str], model: str) -> tuple[int, int]:
    """A name with no version in it gets the oldest, most lenient rules."""
    match = pattern.search(model)
    return (int(match[1]), int(match[2] or 0)) if match else (0, 0)


def reject(conversation: Conversation, message: str, param: str | None = None, code: str | None = None) -> None:
    """Note why the provider would refuse the request, and let reading go on. The first reason stands."""
    if conversation.flaw is None:
        conversation.flaw = Problem("malformed", message, param, code)


class JsonWire(Wire):
    """A dialect whose requests are JSON objects."""

    not_json: ClassVar[str]
    """The provider's words for a body that is no JSON object."""
    wrong_shape: ClassVar[str]
    """Its words for a bad field, with `{where}` and `{expected}`."""

    def read(self, path: str, headers: Mapping[str, str], body: bytes, recall: Recall) -> Conversation:
        # A long request is thousands of objects that die here. Had they met the collector, they would count as
        # long-lived, and it would soon walk the whole heap.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return self._read(path, headers, body, recall)
        finally:
            if collecting:
                gc.enable()

    def _read(self, path: str, headers: Mapping[str, str], body: bytes, recall: Recall) -> Conversation:
        conversation = Conversation()
        self.read_envelope(conversation, path, headers)
        try:
            # The parser bounds nesting, so nothing that walks the result can overflow the stack.
            request = from_json(body, allow_inf_nan=False, cache_strings="keys")
        except ValueError:
            request = None
        if type(request) is not dict:
            reject(conversation, self.not_json)
            return conversation
        try:
            self.read_request(conversation, request, recall)
        except Unreadable as error:
            message = self.wrong_shape.format(where=error.where, expected=error.expected)
            reject(conversation, message, error.where, "invalid_type")
        return conversation

    def read_envelope(self, conversation: Conversation, path: str, headers: Mapping[str, str]) -> None:
        """Take what the path and headers say."""

    @abstractmethod
    def read_request(self, conversation: Conversation, request: Json, recall: Recall) -> None:
        """Fill in the conversation. May raise `Unreadable`."""
