"""Faults that are aimed at one provider or model, and custom faults that write their own body."""

import json

import httpx
import pytest

from agentchaos import faults
from agentchaos.errors import UsageError
from agentchaos.faults.base import DraftCall, ModelTurn
from agentchaos.world.raw_reply import holds_reply

ROUTES = [("one.invalid", "gpt-4o"), ("one.invalid", "gpt-4o-mini"), ("two.invalid", "gpt-4o")]


@pytest.mark.parametrize(
    ("aim", "statuses"),
    [
        ({"provider": "first"}, [503, 503, 200]),
        ({"provider": "two"}, [200, 200, 503]),
        ({"model": "first"}, [503, 200, 200]),
        ({"model": "gpt-4o"}, [503, 200, 503]),
        ({"model": "*-mini", "provider": "one"}, [200, 503, 200]),
    ],
)
def test_a_fault_hits_only_what_it_is_aimed_at(chaos, aim, statuses):
    chaos.model.say("Hello there.")
    chaos.inject(faults.Overloaded(times="forever", **aim))
    said = [{"role": "user", "content": "Hello"}]
    sent = [httpx.post(f"https://{host}/chat/completions", json={"model": m, "messages": said}) for host, m in ROUTES]
    assert [reply.status_code for reply in sent] == statuses


def test_a_fault_of_a_tool_takes_no_provider():
    with pytest.raises(ValueError, match="takes no provider"):
        faults.RateLimit(tool="lookup_order", provider="first")


def stream_of(*deltas):
    return "".join(f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n" for delta in deltas) + "data: [DONE]\n\n"


ANSWER = ModelTurn("It has shipped.", [], "answer")
CALLING = ModelTurn("", [DraftCall("lookup_order", "{}")], "call")


@pytest.mark.parametrize(
    ("turn", "body", "holds"),
    [
        (ANSWER, stream_of({"content": "It has "}, {"content": "shipped."}), True),
        (ANSWER, json.dumps({"content": [{"type": "text", "text": "It has shipped."}]}, indent=2), True),
        (CALLING, stream_of({"tool_calls": [{"function": {"name": "lookup_order"}}]}), True),
        (ANSWER, stream_of({"content": "It has "}), False),
        (ANSWER, '{"choices": []}', False),
        (CALLING, '{"error": {"message": "Upstream failed"}}', False),
        (CALLING, "<html>lookup_order</html>", False),
    ],
)
def test_a_body_is_the_reply_only_if_it_holds_it(turn, body, holds):
    assert holds_reply(body, turn) == holds


def test_a_body_with_another_reply_is_the_faults_mistake_and_not_the_agents():
    with pytest.raises(UsageError, match="set `turn"):
        holds_reply(stream_of({"content": "It is lost."}), ANSWER)
