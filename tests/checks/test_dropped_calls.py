import pytest

from agentchaos.message import WireCall
from tests.checks.histories import Story


@pytest.mark.parametrize(
    ("wire", "stream", "withholds"),
    [
        ("openai-chat", False, False),
        ("anthropic", True, True),
        ("anthropic", False, False),
        ("bedrock", True, False),
        ("bedrock", False, True),
        ("gemini", True, True),
        ("ollama", False, True),
    ],
)
@pytest.mark.parametrize(("arguments", "garbled"), [("{}", False), ("", False), ('{"order_id" = ', True)])
def test_only_a_call_that_the_provider_withheld_may_go_unanswered(wire, stream, withholds, arguments, garbled):
    story = Story()
    request = story.ask()
    request.wire, request.stream = wire, stream
    story.reply("call", "", to=request, calls=(WireCall("c1", "lookup_order", arguments),), slots=(0,), unsound=(0,))
    story.run(story.call("lookup_order"))
    assert story.breaks("delivers", "neither run nor answered") != (withholds and garbled)
