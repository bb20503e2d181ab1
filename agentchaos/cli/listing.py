"""`agentchaos list`"""

import click

from agentchaos.runner.extensions import load_plugins
from agentchaos.runner.runner import load_scenarios
from agentchaos.runner.settings import read_project


@click.command("list")
@click.argument("names", metavar="[SCENARIO]...", nargs=-1)
def command(names: tuple[str, ...]) -> None:
    """List the catalogue, or check and list your own scenario files."""
    load_plugins(read_project().plugins)
    scenarios = load_scenarios(names)
    width = max(len(scenario.id) for scenario in scenarios)
    for scenario in scenarios:
        needs = f" (needs {', '.join(sorted(scenario.all_needs))})" if scenario.all_needs else ""
        line = f"{scenario.id:{width}}  {scenario.title}{needs}"
        click.echo("".join(c if c.isprintable() else " " for c in line))
