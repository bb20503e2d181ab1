"""From ids, modes, files and folders to validated scenarios."""

import itertools
import math
import os
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agentchaos.errors import UsageError
from agentchaos.input_files import Location
from agentchaos.results import SIX_MODES
from agentchaos.scenario.plan import DEFAULT_TOOLS, with_own_tools
from agentchaos.scenario.spec import Scenario
from agentchaos.scenario.yaml_file import YamlFile, read_yaml
from agentchaos.text import suggest
from agentchaos.validation import PLACEHOLDER, describe, fill

SUFFIX = ".chaos.yaml"
MAX_VARIANTS = 10_000
MAX_VARIANT_CHARACTERS = 20_000_000
_MAX_PARENTS = 20
_MERGED = ("limits", "fleet", "budget")
_ON_REQUEST = {"mcp"}
"""Modes that mean nothing to most agents, and run only when named."""


@cache
def catalogue() -> dict[str, Path]:
    """The built-in scenario files by id, the six modes first."""
    package = Path(__file__).parents[1]
    # A wheel carries the folder inside the package; a checkout has it beside.
    root = package / "catalogue" if (package / "catalogue").is_dir() else package.parent / "scenarios"
    rank = {mode: index for index, mode in enumerate(SIX_MODES)}
    paths = sorted(root.glob(f"*/*{SUFFIX}"), key=lambda path: (rank.get(path.parent.name, len(rank)), path))
    return {f"{path.parent.name}/{path.name.removesuffix(SUFFIX)}": path for path in paths}


def find_files(names: Iterable[str]) -> list[Path]:
    """The files that ids, modes and paths stand for; with no names, the whole catalogue."""
    found = [path for name in names for path in _files(name)]
    found = found or [path for path in catalogue().values() if path.parent.name not in _ON_REQUEST]
    return list({path.resolve(): path for path in found}.values())


def split_label(name: str) -> tuple[str, str]:
    """`pay[amount=5][tool=refund]` is `pay` and the rest. A file's own name may have brackets too."""
    for end in (len(name), *(index for index, letter in enumerate(name) if index and letter == "[")):
        stem = name[:end]
        if stem in catalogue() or stem in _modes() or os.path.exists(stem) or os.path.isfile(stem + SUFFIX):
            return stem, name[end:]
    return name, ""


@cache
def _modes() -> set[str]:
    return {id.partition("/")[0] for id in catalogue()}


def _files(name: str) -> list[Path]:
    path = Path(name)
    if built_in := [file for id, file in catalogue().items() if name in (id, id.partition("/")[0])]:
        return built_in
    if os.path.isdir(path):
        if files := sorted(path.rglob(f"*{SUFFIX}")):
            return files
        raise UsageError(f"{name}: this folder has no *{SUFFIX} file")
    for file in (path, Path(name + SUFFIX)):
        if os.path.isfile(file):
            return [file]
    if name.endswith((".yaml", ".yml")):
        raise UsageError(f"{name}: no such file")
    known = {*catalogue(), *_modes()}
    raise UsageError(f"unknown scenario {name!r}{suggest(name, known) or '; `agentchaos list` shows them all'}")


def load_file(path: Path, checks: Collection[str], own_tools: Collection[str] | None = None) -> list[Scenario]:
    """The scenario in a file, or one for each combination of its `each` values.

    `own_tools` are those that the settings declare, or None for an agent that takes its tools from a Job.
    """
    files = _lineage(path)
    data = _inherited(files)
    if own_tools is not None and str(data["id"]) not in catalogue() and not data.get("team"):
        built_in = (file.data.get("tools", ()) for file in files if _identity(file.path)["id"] in catalogue())
        data = with_own_tools(data, own_tools, set(DEFAULT_TOOLS).union(*built_in))
    each = data.pop("each", {})
    if not isinstance(each, dict) or not all(isinstance(values, list) and values for values in each.values()):
        raise _blame(files, ("each",), "`each` maps a placeholder's name to a list of values")
    variants = math.prod(map(len, each.values()))
    if variants > MAX_VARIANTS:
        raise _blame(files, ("each",), f"`each` is over the limit of {MAX_VARIANTS:,} combinations")
    if each and variants * _filled_size(data, each) > MAX_VARIANT_CHARACTERS:
        raise _blame(files, ("each",), f"`each` is over the limit of {MAX_VARIANT_CHARACTERS:,} characters in all")
    scenarios, address = [], _address(path)
    for combination in itertools.product(*each.values()):
        values = dict(zip(each, combination, strict=True))
        label = f"[{','.join(f'{name}={value}' for name, value in values.items())}]" if values else ""
        scenarios.append(_validate(files, fill(data, values) | {"id": f"{data['id']}{label}"}, checks))
        scenarios[-1]._address = address + label
    return scenarios


def _address(path: Path) -> str:
    """Not the id, which a file may choose for itself, and which may be that of a mode or a folder too."""
    identity = _identity(path)
    if "mode" in identity:
        return str(identity["id"])
    relative = Path(os.path.relpath(path)).as_posix()
    return f"./{relative}" if relative.startswith("-") else relative


def _filled_size(data: dict[str, Any], each: dict[str, list[Any]]) -> float:
    """The length of an average variant, without making one. Its id holds each value once more."""
    text = repr(data)
    uses = Counter(PLACEHOLDER.findall(text))
    return len(text) + sum((uses[name] + 1) * len(repr(values)) / len(values) for name, values in each.items())


def _validate(files: list[YamlFile], data: dict[str, Any], checks: Collection[str]) -> Scenario:
    try:
        scenario = Scenario.model_validate(data)
    except ValidationError as error:
        raise _blame(files, *describe(error)) from None
    for index, name in enumerate(scenario.expect):
        if name not in checks:
            raise _blame(files, ("expect", index), f"unknown check {name!r}{suggest(name, checks)}")
    return scenario


def _blame(files: list[YamlFile], location: Location, cause: str) -> UsageError:
    """The file that has the last word on the key."""
    key = location[: 2 if location and location[0] in _MERGED else 1]
    file = next((file for file in files if key in file.lines), files[0])
    return file.error(location, cause if file is files[0] else f"{cause} (as extended by {files[0].path})")


def _identity(path: Path) -> dict[str, Any]:
    id = f"{path.parent.name}/{path.name.removesuffix(SUFFIX)}"
    if id in catalogue() and catalogue()[id].samefile(path):
        return {"id": id, "mode": path.parent.name}
    return {"id": Path(os.path.relpath(path)).as_posix().removesuffix(SUFFIX)}


def _lineage(path: Path) -> list[YamlFile]:
    """The file, then the one that it extends, and so on."""
    files: list[YamlFile] = []
    while True:
        files.append(file := read_yaml(path))
        if not isinstance(file.data, dict):
            raise file.error((), "a scenario is a mapping with keys such as `title`, `model` and `faults`")
        if isinstance(version := file.data.get("format"), int) and version > 1:
            raise file.error(("format",), f"format {version} needs a newer agentchaos; this one reads 1")
        if (name := file.data.pop("extends", None)) is None:
            return files
        path = catalogue().get(str(name)) or file.path.parent / str(name)
        if not os.path.isfile(path):
            raise file.error(("extends",), f"no scenario or file {name!r} to extend{suggest(str(name), catalogue())}")
        if any(path.samefile(child.path) for child in files) or len(files) > _MAX_PARENTS + 1:
            raise file.error(("extends",), f"{name!r} extends itself, or is over {_MAX_PARENTS} files deep")


def _inherited(files: list[YamlFile]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for file in reversed(files):
        both = [key for key in _MERGED if isinstance(data.get(key), dict) and isinstance(file.data.get(key), dict)]
        # A child takes its parent's mode, but never its id.
        data = data | _identity(file.path) | file.data | {key: data[key] | file.data[key] for key in both}
    return data
