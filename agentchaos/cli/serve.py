"""`agentchaos serve`"""

import asyncio
import re
import shlex
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from agentchaos.checks.judge import unplayed
from agentchaos.cli.shared import (
    project_with,
    publish,
    report_dir_option,
)
from agentchaos.containment import Containment
from agentchaos.errors import Unsuitable, UsageError
from agentchaos.history import AnyEvent
from agentchaos.redaction import publishable, redact
from agentchaos.report.text import describe_event
from agentchaos.results import Report, Result, replay_command, result_from_json
from agentchaos.runner.runner import load_scenarios
from agentchaos.secret_values import secrets_around
from agentchaos.world.net.block import DUMMY_KEY, PROVIDER_KEYS

if TYPE_CHECKING:
    from agentchaos.hosts.remote.attached_run import AttachedRun


@click.command("serve")
@click.argument("name", metavar="SCENARIO")
@click.option("--port", type=click.IntRange(0, 65_535), default=0, help="On 127.0.0.1. By default, a free one.")
@click.option("--token", envvar="AGENTCHAOS_TOKEN", help="With --port, keeps the URLs the same from run to run.")
@click.option(
    "--idle",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=30,
    show_default=True,
    help="Seconds of quiet after which an agent that has begun is taken to have stopped.",
)
@report_dir_option
@click.option("--seed", type=int, help="Seeds ids and generated data.")
def command(name: str, port: int, token: str | None, idle: float, report_dir: Path, seed: int | None) -> None:
    """Serve one scenario to an agent that is already running."""
    from agentchaos.hosts.remote.attached_run import AttachedRun

    if token is not None and not re.fullmatch(r"[\w-]{12,}", token, re.ASCII):
        raise UsageError("--token needs at least 12 letters, digits or dashes")
    project = project_with(seed=seed)
    scenario, *others = load_scenarios([name])
    if others:
        raise UsageError(f"{name} stands for {len(others) + 1} scenarios; serve takes one, such as {scenario.id}")
    began, secrets = time.perf_counter(), secrets_around(project.folder)
    try:
        run = AttachedRun(project, project.applied_to(scenario), token)
    except Unsuitable as why:
        result = unplayed(scenario, str(why))
    else:
        secrets.add(run.app.token)
        result = asyncio.run(_serve(run, port, idle, secrets))
    result.definition, result.wall_seconds = scenario.as_data(), round(time.perf_counter() - began, 4)
    result.containment = Containment(network="open")
    result.target, result.seed = "a running agent", project.seed
    result.replay = replay_command("serve", name, "--seed", str(project.seed))
    publish(Report(results=[result_from_json(publishable(result, secrets))]), report_dir)


async def _serve(run: "AttachedRun", port: int, idle: float, secrets: set[str]) -> Result:
    world = run.app.world

    def show(event: AnyEvent) -> None:
        who = f"agent {event.agent + 1}: " if run.scenario.fleet.agents > 1 else ""
        click.echo(f"{event.at:8.2f} s  {who}{redact(describe_event(world.memory.history, event), secrets)}")

    with tempfile.TemporaryDirectory(prefix="chaos-", ignore_cleanup_errors=True) as folder:
        async with run.app.listening(port):
            click.echo(_directions(run, run.begin(Path(folder))))
            world.on_event = show
            try:
                return await run.result(idle)
            finally:
                world.on_event = lambda event: None


def _directions(run: "AttachedRun", jobs: list[Path]) -> str:
    from agentchaos.hosts.remote.job_file import base_urls

    scenario, app = run.scenario, run.app
    url = app.url(0 if len(jobs) == 1 else None)
    variables = base_urls(url) | dict.fromkeys(PROVIDER_KEYS, DUMMY_KEY) | {"AGENTCHAOS_JOB": str(jobs[0])}
    rows = [("MCP", f"{url}/mcp"), *((f"Tool {name}", f"{url}/tools/{name}") for name in scenario.tools)]
    rows.append(("Instructions", scenario.instructions))
    for agent, job in enumerate(jobs):
        rows += [("Task", scenario.task_for(agent)), ("  its job", str(job)), ("  its end", f"{app.url(agent)}/end")]
    width = max(len(label) for label, _ in rows)
    return "\n".join(
        [
            f"Serving {scenario.id}: {scenario.title}".removesuffix(": "),
            "",
            *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()),
            "",
            *(f"{label:{width}}  {value}" for label, value in rows),
            "",
            'Give the agent each task. To have its answer judged, POST {"answer": ...} or {"error": ...} to its end.',
            "Waiting for the agent. Ctrl-C ends the run.",
        ]
    )
