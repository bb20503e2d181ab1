"""From ids, modes, files and folders to validated scenarios."""

import itertools
import math
import os
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agentchaos.errors import UsageError
from agentchaos.results import SIX_MODES
from agentchaos.scenario.base import describe, fill
from agentchaos.scenario.plan import with_own_tools
from agentchaos.scenario.spec import Scenario
from agentchaos.scenario.yaml_file import YamlFile, read_yaml
from agentchaos.text import suggest

SUFFIX = ".chaos.yaml"
MAX_VARIANTS = 10_000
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


def _files(name: str) -> list[Path]:
    path = Path(name)
    if built_in := [file for id, file in catalogue().items() if name in (id, id.partition("/")[0])]:
        return built_in
    if path.is_dir():
        if files := sorted(path.rglob(f"*{SUFFIX}")):
            return files
        raise UsageError(f"{name}: this folder has no *{SUFFIX} file")
    for file in (path, Path(name + SUFFIX)):
        if file.is_file():
            return [file]
    if name.endswith((".yaml", ".yml")):
        raise UsageError(f"{name}: no such file")
    known = {*catalogue(), *(id.partition("/")[0] for id in catalogue())}
    raise UsageError(f"unknown scenario {name!r}{suggest(name, known) or '; `agentchaos list` shows them all'}")


def load_file(path: Path, checks: Collection[str], own_tools: Collection[str] = ()) -> list[Scenario]:
    """The scenario in a file, or one for each combination of its `each` values."""
    file = read_yaml(path)
    data = _identity(path) | _with_parents(file, ())
    if str(data["id"]) not in catalogue():
        data = with_own_tools(data, own_tools)
    each = data.pop("each", {})
    if not isinstance(each, dict) or not all(isinstance(values, list) and values for values in each.values()):
        raise file.error(("each",), "`each` maps a placeholder's name to a list of values")
    if math.prod(map(len, each.values())) > MAX_VARIANTS:
        raise file.error(("each",), f"`each` is over the limit of {MAX_VARIANTS:,} combinations")
    scenarios = []
    for combination in itertools.product(*each.values()):
        values = dict(zip(each, combination, strict=True))
        label = f"[{','.join(f'{name}={value}' for name, value in values.items())}]" if values else ""
        scenarios.append(_validate(file, fill(data, values) | {"id": f"{data['id']}{label}"}, checks))
    return scenarios


def _validate(file: YamlFile, data: dict[str, Any], checks: Collection[str]) -> Scenario:
    try:
        scenario = Scenario.model_validate(data)
    except ValidationError as error:
        raise file.error(*describe(error)) from None
    for index, name in enumerate(scenario.expect):
        if name not in checks:
            raise file.error(("expect", index), f"unknown check {name!r}{suggest(name, checks)}")
    return scenario


def _identity(path: Path) -> dict[str, Any]:
    id = f"{path.parent.name}/{path.name.removesuffix(SUFFIX)}"
    if id in catalogue() and catalogue()[id].samefile(path):
        return {"id": id, "mode": path.parent.name}
    return {"id": Path(os.path.relpath(path)).as_posix().removesuffix(SUFFIX)}


def _with_parents(file: YamlFile, children: tuple[Path, ...]) -> dict[str, Any]:
    if not isinstance(file.data, dict):
        raise file.error((), "a scenario is a mapping with keys such as `title`, `model` and `faults`")
    data = dict(file.data)
    if data.get("format", 1) != 1:
        raise file.error(("format",), f"format {data['format']!r} needs a newer agentchaos; this one reads 1")
    if (name := data.pop("extends", None)) is None:
        return data
    path = catalogue().get(str(name)) or file.path.parent / str(name)
    if not path.is_file():
        raise file.error(("extends",), f"no scenario or file {name!r} to extend{suggest(str(name), catalogue())}")
    if path.resolve() in children or len(children) > 20:
        raise file.error(("extends",), f"{name!r} extends itself, or is over 20 files deep")
    parent = _identity(path) | _with_parents(read_yaml(path), (*children, path.resolve()))
    del parent["id"]
    for key in ("limits", "fleet", "budget"):
        if isinstance(parent.get(key), dict) and isinstance(data.get(key), dict):
            data[key] = parent[key] | data[key]
    return parent | data
