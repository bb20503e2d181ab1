"""Putting a job's values into a shell command, so that they stay text."""

import re
from collections.abc import Mapping

_TOKEN = re.compile(r"""\\.|\$\{\w+\}|\$\(|\{(\w+)\}|['"()]""", re.DOTALL)
_LITERAL_TOKEN = re.compile(r"\{(\w+)\}|'")
_REFERENCES = {"'": "'\"${%s}\"'", '"': "${%s}", "(": '"${%s}"'}


def with_values(command: str, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The command with a variable in place of each known `{name}`, and those variables.

    The shell never parses a value, so none can run as code. Quotes are followed only to keep each value one word.
    """
    variables: dict[str, str] = {}
    parts, opened, position = [], ["("], 0
    while token := (_LITERAL_TOKEN if opened[-1] == "'" else _TOKEN).search(command, position):
        text, inside = token[0], opened[-1]
        if token[1] in values:
            variables[name := f"AGENTCHAOS_{token[1].upper()}"] = values[token[1]]
            text = _REFERENCES[inside] % name
        elif text == (")" if inside == "(" else inside):
            opened = opened[:-1] or opened
        elif text == "$(" or (inside == "(" and text in _REFERENCES):
            opened.append(text[-1])
        parts += [command[position : token.start()], text]
        position = token.end()
    return "".join(parts) + command[position:], variables
