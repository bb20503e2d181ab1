"""What else a role might have said."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from agentchaos.profile.roles import Way
from agentchaos.world.model.structured import Decisions, decisions_in

_MOST_LABELS = 8
_MOST_JOINT_FLAGS = 4
_LONGEST_LABEL = 40
_SET_APART = re.compile(r"""["'`*]([^\W\d][\w -]{0,30})["'`*]|\b([A-Z][A-Z_]+)\b""")
_LISTED = re.compile(r"^\s*[-*] +([\w -]+?)(?::|$)|: +([\w ,-]+)\.?$", re.M)
_OUR_OWN = re.compile(r"OK\. \(\w+\)")
# A tool may be listed nowhere, and have a prefix on its name.
_CALLED = 'await tools[Object.keys(tools).find((name) => name.endsWith("{tool}"))]({json})'
# An MCP result holds its data twice, and printing both would fill the window twice as fast.
_LOOKED_UP = f"[{_CALLED}].map((got) => (!got?.isError && got?.structuredContent) || got)[0]"
_CODE = {
    "python": ("print({tool}({keywords}))", "await {tool}({keywords})", "print(await {tool}({keywords}))"),
    "javascript|typescript": (f"text({_LOOKED_UP})", f"return {_LOOKED_UP}", "console.log(await {tool}({json}))"),
}


def decisions(role: dict[str, Any]) -> Decisions:
    return decisions_in(role["schema"] or {})


def branches(role: dict[str, Any], constants: Iterable[str]) -> Iterator[Any]:
    """Replies that may each lead somewhere else: the values of an enum, and the labels that its code knows."""
    found = decisions(role)
    yield from ({name: value} for name, values in found.choices.items() for value in values)
    if not (found.choices or found.flags):
        yield from [text for text in constants if _mentions(role["prompt"], text)][:_MOST_LABELS]


def replies(role: dict[str, Any], constants: list[str]) -> Iterator[Any]:
    """The branches, and then whatever else might let the work through."""
    found, known = decisions(role), list(branches(role, constants))
    yield from known
    yield from ({name: not value} for name, value in found.flags.items())
    yield from ({name: value} for name, values in found.others.items() for value in values)
    if not (found.choices or found.flags):
        # A command's code cannot be read, but a prompt mostly sets its labels apart.
        marked = (quoted or capitals for quoted, capitals in _SET_APART.findall(_OUR_OWN.sub("", role["prompt"])))
        plain = (word for word in ("yes", "no", "true", "false") if _mentions(role["prompt"], word))
        yield from [label for label in dict.fromkeys((*marked, *plain)) if label not in known][:_MOST_LABELS]


def _mentions(prompt: str, label: str) -> bool:
    """As a whole word, in a script that has spaces."""
    return bool(re.search(rf"(?<![a-z]){re.escape(label.strip())}(?![a-z])", _OUR_OWN.sub("", prompt), re.I))


def joint_flags(roles: dict[str, dict[str, Any]]) -> Iterator[dict[str, dict[str, bool]]]:
    """Two guardrails that both object give no signal when only one is changed."""
    flags = [(key, name, value) for key, role in roles.items() for name, value in decisions(role).flags.items()]
    few = len(flags) <= _MOST_JOINT_FLAGS
    for flips in product((True, False), repeat=len(flags)) if few else [(True,) * len(flags)]:
        changes: dict[str, dict[str, bool]] = {}
        for (key, name, value), flip in zip(flags, flips, strict=True):
            if flip:
                changes.setdefault(key, {})[name] = not value
        if sum(flips) > 1:
            yield changes


def handoffs(name: str, role: dict[str, Any]) -> Iterator[Way]:
    """A call of this tool with the task, for each agent that it can name."""
    choices = decisions_in(role["tools"][name]["schema"]).choices
    yield Way(call=name)
    yield from (Way(call=name, reply={field: value}) for field, values in choices.items() for value in values)


def addressed(name: str, role: dict[str, Any]) -> Iterator[Way]:
    """The same for a tool that takes the agent's name as text, and lists the names in its description."""
    texts = decisions_in(role["tools"][name]["schema"]).texts
    lists = (bullet or run for bullet, run in _LISTED.findall(role["tools"][name]["description"]))
    labels = dict.fromkeys(label.strip() for found in lists for label in found.split(","))
    short = [label for label in labels if 0 < len(label.split()) <= 4][:_MOST_LABELS]
    for label in short if len(texts) > 1 else ():
        yield from (Way(call=name, reply={field: label}) for field in reversed(texts))


def has_room_for_text(name: str, role: dict[str, Any]) -> bool:
    return bool(decisions_in(role["tools"][name]["schema"]).texts)


def searches(name: str, role: dict[str, Any]) -> Iterator[Way]:
    if has_room_for_text(name, role):
        yield Way(call=name, reply="{tool}")


def languages_of(name: str, role: dict[str, Any]) -> list[str]:
    """Those that a tool's description names."""
    return [language for language in _CODE if re.search(language, role["tools"][name]["description"], re.I)]


def carriers(name: str, role: dict[str, Any]) -> Iterator[Way]:
    """Calls of this tool with another inside: by name beside its arguments, or as code."""
    schema = role["tools"][name]["schema"]
    texts, tables = decisions_in(schema).texts, decisions_in(schema).tables
    if texts and tables:
        yield Way(call=name, reply={texts[0]: "{tool}", tables[0]: "{arguments}"})
    elif texts:
        for language in languages_of(name, role) or _CODE:
            yield from (Way(call=name, reply={texts[0]: code}) for code in _CODE[language])
        if len(texts) == 2:
            yield Way(call=name, reply={texts[0]: "{tool}", texts[1]: "{json}"})


def constants_in(files: Iterable[str]) -> list[str]:
    """The short texts that this code compares something with, or looks something up by."""
    found: dict[str, None] = {}
    for file in files:
        with suppress(OSError, SyntaxError, ValueError):
            nodes = list(ast.walk(ast.parse(Path(file).read_bytes())))
            for part in (part for node in nodes for part in _compared(node)):
                text = part.value if isinstance(part, ast.Constant) else None
                if isinstance(text, str) and text.strip() and len(text) <= _LONGEST_LABEL:
                    found[text] = None
    return list(found)


def _compared(node: ast.AST) -> list[Any]:
    match node:
        case ast.Compare():
            sides = [node.left, *node.comparators]
            return [item for side in sides for item in getattr(side, "elts", [side])]
        case ast.MatchValue():
            return [node.value]
        case ast.Call(func=ast.Attribute(attr="startswith" | "endswith")):
            return list(node.args)
        case ast.Dict():  # A table of branches, and not a message or a schema.
            return [key for key, value in zip(node.keys, node.values, strict=True) if isinstance(value, ast.Name)]
    return []
