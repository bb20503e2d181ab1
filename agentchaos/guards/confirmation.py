"""How a model says that it means a call which looks like a slip: by a mark in the text of its reply.

A mark holds a count, so a model that is stuck and sends the same reply again confirms nothing more.
"""

import re

_REPEAT = re.compile(r"\[repeat ([^\s\]]+) (\d{1,6})\]")


def repeat_mark(tool: str, times: int | str) -> str:
    return f"[repeat {tool} {times}]"


def retry_mark(tool: str, attempt: int) -> str:
    return f"[retry {tool} {attempt}]"


def times_meant(text: str | None, tool: str) -> int:
    """How many calls to this tool the text asks for in all, or 0."""
    return max((int(times) for name, times in _REPEAT.findall(text or "") if name == tool), default=0)
