"""`agentchaos list`"""

import json

import click

from agentchaos.checks import CHECKS
from agentchaos.hosts.extensions import load_plugins
from agentchaos.runner.runner import load_scenarios
from agentchaos.scenario.schema import json_schema
from agentchaos.settings import read_project


@click.command("list")
@click.argument("names", metavar="[SCENARIO]...", nargs=-1)
@click.option("--schema", is_flag=True, help="Print the JSON Schema of a scenario file instead.")
def command(names: tuple[str, ...], schema: bool) -> None:
    """List the catalogue, or check and list your own scenario files."""
    load_plugins(read_project().plugins)
    if schema:
        click.echo(json.dumps(json_schema(CHECKS), indent=2))
        return
    scenarios = load_scenarios(names)
    width = max(len(scenario.id) for scenario in scenarios)
    for scenario in scenarios:
        needs = f" (needs {', '.join(sorted(scenario.all_needs))})" if scenario.all_needs else ""
        line = f"{scenario.id:{width}}  {scenario.title}{needs}"
        click.echo("".join(c if c.isprintable() else " " for c in line))
