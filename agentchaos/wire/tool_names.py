"""The rule that offered tools have well-formed names, each its own."""

import re
from functools import lru_cache
from typing import NamedTuple

from agentchaos.wire.neutral import Conversation
from agentchaos.wire.reading import reject


class NameRule(NamedTuple):
    """The messages are the provider's words, with `{index}` and `{name}`."""

    pattern: str
    ill_formed: str
    repeated: str

    def check(self, conversation: Conversation) -> None:
        if message := _objection(self, tuple([tool.name for tool in conversation.tools])):
            reject(conversation, message)


@lru_cache(maxsize=32)  # An agent offers the same tools on every call.
def _objection(rule: NameRule, names: tuple[str, ...]) -> str | None:
    seen: dict[str, int] = {}
    for index, name in enumerate(names):
        if not re.fullmatch(rule.pattern, name):
            return rule.ill_formed.format(index=index, name=name)
        if name in seen:
            return rule.repeated.format(index=seen[name], name=name)
        seen[name] = index
    return None
