from collections.abc import Callable
from functools import cache

import pytest

from tests.wire.clients import CLIENTS, Client
from tests.wire.provider import Provider


@pytest.fixture(scope="session")
def _provider() -> Provider:
    return Provider()


@pytest.fixture(scope="session")
def _connect(_provider: Provider) -> Callable[[str], Client]:
    """SDK clients are slow to build, so tests share them."""
    return cache(lambda wire: CLIENTS[wire](_provider))


@pytest.fixture
def provider(_provider: Provider, monkeypatch: pytest.MonkeyPatch) -> Provider:
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    _provider.reset()
    return _provider


@pytest.fixture
def connect(_connect: Callable[[str], Client], provider: Provider) -> Callable[[str], Client]:
    return _connect


@pytest.fixture(params=CLIENTS)
def wire(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def client(wire: str, connect: Callable[[str], Client]) -> Client:
    return connect(wire)


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request: pytest.FixtureRequest) -> bool:
    return bool(request.param)
