"""`agentchaos import`"""

import shlex
import tempfile
from pathlib import Path

import click

from agentchaos.checks import CHECKS
from agentchaos.errors import UsageError
from agentchaos.report.wording import count, one_line
from agentchaos.results import replay_command
from agentchaos.scenario.loading import SUFFIX, load_file
from agentchaos.scenario.saving import save_as, save_new, to_yaml
from agentchaos.traces.importing import import_trace


@click.command("import")
@click.argument("path", metavar="TRACE", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--out",
    "-o",
    type=click.Path(allow_dash=True, path_type=Path),
    default=".",
    help="A .chaos.yaml file, a folder, or - for standard output. By default, the current folder.",
)
@click.option("--write", "writes", metavar="TOOL", multiple=True, help="A tool with a side effect; '' for none.")
@click.option("--trace", metavar="ID", help="Which trace, if the file holds several.")
@click.option("--turn", type=click.IntRange(1), help="Take only this user turn, counted from 1.")
@click.option(
    "--keep-personal", is_flag=True, help="Keep names, addresses and the like. Credentials are still dropped."
)
def command(
    path: Path, out: Path, writes: tuple[str, ...], trace: str | None, turn: int | None, keep_personal: bool
) -> None:
    """Turn a trace from production into a scenario that reproduces it.

    TRACE is JSON: OpenTelemetry spans, a download from LangSmith, Langfuse or Logfire, or
    the messages of OpenAI, Anthropic, LangChain or Pydantic AI.
    """
    imported = import_trace(path, trace=trace, turn=turn, writes=writes, keep_personal=keep_personal)
    text = to_yaml({"title": "A recorded run is survived", **imported.data}, imported.notes)
    _check_loads(text, path)
    if str(out) == "-":
        click.echo(text, nl=False)
        return
    if out.suffix not in (".yaml", ".yml"):
        out = save_new(out, path.name.partition(".")[0] or "trace", text)
    elif not save_as(out, text):
        raise UsageError(f"{out} exists; remove it, or choose another --out")
    steps, faults = count(len(imported.data["model"]), "step"), count(len(imported.data.get("faults", ())), "fault")
    for line in (
        f"Wrote {out}: {steps}, {faults}.",
        *imported.notes,
        f"Run it:      {replay_command('run', str(out))}",
        f"Explore it:  agentchaos explore {shlex.quote(str(out))}",
    ):
        click.echo(one_line(line, 2000))


def _check_loads(text: str, source: Path) -> None:
    """A scenario file has limits of its own."""
    with tempfile.TemporaryDirectory() as folder:
        draft = save_new(Path(folder), "scenario", text)
        try:
            load_file(draft, CHECKS)
        except UsageError as error:
            cause = str(error).partition(f"{SUFFIX}:")[2].partition(": ")[2]
            raise UsageError(f"{source}:1: its scenario would not load: {cause}; --turn takes a part of it") from None
