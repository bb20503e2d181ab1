import time
from contextlib import closing

import pytest
from freezegun import freeze_time

from agentchaos.guards import Store, listening
from tests.servers import postgres_server, postgres_url, redis_cluster_url, redis_server, redis_url  # noqa: F401


@pytest.fixture
def fired():
    """The names of the guards that acted, in order."""
    names = []
    with listening(lambda event: names.append(event.guard)):
        yield names


@pytest.fixture
def clock(monkeypatch):
    """Frozen time that `time.sleep` moves on. `clock.sleeps` lists the waits."""
    with freeze_time("2030-01-01", real_asyncio=True, ignore=["_pytest.timing"]) as frozen:
        frozen.sleeps = []

        def sleep(seconds):
            frozen.sleeps.append(seconds)
            frozen.tick(seconds)

        monkeypatch.setattr(time, "sleep", sleep)
        yield frozen


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    return tmp_path / "state.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def store(location):
    with closing(Store(location)) as opened:
        yield opened
