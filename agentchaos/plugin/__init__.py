"""The pytest plugin. It loads in every run of an environment, so it imports little until it is used."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

import agentchaos.clock.originals  # noqa: F401  Before any test can mock `time`.

if TYPE_CHECKING:
    from agentchaos.hosts.fixture import Chaos


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("agentchaos").addoption
    add("--chaos-target", metavar="MODULE:FUNCTION", help="Add the catalogue as tests of this agent.")
    add("--chaos", action="store_true", help="The same, for the agent that [tool.agentchaos] names.")
    add("--chaos-report", metavar="DIR", help="Write the resilience report to this folder.")
    add("--chaos-baseline", metavar="FILE", help="Known failures, which count as xfail.")
    add("--chaos-seed", type=int, help="The same seed gives the same history.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "chaos: a scenario of agentchaos")
    if config.option.chaos_report:
        from agentchaos.plugin.reporting import Reporting

        config.pluginmanager.register(Reporting(config))
    if config.option.chaos_target or config.option.chaos:
        from agentchaos.plugin.items import AddCatalogue

        config.pluginmanager.register(AddCatalogue())


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.endswith((".chaos.yaml", ".chaos.yml")):
        return None
    from agentchaos.plugin.items import ScenarioFile

    return ScenarioFile.from_parent(parent, path=file_path)


@pytest.fixture
def chaos(request: pytest.FixtureRequest) -> Iterator["Chaos"]:
    """A simulated world for this test: a scripted model, tool doubles, faults and a fast clock."""
    from agentchaos.plugin.session import world_for_test

    yield from world_for_test(request.node)
