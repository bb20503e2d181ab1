"""The wire conformance suite again, with each SDK on its own transport: over a socket, and intercepted."""

from functools import cache

import pytest

from agentchaos.hosts.remote.app import WorldApp
from agentchaos.hosts.remote.job_file import base_urls
from agentchaos.runner.runner import load_scenarios
from agentchaos.settings import Project
from agentchaos.world.exchange import Head
from agentchaos.world.net.block import safe_environment
from tests.server.helpers import in_background
from tests.wire.clients import CLIENTS
from tests.wire.conftest import _provider, client, provider, stream, wire  # noqa: F401
from tests.wire.test_conformance import *  # noqa: F403


def as_service(fake):
    def service(request, agent):
        response = fake(request.path, request.headers, request.body)
        yield Head(response.status, response.headers)
        yield from response.chunks

    return service


@pytest.fixture(scope="module")
def server(_provider):  # noqa: F811
    app = WorldApp(load_scenarios(["loop/healthy-simple"])[0], Project(), seed=0)
    app.world.services.insert(0, as_service(_provider))
    with in_background(app):
        yield base_urls(app.url(0))


@pytest.fixture(scope="module")
def sdk_client():
    return cache(lambda app, name: CLIENTS[name]())


@pytest.fixture(params=["server", "in-process"])
def connect(request, server, sdk_client, provider, monkeypatch):  # noqa: F811
    # In-process the URLs are the same but for the token, so a request that got past the interception would fail.
    for name, value in (safe_environment() | server).items():
        monkeypatch.setenv(name, value if request.param == "server" else value.replace("/1/", "x/1/"))
    if request.param == "in-process":
        request.getfixturevalue("chaos")._world.services.insert(0, as_service(provider))
    return lambda name: sdk_client(request.param, name)
