import pytest

from agentchaos.explore.kinds import all_kinds


@pytest.fixture
def explore_only(monkeypatch):
    """Leaves the explorer some families of faults, which spares the runs that could not show what a test is after."""

    def narrow(*families):
        kinds = [kind for kind in all_kinds() if kind.family in families]
        monkeypatch.setattr("agentchaos.explore.explorer.all_kinds", lambda: kinds)

    return narrow
