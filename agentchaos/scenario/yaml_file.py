"""Reading YAML 1.2 as plain data, within limits, while remembering where each value stood."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from agentchaos.errors import UsageError

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
MAX_VALUES = 100_000
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
# Dates stay text: they are sent as JSON.
_TEXT_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "timestamp", "value")}
# An id such as 007 is not the number 7.
_ZERO_PADDED = re.compile(r"0\d+")
_COLLECTION_TAGS = {"tag:yaml.org,2002:map", "tag:yaml.org,2002:seq"}
Location = tuple[str | int, ...]


@dataclass
class YamlFile:
    path: Path
    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)

    def error(self, location: Location, cause: str) -> UsageError:
        """Blame the line of the value at `location`, or of the nearest one around it."""
        while location and location not in self.lines:
            location = location[:-1]
        return UsageError(f"{self.path}:{self.lines.get(location, 1)}: {cause}")


def read_yaml(path: Path) -> YamlFile:
    file, yaml = YamlFile(path), YAML(typ="safe", pure=True)

    def convert(node: Node, location: Location) -> Any:
        file.lines.setdefault(location, node.start_mark.line + 1)
        if len(location) > MAX_DEPTH:
            raise RecursionError
        if len(file.lines) > MAX_VALUES:
            raise file.error(location, f"over the limit of {MAX_VALUES:,} values, counting each use of an alias")
        if isinstance(node.value, str) and (node.tag in _TEXT_TAGS or _ZERO_PADDED.fullmatch(node.value)):
            return node.value
        if node.tag not in _PLAIN_TAGS | _COLLECTION_TAGS:
            raise file.error(location, f"the tag {node.tag} is not allowed: a scenario is plain data")
        if isinstance(node, SequenceNode):
            return [convert(item, (*location, index)) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return convert_mapping(node, location)
        try:
            return yaml.constructor.construct_object(node, deep=True)
        except (ValueError, KeyError, IndexError):
            raise file.error(location, f"{node.value[:40]!r} is not a valid {node.tag.split(':')[-1]}") from None

    def convert_mapping(node: MappingNode, location: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key.value, str):
                raise file.error(location, "a key must be a name; quote a value that starts with '{'")
            file.lines[*location, key.value] = key.start_mark.line + 1
            if key.value in own:
                raise file.error((*location, key.value), f"the key {key.value!r} is repeated")
            own[key.value] = convert(value, (*location, key.value))
        merges = own.pop("<<", [])
        for merged in merges if isinstance(merges, list) else [merges]:
            if not isinstance(merged, dict):
                raise file.error((*location, "<<"), "only a mapping can be merged with <<")
            own = merged | own
        return own

    try:
        if path.stat().st_size > MAX_BYTES:
            raise file.error((), f"the file is over the limit of {MAX_BYTES:,} bytes")
        root = yaml.compose(path.read_bytes())
        file.data = None if root is None else convert(root, ())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise file.error((), f"nested past the limit of {MAX_DEPTH} levels") from None
    except YAMLError as error:
        raise _syntax_error(path, error) from None
    return file


def _syntax_error(path: Path, error: Any) -> UsageError:
    if mark := getattr(error, "problem_mark", None):
        began = error.context_mark
        context = f", {error.context} from line {began.line + 1}" if error.context and began else ""
        before, invisible, _ = path.read_bytes().partition("\N{NO-BREAK SPACE}".encode())
        line = before.count(b"\n") + 1
        hint = f"; line {line} has a no-break space, which YAML takes for text" if invisible else ""
        return UsageError(f"{path}:{mark.line + 1}: not valid YAML: {error.problem}{context}{hint}")
    line = path.read_bytes()[: error.position].count(b"\n") + 1
    return UsageError(f"{path}:{line}: not UTF-8 text ({error.reason})")
