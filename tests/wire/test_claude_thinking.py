"""Claude's thinking blocks must come back unchanged, behind an unchanged past."""

import anthropic
import pytest

from agentchaos.wire.neutral import WireReply
from tests.wire.provider import LOOKUP

ASK = {"role": "user", "content": "Where is A1?"}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": LOOKUP.id, "content": "done"}]}


@pytest.fixture
def think(connect, provider, stream):
    provider.answer = WireReply("", calls=(LOOKUP,))
    api = connect("anthropic").sdk.messages

    def send(messages, **changes):
        options = {"model": "claude-opus-5-5", "max_tokens": 9, "thinking": {"type": "adaptive"}, **changes}
        if not stream:
            return [block.to_dict() for block in api.create(messages=messages, **options).content]
        with api.stream(messages=messages, **options) as events:
            return [block.to_dict() for block in events.get_final_message().content]

    return send


def replay(blocks):
    return [ASK, {"role": "assistant", "content": blocks}, RESULT]


def test_thinking_may_be_kept_or_dropped(think):
    thought, call = think([ASK])
    assert thought["type"] == "thinking"
    assert think(replay([thought, call]))
    assert think(replay([call]))


@pytest.mark.parametrize(
    ("change", "fragment"),
    [({"thinking": "Edited."}, "cannot be modified"), ({"signature": ""}, "Invalid `signature`")],
)
def test_an_altered_block_is_refused(think, change, fragment):
    thought, call = think([ASK])
    with pytest.raises(anthropic.BadRequestError, match=fragment):
        think(replay([{**thought, **change}, call]))


@pytest.mark.parametrize("change", [{"system": "New rules."}, {"tools": [{"name": "f", "input_schema": {}}]}])
def test_newer_models_bind_a_block_to_its_past(think, change):
    history = replay(think([ASK]))
    with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
        think(history, **change)
    with pytest.raises(anthropic.BadRequestError, match="bound to a different conversation"):
        think(history, model="claude-mythos-5-2", **change)
    assert think(history, model="claude-mythos-5-1", **change)
    assert think(history, model="claude-opus-5", **change)
    lenient = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    assert think(history, thinking=lenient, **change)
