"""The guards know each provider's errors, in every wording, as its real SDK raises them."""

import pytest

from agentchaos.guards.failures import is_overflow, is_transient, retry_after
from agentchaos.wire.neutral import Problem
from tests.wire.provider import ASK

MOST_WORDINGS = 5


@pytest.mark.parametrize("kind", ["context-overflow", "rate-limit", "overloaded", "server-error", "quota", "auth"])
def test_each_error_is_taken_for_what_it_is(client, provider, stream, kind):
    for wording in range(MOST_WORDINGS):
        wait = 7 if kind == "rate-limit" else None
        provider.answer = Problem(kind, retry_after=wait, tokens=9000, window=8000, wording=wording)
        try:
            client.send([ASK], stream=stream)
        except Exception as error:
            read = is_overflow(error), is_transient(error), retry_after(error)
        else:
            assert (client.wire, stream) == ("openai-responses", True)  # It came as an event, which raises nothing.
            continue
        passes = kind in ("rate-limit", "overloaded", "server-error")
        assert read == (kind == "context-overflow", passes, provider.response.retry_after or 0), wording
