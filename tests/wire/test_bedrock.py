"""Bedrock's kinds of block."""

from agentchaos.message import WireMessage


def test_text_is_read_from_every_block_that_holds_some(connect, provider):
    content = [
        {"searchResult": {"source": "kb", "title": "A1", "content": [{"text": "a"}]}},
        {"document": {"name": "b", "source": {"text": "b"}}},
        {"document": {"name": "c", "source": {"content": [{"text": "c"}]}}},
        {"document": {"name": "pdf", "source": {"bytes": b"%PDF"}}},
        {"citationsContent": {"content": [{"text": "d"}]}},
        {"guardContent": {"text": {"text": "e"}}},
        {"cachePoint": {"type": "default"}},
    ]
    connect("bedrock").sdk.converse(modelId="m", messages=[{"role": "user", "content": content}])
    assert provider.conversation.messages == [WireMessage("user", "a\nb\nc\nd\ne")]
