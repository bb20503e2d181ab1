import pytest

from agentchaos.message import WireCall
from tests.checks.histories import Story


@pytest.mark.parametrize(("arguments", "broken"), [("{}", True), ('{"order_id" = ', False)])
def test_only_a_garbled_reply_may_be_asked_for_again_without_a_word(arguments, broken):
    story = Story()
    story.reply("call", "", calls=(WireCall("c1", "lookup_order", arguments),), slots=(0,), unsound=(0,))
    story.run(story.call("lookup_order"))
    assert story.breaks("delivers", "neither run nor answered") == broken
