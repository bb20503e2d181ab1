"""`agentchaos init`"""

import json
import os
import re
import shlex
import sys
import tomllib
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import click

from agentchaos.errors import UsageError
from agentchaos.settings import read_project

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


@click.command("init")
@click.option("--framework", type=click.Choice(list(_FRAMEWORKS)), help="By default, the one that is installed.")
@click.option("--source", metavar="URL|PATH", help="The git URL or checkout from which CI installs agentchaos.")
def command(framework: str | None, source: str | None) -> None:
    """Write a target, settings, a scenario and a CI workflow. Nothing is overwritten."""
    from jinja2 import Environment, PackageLoader

    templates = Environment(loader=PackageLoader("agentchaos"), keep_trailing_newline=True, trim_blocks=True)
    framework = framework or _installed_framework()
    source = _given_source(source) if source else _recorded_source()
    packages, model = _FRAMEWORKS[framework][1], "openai:gpt-4o"
    if framework == "langchain":
        only_claude = find_spec("langchain_anthropic") and not find_spec("langchain_openai")
        model = "anthropic:claude-sonnet-4-5" if only_claude else model
        packages = [*packages, f"langchain-{model.partition(':')[0]}"]

    project = read_project() if _SETTINGS.exists() else None  # It reports a file that is not valid.
    settings = _SETTINGS.read_bytes().decode("utf-8-sig") if project else ""
    names_its_agent = project and (project.target or project.entry or project.command)
    click.echo(f"Setting up for {framework}.")
    if not names_its_agent:
        _create(_TARGET, templates.get_template(f"targets/{framework}.py.jinja").render(model=model).rstrip() + "\n")
        _add_settings(settings, templates.get_template("settings.toml.jinja").render())
    _create(_SCENARIO, templates.get_template("scenario.yaml.jinja").render())
    if source:
        install = shlex.join(["pip", "install", source, *_requirements(settings), *packages])
        python = "{}.{}".format(*sys.version_info)
        _create(_WORKFLOW, templates.get_template("workflow.yml.jinja").render(install=install, python=python))
        if os.path.isabs(source):
            click.echo(f"The workflow installs agentchaos from {source}. If CI has no such path, put a git URL there.")
    else:
        click.echo("No workflow was written: say where CI gets agentchaos, with --source URL|PATH.")
    click.echo("Next: `agentchaos run chaos` for that scenario, and `agentchaos run` for the catalogue.")


def _installed_framework() -> str:
    return next((name for name, (module, _) in _FRAMEWORKS.items() if _is_installed(module)), "openai")


def _is_installed(module: str) -> bool:
    """A project's own folder named `agents` is not the framework."""
    spec = find_spec(module)
    return bool(spec and "-packages" in (spec.origin or ""))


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
    """The project's own, so that CI tests the versions that it pins."""
    if Path("requirements.txt").is_file():
        return ["-r", "requirements.txt"]
    listed = tomllib.loads(settings).get("project", {}).get("dependencies", [])
    return [name for name in listed if not re.match(r"agentchaos\b", name, re.I)]


def _add_settings(settings: str, table: str) -> None:
    try:
        tomllib.loads(f"{settings}\n{table}")
    except tomllib.TOMLDecodeError:
        click.echo(f'kept     {_SETTINGS}; add target = "{_TARGET.stem}:run" to its [tool.agentchaos]')
    else:
        _write(_SETTINGS, f"\n{table}" if settings else table, "a")
        click.echo(f"{'extended' if settings else 'wrote   '} {_SETTINGS}")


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
