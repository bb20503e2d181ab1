"""The names under which each provider lets a tool be offered."""

import pytest

from agentchaos.wire.neutral import OfferedTool
from tests.wire.provider import ASK, SCHEMA

PATTERN = dict.fromkeys(["openai-chat", "openai-responses", "anthropic", "bedrock"], "pattern")
GEMINI = {"gemini": "Invalid function name"}
# The names, with the words of the providers that refuse them. The others must accept them.
CASES = {
    "space": (["look up"], PATTERN | GEMINI),
    "dot": (["shop.lookup"], PATTERN),
    "digit first": (["2fa"], GEMINI),
    "65 letters": (["a" * 65], {"bedrock": "64"}),
    "129 letters": (["a" * 129], PATTERN | GEMINI | dict.fromkeys(["openai-chat", "openai-responses"], "too long")),
    "twice": (
        ["a", "a"],
        {"anthropic": "must be unique", "gemini": "Duplicate function declaration", "bedrock": "already defined"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_names(client, provider, case):
    names, refusals = CASES[case]
    tools = [OfferedTool(name, "Does it.", SCHEMA) for name in names]
    if fragment := refusals.get(client.wire):
        with pytest.raises(Exception, match=fragment):
            client.send([ASK], tools)
        assert provider.response.status == 400
    else:
        assert client.send([ASK], tools).text == "Shipped."
