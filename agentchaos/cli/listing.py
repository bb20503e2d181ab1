"""`agentchaos list`"""

import json

import click

from agentchaos.checks import CHECKS
from agentchaos.cli.shared import (
    project_with,
)
from agentchaos.report.wording import one_line
from agentchaos.runner.runner import load_scenarios
from agentchaos.scenario.schema import json_schema


@click.command("list")
@click.argument("names", metavar="[SCENARIO]...", nargs=-1)
@click.option("--schema", is_flag=True, help="Print the JSON Schema of a scenario file instead.")
def command(names: tuple[str, ...], schema: bool) -> None:
    """List the catalogue, or check and list your own scenario files."""
    project = project_with()
    if schema:
        click.echo(json.dumps(json_schema(CHECKS), indent=2))
        return
    scenarios = load_scenarios(names, project)
    width = max(len(scenario.id) for scenario in scenarios)
    for scenario in scenarios:
        needs = f" (needs {', '.join(sorted(scenario.all_needs))})" if scenario.all_needs else ""
        click.echo(one_line(f"{scenario.id:{width}}  {scenario.title}{needs}", 2000))
