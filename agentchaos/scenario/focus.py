"""A scenario that is played on one of the agent's own tools, and is named `ID[tool=NAME]` for it."""

import re

_FOCUSED = re.compile(r"(.+)\[tool=([^\[\]=,]+)\]")


def focused_id(id: str, tool: str) -> str:
    return f"{id}[tool={tool}]"


def split_focus(id: str) -> tuple[str, str]:
    """The plain id, and the tool's name if there is one."""
    match = _FOCUSED.fullmatch(id)
    return (match[1], match[2]) if match else (id, "")
