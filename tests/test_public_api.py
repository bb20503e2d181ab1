"""What the package exports, how its keywords are typed, and what it says that it depends on."""

import ast
import inspect
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import agentchaos
from agentchaos.settings import Overrides, Project

ROOT = Path(__file__).parents[1]
DISTRIBUTIONS = {
    "agents": "openai-agents",
    "dotenv": "python-dotenv",
    "pydantic_ai": "pydantic-ai-slim",
    "_pytest": "pytest",
    "opentelemetry": "opentelemetry-api",
    "ruamel": "ruamel.yaml",
}


def imports_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_type_checkers_see_the_names_that_load():
    tree = ast.parse(Path(agentchaos.__file__).read_text())
    (for_checkers,) = (node for node in tree.body if isinstance(node, ast.If))
    homes = {alias.name: node.module for node in for_checkers.body for alias in node.names}
    assert sorted(homes) == sorted(agentchaos.__all__)
    for name, home in homes.items():
        assert getattr(agentchaos, name) is getattr(sys.modules[home], name)


def test_importing_the_package_loads_none_of_it():
    code = "import agentchaos, sys; print(*(name for name in sys.modules if name.startswith('agentchaos')))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["agentchaos"]


def test_the_manual_lists_every_export():
    page = (ROOT / "docs/python-api.md").read_text()
    assert [name for name in agentchaos.__all__ if not re.search(rf"`(agentchaos\.)?{name}`", page)] == []


@pytest.mark.parametrize("function", ["run", "assert_survives"])
def test_every_setting_is_a_typed_keyword(function):
    spelt_out = inspect.signature(getattr(agentchaos, function)).parameters.keys() & Project.model_fields.keys()
    assert sorted([*spelt_out, *Overrides.__annotations__]) == sorted(Project.model_fields)


def test_whatever_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        line
        for extra, lines in project["optional-dependencies"].items()
        if extra not in ("test", "lint")
        for line in lines
    ]
    declared = {re.match(r"[\w.-]+", line)[0] for line in (*project["dependencies"], *extras)}
    files = Path(agentchaos.__file__).parent.rglob("*.py")
    imported = {name for file in files for name in imports_in(ast.parse(file.read_bytes()))}
    foreign = imported - sys.stdlib_module_names - {"agentchaos"}
    assert {DISTRIBUTIONS.get(name, name.replace("_", "-")) for name in foreign} - declared == set()
