"""The command line. Each command is a module, imported only when it is used."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from agentchaos.errors import UsageError

_MODULES = {
    "run": "run",
    "rehearse": "rehearse",
    "explore": "explore",
    "list": "listing",
    "init": "init",
    "replay": "replay",
    "report": "report",
    "import": "importing",
    "serve": "serve",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{_MODULES[cmd_name]}").command if cmd_name in _MODULES else None

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except UsageError as error:
            printable = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(error))
            click.echo(f"agentchaos: {printable}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:  # click would exit with 1, which means a finding.
            ctx.exit(3)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agentchaos")
def main() -> None:
    """Chaos and failure-injection tests for LLM agent loops.

    Exit codes: 0 passed, 1 a failure, 2 bad usage or input, 3 inconclusive or nothing ran.
    """
