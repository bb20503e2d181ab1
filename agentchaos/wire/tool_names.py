"""The rule that offered tools have well-formed names, each its own."""

import re
from typing import NamedTuple

from agentchaos.wire.neutral import Conversation
from agentchaos.wire.reading import reject


class NameRule(NamedTuple):
    """The messages are the provider's words, with `{index}` and `{name}`."""

    pattern: re.Pattern[str]
    ill_formed: str
    repeated: str

    def check(self, conversation: Conversation) -> None:
        seen: dict[str, int] = {}
        for index, (name, _, _) in enumerate(conversation.tools):
            if not self.pattern.fullmatch(name):
                reject(conversation, self.ill_formed.format(index=index, name=name))
            elif name in seen:
                reject(conversation, self.repeated.format(index=seen[name], name=name))
            seen[name] = index
