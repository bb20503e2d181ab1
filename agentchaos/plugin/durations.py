"""Keeping pytest's own stopwatch on real time."""

from collections.abc import Generator
from typing import Any

import _pytest.timing
import pytest

from agentchaos.clock import realtime


def keep_real(config: pytest.Config) -> None:
    """For the rest of the session, since the steady clocks keep the lead that a run gave them."""
    _pin()
    if not config.pluginmanager.has_plugin("agentchaos-durations"):
        config.pluginmanager.register(_Durations(), "agentchaos-durations")


def _pin() -> None:
    for name in ("time", "perf_counter", "sleep"):
        setattr(_pytest.timing, name, realtime.TIME[name].real)


class _Durations:
    """freezegun rewrites these names when it starts and when it stops, so pin them before pytest next reads one."""

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self) -> Generator[None, Any, Any]:
        try:
            return (yield)
        finally:
            _pin()

    pytest_runtest_setup = pytest_runtest_call = pytest_runtest_teardown = pytest_fixture_setup
