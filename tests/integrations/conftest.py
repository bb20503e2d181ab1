import pytest

from agentchaos import guards as g
from tests.integrations.provider import serving
from tests.servers import postgres_server, postgres_url, redis_server, redis_url  # noqa: F401


@pytest.fixture
def provider():
    with serving() as provider:
        yield provider


@pytest.fixture
def options():
    """No waits, and no breaker shared with other tests."""
    retry = g.Retry(first_wait_seconds=0.001)
    return {"writes": ["refund"], "model_retry": retry, "tool_retry": retry, "breaker": None}
