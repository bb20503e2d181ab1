"""`agentchaos init`"""

import json
import os
import re
import shlex
import sys
import tomllib
from functools import partial
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import click

from agentchaos.errors import UsageError
from agentchaos.input_files import read_text
from agentchaos.libraries import is_library_file
from agentchaos.report.wording import one_line
from agentchaos.settings import Project, read_project

# Each one's module, and what installs it. Frameworks come first, since they bring the SDKs with them.
_FRAMEWORKS = {
    "crewai": ("crewai", ["crewai"]),
    "langchain": ("langchain", ["langchain"]),
    "pydantic-ai": ("pydantic_ai", ["pydantic-ai-slim[openai]"]),
    "openai-agents": ("agents", ["openai-agents"]),
    "smolagents": ("smolagents", ["smolagents[openai]"]),
    "anthropic": ("anthropic", ["anthropic"]),
    "openai": ("openai", ["openai"]),
}
_SETTINGS, _TARGET = Path("pyproject.toml"), Path("chaos_target.py")
_SCENARIO, _WORKFLOW = Path("chaos/rate-limit.chaos.yaml"), Path(".github/workflows/agentchaos.yml")
_GITIGNORE = Path(".gitignore")
# Not all of reports/, which may be the project's own.
_REPORT_FOLDERS = ("reports/latest/", "reports/replay/")


@click.command("init")
@click.option("--entry", metavar="MODULE:NAME", help="Your agent's function that takes the user's message.")
@click.option("--framework", type=click.Choice(list(_FRAMEWORKS)), help="By default, the one that is installed.")
@click.option("--source", metavar="URL|PATH", help="The git URL or checkout from which CI installs agentchaos.")
def command(entry: str | None, framework: str | None, source: str | None) -> None:
    """Write a target, settings, a scenario and a CI workflow, and keep reports out of git. Nothing is overwritten.

    With --entry it writes no target. It rehearses your agent, and writes what it learns as settings to review.
    """
    from jinja2 import Environment, PackageLoader

    templates = Environment(loader=PackageLoader("agentchaos"), keep_trailing_newline=True, trim_blocks=True)
    templates.filters["line"] = partial(one_line, length=1000)
    templates.policies["json.dumps_kwargs"] = {}  # Arguments keep their order.
    if entry and framework:
        raise UsageError("--framework is for writing a new target, so it cannot go with --entry")
    framework = framework or _installed_framework()
    source = _given_source(source) if source else _recorded_source()
    packages, model = _FRAMEWORKS[framework][1], "openai:gpt-5.5"
    if framework == "langchain":
        only_claude = find_spec("langchain_anthropic") and not find_spec("langchain_openai")
        model = "anthropic:claude-sonnet-5-6" if only_claude else model
        packages = [*packages, f"langchain-{model.partition(':')[0]}"]

    project = read_project() if _SETTINGS.exists() else None  # It reports a file that is not valid.
    settings = _SETTINGS.read_bytes().decode("utf-8-sig") if project else ""
    names_its_agent = project and project.names_an_agent
    click.echo(f"Setting up for {entry or framework}.")
    learnt = {}
    if entry:
        packages = []
        learnt = _rehearsed((project or Project()).but(entry=entry, jobs=1))
        _add_settings(settings, templates.get_template("entry_settings.toml.jinja").render(entry=entry, **learnt))
    elif not names_its_agent:
        _create(_TARGET, templates.get_template(f"targets/{framework}.py.jinja").render(model=model).rstrip() + "\n")
        _add_settings(settings, templates.get_template("settings.toml.jinja").render())
    _create(_SCENARIO, templates.get_template("scenario.yaml.jinja").render(**learnt))
    _ignore_reports()
    if source:
        install = json.dumps(shlex.join(["pip", "install", source, *_requirements(settings), *packages]))
        python = "{}.{}".format(*sys.version_info)
        _create(_WORKFLOW, templates.get_template("workflow.yml.jinja").render(install=install, python=python))
        if os.path.isabs(source):
            click.echo(f"The workflow installs agentchaos from {source}. If CI has no such path, put a git URL there.")
    else:
        click.echo("No workflow was written: say where CI gets agentchaos, with --source URL|PATH.")
    click.echo("Next: `agentchaos run chaos` for that scenario, and `agentchaos run` for the catalogue.")


def _rehearsed(project: Project) -> dict[str, Any]:
    from agentchaos.cli.shared import show_rehearsal
    from agentchaos.hosts.extensions import load_plugins
    from agentchaos.runner.runner import Runner

    load_plugins(project.plugins)
    with Runner(project) as runner:
        profile = runner.rehearse(show_rehearsal)
    tools = [tool for tool in profile.tools.values() if not tool.declared]
    usable = [tool for tool in tools if not tool.obstacle]
    return {
        "reads": [tool for tool in usable if tool.probably_writes is False],
        "writes": [tool for tool in usable if tool.probably_writes],
        "unsorted": [tool for tool in usable if tool.probably_writes is None],
        "others": [tool for tool in tools if tool.obstacle and tool.kind != "agent"],
        "answer_tool": next((role.answer_tool for role in profile.roles.values() if role.job == "works"), ""),
        "roles": [role for role in profile.roles.values() if role.reply is not None],
        "diagnosis": profile.diagnosis,
    }


def _installed_framework() -> str:
    return next((name for name, (module, _) in _FRAMEWORKS.items() if _is_installed(module)), "openai")


def _is_installed(module: str) -> bool:
    """A project's own folder named `agents` is not the framework."""
    spec = find_spec(module)
    return bool(spec and is_library_file(spec.origin or ""))


def _given_source(source: str) -> str:
    """Never a bare name, which pip would look up in an index, where it may be anybody's package."""
    if re.fullmatch(r"(?:git\+)?(?:https?|ssh|file)://\S+", source):
        return _without_password(source if source.startswith("git+") else f"git+{source}")
    if found := re.fullmatch(r"(\w+@[\w.-]+):(\S+)", source):
        return f"git+ssh://{found[1]}/{found[2]}"
    if not (Path(source) / "pyproject.toml").is_file():
        raise UsageError(f"--source should be a git URL or a checkout of agentchaos, not {source!r}")
    return _as_path(Path(source))


def _recorded_source() -> str | None:
    record = json.loads(metadata.distribution("agentchaos").read_text("direct_url.json") or "{}")
    if vcs := record.get("vcs_info"):
        return _without_password(f"{vcs['vcs']}+{record['url']}@{vcs['commit_id']}")
    url = urlsplit(record.get("url", ""))
    return _as_path(Path(url2pathname(url.path))) if url.scheme == "file" else None


def _as_path(path: Path) -> str:
    path, here = path.resolve(), Path.cwd().resolve()
    return f"./{path.relative_to(here).as_posix()}" if path.is_relative_to(here) else path.as_posix()


def _without_password(url: str) -> str:
    return re.sub(r"(https?://)[^/@]*@", r"\1", url)


def _requirements(settings: str) -> list[str]:
    """The project and what it pins. One that says nothing of how it is built may not be a package."""
    table = tomllib.loads(settings)
    itself = ["-e", "."] if "build-system" in table or Path("setup.py").is_file() else []
    if Path("requirements.txt").is_file():
        return ["-r", "requirements.txt", *itself]
    listed = table.get("project", {}).get("dependencies", [])
    return itself or [name for name in listed if not re.match(r"agentchaos\b", name, re.I)]


def _add_settings(settings: str, lines: str) -> None:
    table = f"[tool.agentchaos]\n{lines}"
    try:
        tomllib.loads(f"{settings}\n{table}")
    except tomllib.TOMLDecodeError:
        click.echo(f"kept     {_SETTINGS}; add to its [tool.agentchaos] what it lacks of this:\n\n{lines}")
    else:
        _write(_SETTINGS, f"\n{table}" if settings else table, "a")
        click.echo(f"{'extended' if settings else 'wrote   '} {_SETTINGS}")


def _ignore_reports() -> None:
    exists = _GITIGNORE.exists()
    text = read_text(_GITIGNORE, "file") if exists else ""
    ignored = {line.strip().strip("/*") for line in text.splitlines()}
    missing = [folder for folder in _REPORT_FOLDERS if ignored.isdisjoint((folder.strip("/"), "reports"))]
    if missing:
        gap = "\n" if text and not text.endswith("\n") else ""
        _write(_GITIGNORE, gap + "".join(f"{folder}\n" for folder in missing), "a")
        click.echo(f"{'extended' if exists else 'wrote   '} {_GITIGNORE}")


def _create(path: Path, text: str) -> None:
    if os.path.lexists(path):
        click.echo(f"kept     {path}")
    else:
        _write(path, text, "x")
        click.echo(f"wrote    {path}")


def _write(path: Path, text: str, mode: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
