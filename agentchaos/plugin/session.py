"""What one pytest run shares, and the life of the `chaos` fixture within a test."""

from collections.abc import Generator, Iterator
from typing import Any

import _pytest.timing
import pytest

from agentchaos.clock import realtime
from agentchaos.clock.patches import Patches
from agentchaos.clock.scheduler import Halt
from agentchaos.errors import UsageError
from agentchaos.hosts.fixture import Chaos
from agentchaos.results import Result
from agentchaos.settings import Project, read_project

RESULT = pytest.StashKey[Result]()
CHAOS = pytest.StashKey[Chaos]()
_PROJECT = pytest.StashKey[Project]()


def project_of(config: pytest.Config) -> Project:
    if _PROJECT not in config.stash:
        option = config.option
        project = read_project(config.rootpath)
        project = project.but(target=option.chaos_target, seed=option.chaos_seed, baseline=option.chaos_baseline)
        if project.plugins:
            from agentchaos.hosts.extensions import load_plugins

            load_plugins(project.plugins)
        config.stash[_PROJECT] = project
    return config.stash[_PROJECT]


def world_for_test(item: pytest.Item) -> Iterator[Chaos]:
    try:
        project = project_of(item.config)
    except UsageError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    if not item.config.pluginmanager.has_plugin("agentchaos-verdicts"):
        item.config.pluginmanager.register(_Verdicts(), "agentchaos-verdicts")
    with Patches() as patches:
        for name in ("time", "perf_counter", "sleep"):  # A test's duration is not simulated.
            patches.attribute(_pytest.timing, name, realtime.TIME[name].real)
        item.stash[CHAOS] = Chaos(patches, project, item.nodeid)
        yield item.stash[CHAOS]
    del item.stash[CHAOS]


class _Verdicts:
    """Judges at the end of the test's call, so that an unfired fault is a failure and not a teardown error."""

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        chaos = item.stash.get(CHAOS, None)
        if chaos is None:
            return (yield)
        outcome = None
        try:
            outcome = yield
        except (Halt, BaseExceptionGroup):
            if not chaos.halted:
                raise
        finally:
            result = item.stash[RESULT] = chaos.verdict()
        if result.verdict != "pass":
            pytest.fail(chaos.explain(result), pytrace=False)
        return outcome
