"""Writing a scenario as a person would, and never over a file that is there."""

import io
import textwrap
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from agentchaos.errors import UsageError
from agentchaos.scenario.loading import SUFFIX

_BLOCK_LEVELS = {"model": 2, "tools": 2, "faults": 1, "turns": 1, "team": 2}
"""How many levels below each key get lines of their own."""


def to_yaml(data: dict[str, Any], notes: Iterable[str] = ()) -> str:
    yaml, text = YAML(pure=True), io.StringIO()
    yaml.width = 1 << 30
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump({key: _styled(value, _BLOCK_LEVELS.get(key, 0)) for key, value in data.items()}, text)
    printable = ("".join(c if c.isprintable() else " " for c in note) for note in notes)
    return "".join(f"# {line}\n" for note in printable for line in textwrap.wrap(note, 116)) + text.getvalue()


def _styled(value: Any, block_levels: int) -> Any:
    styled: Any
    if isinstance(value, dict):
        styled = CommentedMap(
            (_styled(key, 0), _styled(item, 1 if key == "parallel" and block_levels > 0 else block_levels - 1))
            for key, item in value.items()
        )
    elif isinstance(value, list):
        styled = CommentedSeq(_styled(item, block_levels - 1) for item in value)
    elif isinstance(value, str) and (not value.isprintable() or value.startswith(("?", ":", "-"))):
        return DoubleQuotedScalarString(value)
    else:
        return value
    if block_levels <= 0:
        styled.fa.set_flow_style()
    return styled


def save_new(folder: Path, stem: str, text: str) -> Path:
    """Under the first name that is free, or that holds this very text."""
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}{SUFFIX}" for number in count(1))
    return next(path for path in paths if save_as(path, text))


def save_as(path: Path, text: str) -> bool:
    """False if something else is there."""
    content = text.encode()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() or path.is_symlink():
            return path.is_file() and path.read_bytes() == content
        with path.open("xb") as file:
            file.write(content)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    return True
