import json
import shlex
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML

import agentchaos
from agentchaos.cli import main

MODULES = {
    "openai": "openai",
    "anthropic": "anthropic",
    "langchain": "langchain_openai",
    "pydantic-ai": "pydantic_ai",
    "openai-agents": "agents",
    "smolagents": "smolagents",
    "crewai": "crewai",
}
WORKFLOW = Path(".github/workflows/agentchaos.yml")


@pytest.fixture(autouse=True)
def _empty_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def init(*options):
    return CliRunner().invoke(main, ["init", *options])


def installed_in_ci():
    steps = YAML().load(WORKFLOW)["jobs"]["chaos"]["steps"]
    return shlex.split(next(step["run"] for step in steps if "run" in step))[2:]


@pytest.mark.parametrize("framework", MODULES)
def test_what_it_writes_runs(framework):
    if not find_spec(MODULES[framework]):
        pytest.skip(f"{framework} is not installed")
    assert init("--framework", framework).exit_code == 0
    (result,) = agentchaos.run("chaos").results
    assert (result.target, result.verdict, result.reason) == ("chaos_target:run", "pass", "")


@pytest.mark.parametrize(
    ("before", "after"), [(".env", ".env\nreports/latest/\nreports/replay/\n"), ("/reports/\n", "/reports/\n")]
)
def test_reports_are_kept_out_of_git(before, after):
    Path(".gitignore").write_text(before)
    init("--framework", "openai")
    assert Path(".gitignore").read_text() == after


def test_nothing_is_overwritten():
    mine = {Path("chaos_target.py"): "mine", Path("pyproject.toml"): '[project]\ndependencies = ["openai<3"]'}
    for path, text in mine.items():
        path.write_text(text)
    init("--framework", "openai")
    assert Path("chaos_target.py").read_text() == "mine"
    assert Path("pyproject.toml").read_text().startswith(mine[Path("pyproject.toml")] + "\n[tool.agentchaos]")
    assert "openai<3" in installed_in_ci()
    files = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert init().exit_code == 0
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == files


@pytest.mark.parametrize(
    ("record", "options", "source"),
    [
        (None, ["--source", "https://me:secret@git.invalid/chaos.git"], "git+https://git.invalid/chaos.git"),
        (None, ["--source", "agentchaos"], "./agentchaos"),
        (
            {"url": "https://git.invalid/c", "vcs_info": {"vcs": "git", "commit_id": "ab"}},
            [],
            "git+https://git.invalid/c@ab",
        ),
        ({"url": "file:///src/chaos", "dir_info": {}}, [], "/src/chaos"),
        (None, [], None),
    ],
)
def test_ci_never_installs_by_name(monkeypatch, record, options, source):
    Path("agentchaos").mkdir()
    Path("agentchaos/pyproject.toml").touch()
    read = metadata.PathDistribution.read_text
    monkeypatch.setattr(
        metadata.PathDistribution,
        "read_text",
        lambda self, name: record and json.dumps(record) if name == "direct_url.json" else read(self, name),
    )
    assert init("--framework", "openai", *options).exit_code == 0
    assert (installed_in_ci() if WORKFLOW.exists() else None) == (source and [source, "openai"])


def test_bad_input_writes_nothing():
    assert init("--source", "agentchaos").exit_code == 2
    Path("pyproject.toml").write_text("[tool")
    result = init()
    assert (result.exit_code, "not valid TOML" in result.output) == (2, True)
    assert [path.name for path in Path().iterdir()] == ["pyproject.toml"]
