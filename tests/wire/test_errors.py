"""Each problem reaches the agent as the exception that its SDK raises for the real provider."""

import pytest

from agentchaos.wire.neutral import Problem, WireReply
from tests.wire.provider import ASK

OPENAI = {
    "malformed": (400, "BadRequestError", "Not so"),
    "context-overflow": (400, "BadRequestError", "context"),
    "rate-limit": (429, "RateLimitError", "Rate limit reached for gpt-4o"),
    "overloaded": (503, "InternalServerError", "overloaded"),
    "server-error": (500, "InternalServerError", "The server had an error"),
    "quota": (429, "RateLimitError", "You exceeded your current quota"),
    "auth": (401, "AuthenticationError", "Incorrect API key provided"),
}
EXPECTED = {
    "openai-chat": OPENAI,
    "openai-responses": OPENAI,
    "anthropic": {
        "malformed": (400, "BadRequestError", "Not so"),
        "context-overflow": (400, "BadRequestError", "prompt is too long"),
        "rate-limit": (429, "RateLimitError", "would exceed the rate limit"),
        "overloaded": (529, "OverloadedError", "Overloaded"),
        "server-error": (500, "InternalServerError", "Internal server error"),
        "quota": (400, "BadRequestError", "Your credit balance is too low"),
        "auth": (401, "AuthenticationError", "invalid"),
    },
    "gemini": {
        "malformed": (400, "ClientError", "Not so"),
        "context-overflow": (400, "ClientError", "input token count"),
        "rate-limit": (429, "ClientError", "PerMinute"),
        "overloaded": (503, "ServerError", "high demand"),
        "server-error": (500, "ServerError", "INTERNAL"),
        "quota": (429, "ClientError", "PerDay"),
        "auth": (400, "ClientError", "API_KEY_INVALID"),
    },
    "bedrock": {
        "malformed": (400, "ValidationException", "Not so"),
        "context-overflow": (400, "ValidationException", "Input is too long"),
        "rate-limit": (429, "ThrottlingException", "Too many tokens, please wait"),
        "overloaded": (503, "ServiceUnavailableException", "unable to process"),
        "server-error": (500, "InternalServerException", "internal error"),
        "quota": (429, "ThrottlingException", "Too many tokens per day"),
        "auth": (403, "AccessDeniedException", "access"),
    },
}
MAXIMUM_LENGTH = "maximum context length is 8000 tokens"
CONFIGURED_LIMIT = "Input tokens exceed the configured limit"
TOO_LONG = "prompt is too long: 9000 tokens > 8000 maximum"
OVERFLOWS = {
    "openai-chat": [MAXIMUM_LENGTH, CONFIGURED_LIMIT, "exceeds the context window"],
    "openai-responses": ["exceeds the context window", CONFIGURED_LIMIT, MAXIMUM_LENGTH],
    "anthropic": [TOO_LONG, "exceed context limit: 9000 + 1024 > 8000"],
    "gemini": ["(9000) exceeds the maximum number of tokens allowed (8000)", "allowed 8000", "up to 8000"],
    "bedrock": ["Input is too long", TOO_LONG, "Input Tokens Exceeded", MAXIMUM_LENGTH],
}


def failure(client, stream=False):
    try:
        client.send([ASK], stream=stream)
    except Exception as error:
        return error
    pytest.fail("The SDK raised nothing.")


@pytest.mark.parametrize("kind", OPENAI)
def test_problem(client, provider, stream, kind):
    status, exception, fragment = EXPECTED[client.wire][kind]
    if stream and client.wire == "openai-responses" and kind in ("context-overflow", "quota"):
        status, exception = 200, "APIError"
    provider.answer = Problem(kind, "Not so")
    error = failure(client, stream)
    assert provider.response.status == status
    assert exception in [parent.__name__ for parent in type(error).__mro__[:2]]
    assert fragment in str(error)


def test_every_overflow_wording_and_then_the_first_again(client, provider, stream):
    fragments = OVERFLOWS[client.wire]
    for wording, fragment in enumerate([*fragments, fragments[0]]):
        provider.answer = Problem("context-overflow", tokens=9000, window=8000, wording=wording)
        assert fragment in str(failure(client, stream))


def test_retry_after_is_the_wait_that_is_conveyed(client, provider):
    provider.answer = Problem("rate-limit", retry_after=1.5)
    failure(client)
    headers = provider.response.headers
    seen = provider.response.retry_after, headers.get("retry-after"), headers.get("retry-after-ms")
    others = {"anthropic": (2, "2", None), "gemini": (2, None, None), "bedrock": (None, None, None)}
    assert seen == others.get(client.wire, (1.5, "2", "1500"))
    assert ('"retryDelay":"2s"' in provider.body) == (client.wire == "gemini")


def test_no_wait_is_invented(client, provider):
    provider.answer = Problem("rate-limit")
    failure(client)
    assert provider.response.retry_after is None
    assert "retry-after" not in provider.response.headers


@pytest.mark.parametrize("wire", ["anthropic"])
def test_a_spend_cap_is_a_429_with_no_wait(client, provider):
    provider.answer = Problem("quota", retry_after=5, wording=1)
    assert failure(client).body["error"]["details"] == {"error_code": "enforced_spend_limit_reached"}
    assert (provider.response.status, provider.response.retry_after) == (429, None)


@pytest.mark.parametrize("kind", ["overloaded", "server-error"])
def test_error_inside_a_stream(client, provider, kind):
    provider.answer = WireReply("", "Your order", finish="cut", error=Problem(kind))
    error = failure(client, stream=True)
    names = {"anthropic": "APIStatusError", "gemini": "ServerError", "bedrock": "EventStreamError"}
    assert (provider.response.status, type(error).__name__) == (200, names.get(client.wire, "APIError"))
    assert EXPECTED[client.wire][kind][2] in str(error)


@pytest.mark.parametrize("wire", ["bedrock"])
def test_bad_aws_credentials_are_no_modelled_exception(client, provider):
    provider.answer = Problem("auth", wording=1)
    error = failure(client)
    assert (type(error).__name__, error.response["Error"]["Code"]) == ("ClientError", "UnrecognizedClientException")
