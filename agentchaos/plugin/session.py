"""What one pytest run shares, and the life of the `chaos` fixture within a test."""

import warnings
from collections.abc import Generator, Iterator
from typing import Any, cast

import pytest

from agentchaos.clock.patches import Patches
from agentchaos.clock.scheduler import Halt
from agentchaos.clock.simulated import SimulatedClock
from agentchaos.clock.support import ClockUnavailable
from agentchaos.errors import UsageError
from agentchaos.hosts.fixture import Chaos
from agentchaos.plugin import durations
from agentchaos.results import Result
from agentchaos.settings import Project, read_project

RESULT = pytest.StashKey[Result]()
CHAOS = pytest.StashKey[Chaos]()
_PATCHES = pytest.StashKey[Patches]()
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
    durations.keep_real(item.config)
    with Patches() as patches:
        item.stash[_PATCHES] = patches
        try:
            item.stash[CHAOS] = Chaos(patches, project, item.nodeid)
        except (ClockUnavailable, UsageError) as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield item.stash[CHAOS]
        cast(SimulatedClock, item.stash[CHAOS]._world.clock).wind_down()
    del item.stash[CHAOS]


def _warn(item: pytest.Item, message: str) -> None:
    """Not through `warnings.warn`, which a project's filters may turn into a failure of a test that is right."""
    text = pytest.PytestWarning(f"a safety rule was broken: {message}")
    warning = warnings.WarningMessage(text, type(text), str(item.path), (item.location[1] or 0) + 1)
    told = {"warning_message": warning, "nodeid": item.nodeid, "when": "runtest", "location": None}
    item.ihook.pytest_warning_recorded.call_historic(kwargs=told)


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
        for breach in {breach.check: breach for breach in chaos.unasked_breaches()}.values():
            _warn(item, chaos.redact(f'{breach.message}. To fail on this, add chaos.expect("{breach.check}")'))
        return outcome

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """A monkeypatch that was set up before the fixture is undone after it, and puts back what it found."""
        try:
            return (yield)
        finally:
            if patches := item.stash.get(_PATCHES, None):
                patches.undo_again()
                del item.stash[_PATCHES]
