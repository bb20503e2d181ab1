"""What an agent in another process is told: its job file and its environment."""

import os
from pathlib import Path

from pydantic_core import from_json, to_json

from agentchaos.history import RunStarted
from agentchaos.hosts.remote.app import WorldApp
from agentchaos.hosts.remote.placeholders import with_values
from agentchaos.hosts.remote.transport.listener import HOST
from agentchaos.hosts.remote.transport.tools import describe_tool
from agentchaos.hosts.schedule import make_job
from agentchaos.settings import Project
from agentchaos.validation import fill
from agentchaos.world.net.block import DUMMY_KEY, safe_environment

_PLACEHOLDERS = ("task", "instructions", "session_id", "state_dir", "context_window", "mcp_url")
_BASE_URLS = {
    "OPENAI_BASE_URL": "/v1",
    "OPENAI_API_BASE": "/v1",
    "AZURE_OPENAI_ENDPOINT": "",
    "ANTHROPIC_BASE_URL": "",
    "ANTHROPIC_API_URL": "",
    "ANTHROPIC_API_BASE": "",
    "GOOGLE_GEMINI_BASE_URL": "",
    "GOOGLE_VERTEX_BASE_URL": "",
    "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": "",
}


def write_job(app: WorldApp, started: RunStarted, folder: Path) -> Path:
    job, url = make_job(app.world, started, folder), app.url(started.agent)
    data = {name: value for name, value in vars(job).items() if name not in ("approve", "async_tools")}
    data |= {name: sorted(value) for name, value in data.items() if isinstance(value, frozenset)}
    data |= {
        "tools": [describe_tool(tool) | {"url": f"{url}/tools/{tool.__name__}"} for tool in job.tools],
        "mcp_url": f"{url}/mcp",
        "mcp_command": app.mcp_command(started.agent),
        "approve_url": f"{url}/approve",
        "guard_url": f"{url}/guard",
    }
    if app.on_end:
        data["end_url"] = f"{url}/end"
    path = folder / f"job-{started.agent + 1}.json"
    path.write_bytes(to_json(data, indent=2))
    return path


def base_urls(url: str) -> dict[str, str]:
    return {name: url + suffix for name, suffix in _BASE_URLS.items()}


def command_for(project: Project, started: RunStarted, url: str, job: Path) -> tuple[str, dict[str, str]]:
    """The shell command and its environment, with the job's values in place of placeholders."""
    values = {name: str(value) for name, value in from_json(job.read_bytes()).items() if name in _PLACEHOLDERS}
    values["base_url"] = url
    for name in ("task", "instructions"):
        (file := job.with_suffix(f".{name}.md")).write_text(values[name], encoding="utf-8")
        values[f"{name}_file"] = str(file)
    continues = started.resumed or started.turn
    command, variables = with_values((continues and project.resume_command) or project.target_name, values)
    return command, _environment(url, job, fill(project.env, values)) | variables


def _environment(url: str, job: Path, own: dict[str, str]) -> dict[str, str]:
    """The user's, without their keys, and without what the runner set for its own worker."""
    environment = os.environ | safe_environment()
    for name in ("PYTHONPATH", "PYTHONHASHSEED", "AGENTCHAOS_WORKER"):
        environment.pop(name, None)
    if search_path := environment.pop("AGENTCHAOS_USER_PYTHONPATH", ""):
        environment["PYTHONPATH"] = search_path
    environment |= own | base_urls(url)
    unproxied = ",".join(filter(None, (environment.get("no_proxy") or environment.get("NO_PROXY"), HOST)))
    return environment | {
        "AGENTCHAOS_JOB": str(job),
        "GOOGLE_GENERATIVE_AI_API_KEY": DUMMY_KEY,
        "NO_PROXY": unproxied,
        "no_proxy": unproxied,
    }
