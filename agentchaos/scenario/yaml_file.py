"""Reading YAML 1.2 as plain data, within limits, while remembering where each value stood."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, ComposerError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.reader import ReaderError

from agentchaos.errors import UsageError
from agentchaos.input_files import Location, mistake, read_text

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
MAX_VALUES = 100_000
MAX_CHARACTERS = 10_000_000
_MAX_DIGITS = 300
_TOO_DEEP = f"nested past the limit of {MAX_DEPTH} levels"
_TOO_MANY = f"over the limit of {MAX_VALUES:,} values, counting each use of an alias"
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_TAG + name for name in ("null", "bool", "int", "float", "map", "seq")}
# Dates stay text: they are sent as JSON.
_TEXT_TAGS = {_TAG + name for name in ("str", "timestamp", "value", "merge")}
# An id such as 007 is not the number 7.
_ZERO_PADDED = re.compile(r"0\d+")
# Broken text is a fair test of an agent, but no provider could send it.
_MAY_HOLD_BROKEN_TEXT = {"title", "task", "instructions", "description", "returns", "value", "message"}


@dataclass
class YamlFile:
    path: Path
    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)

    def error(self, location: Location, cause: str) -> UsageError:
        """Blame the line of the value at `location`, or of the nearest one around it."""
        while location and location not in self.lines:
            location = location[:-1]
        return mistake(self.path, self.lines.get(location, 1), cause)


def read_yaml(path: Path) -> YamlFile:
    text, file = read_text(path, "scenario", MAX_BYTES), YamlFile(path)
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = _BoundedComposer
    yaml.composer.warn_double_anchors = False  # YAML allows them.
    try:
        root = yaml.compose(text)
    except _PastLimit as error:
        raise mistake(path, *error.args) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise mistake(path, line, f"the character U+{error.character:04X} must be written as an escape") from None
    except MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    file.data = None if root is None else _Converter(file, yaml).convert(root, ())
    return file


class _PastLimit(Exception):
    """Its arguments are the line and the cause."""


class _BoundedComposer(Composer):
    """Parsing is slow, so it stops at a limit and not at the end of the file."""

    _level = _values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._values += index is not None  # A key has no index.
        if self._level > MAX_DEPTH or self._values > MAX_VALUES:
            line = self.parser.peek_event().start_mark.line + 1
            raise _PastLimit(line, _TOO_DEEP if self._level > MAX_DEPTH else _TOO_MANY)
        self._level += 1
        node = super().compose_node(parent, index)
        self._level -= 1
        return node

    def get_single_node(self) -> Any:
        try:
            return super().get_single_node()
        except (AssertionError, KeyError, OverflowError, ValueError):  # What ruamel.yaml raises for these two.
            problem = "an escape or a %YAML version is out of range"
            raise ComposerError(None, None, problem, self.loader.reader.get_mark()) from None


@dataclass
class _Converter:
    """From nodes to data. An alias is copied at each use, so the limits are counted again."""

    file: YamlFile
    yaml: YAML
    characters: int = 0

    def convert(self, node: Node, location: Location) -> Any:
        file = self.file
        file.lines.setdefault(location, node.start_mark.line + 1)
        if len(location) > MAX_DEPTH or len(file.lines) > MAX_VALUES:
            raise file.error(location, _TOO_DEEP if len(location) > MAX_DEPTH else _TOO_MANY)
        if isinstance(node.value, str) and (node.tag in _TEXT_TAGS or _ZERO_PADDED.fullmatch(node.value)):
            return self._text(node.value, location, whole=_MAY_HOLD_BROKEN_TEXT.isdisjoint(location))
        if node.tag not in _PLAIN_TAGS:
            raise file.error(location, f"the tag {node.tag} is not allowed: a scenario is plain data")
        if isinstance(node, SequenceNode):
            return [self.convert(item, (*location, index)) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, location)
        try:
            value = self.yaml.constructor.construct_object(node, deep=True)
        except (ValueError, LookupError, MarkedYAMLError):
            raise file.error(location, f"{node.value[:40]!r} is not a valid {node.tag.split(':')[-1]}") from None
        if isinstance(value, int) and abs(value) >= 10**_MAX_DIGITS:
            raise file.error(location, f"a number is over the limit of {_MAX_DIGITS} digits")
        return value

    def _mapping(self, node: MappingNode, location: Location) -> dict[str, Any]:
        file, merges = self.file, []
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key.value, str):
                raise file.error(location, "a key must be a name; quote a value that starts with '{'")
            name = self._text(key.value, location, whole=True)
            file.lines[*location, name] = key.start_mark.line + 1
            if name in own:
                raise file.error((*location, name), f"the key {name!r} is repeated")
            own[name] = self.convert(value, (*location, name))
        if any(key.tag == f"{_TAG}merge" for key, _ in node.value):
            merges = own.pop("<<", [])
        for merged in merges if isinstance(merges, list) else [merges]:
            if not isinstance(merged, dict):
                raise file.error((*location, "<<"), "only a mapping can be merged with <<")
            own = merged | own
        return own

    def _text(self, text: str, location: Location, *, whole: bool) -> str:
        self.characters += len(text)
        if self.characters > MAX_CHARACTERS:
            cause = f"over the limit of {MAX_CHARACTERS:,} characters, counting each use of an alias"
            raise self.file.error(location, cause)
        try:
            # JSON writes an emoji as two escapes, which ruamel.yaml does not join.
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "strict" if whole else "surrogatepass")
        except UnicodeDecodeError:
            raise self.file.error(location, f"{text!r:.60} holds half of a surrogate pair") from None


def _syntax_error(path: Path, text: str, error: Any) -> UsageError:
    began = error.context_mark
    context = f", {error.context} from line {began.line + 1}" if error.context and began else ""
    before, invisible, _ = text.partition("\N{NO-BREAK SPACE}")
    line = before.count("\n") + 1
    hint = f"; line {line} has a no-break space, which YAML takes for text" if invisible else ""
    return mistake(path, error.problem_mark.line + 1, f"not valid YAML: {error.problem}{context}{hint}")
