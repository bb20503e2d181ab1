import pytest

from agentchaos.explore.kinds import all_kinds
from agentchaos.explore.shapes import default_shapes


@pytest.fixture
def explore_only(monkeypatch):
    """Leaves the explorer some families of faults, which spares the runs that could not show what a test is after."""

    def narrow(*families, one_shape=False):
        if one_shape:
            first = dict([next(iter(default_shapes().items()))])
            monkeypatch.setattr("agentchaos.explore.explorer.default_shapes", lambda: first)
        kinds = [kind for kind in all_kinds() if kind.family in families]
        monkeypatch.setattr("agentchaos.explore.explorer.all_kinds", lambda: kinds)

    return narrow
