import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentchaos import guards as g
from agentchaos.guards.messages import count_tokens, total_tokens

WINDOW = 4000
RULE = "Never refund more than 50."


def exchange(name, *results):
    calls = tuple(g.ToolCall(f"{name}-{n}", "read", "{}") for n in range(len(results)))
    answers = [g.Message("tool", text, call_id=call.id) for call, text in zip(calls, results, strict=True)]
    return [g.Message("assistant", "", calls), *answers]


def history(*shares):
    messages = [g.Message("user", RULE), *exchange("first", '{"order": "ORD-48213"}')]
    for index, share in enumerate(shares):
        messages += exchange(index, "four" * int(share * WINDOW))
    return messages


def broken(prompt):
    raise ConnectionError


results = st.builds(lambda unit, n: unit * n, st.sampled_from(["lamp ", "灯", "ไฟ"]), st.integers(0, 450))
steps = st.lists(st.one_of(st.none(), st.lists(results, min_size=1, max_size=4)), min_size=5, max_size=25)
summarisers = st.sampled_from([None, broken, lambda prompt: "", lambda prompt: "Fine.", lambda prompt: prompt * 2])


@settings(max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(steps, summarisers, st.integers(0, 400))
def test_pins_are_kept_pairs_are_whole_and_it_fits(steps, summarise, fixed):
    messages, said = history(), [RULE]

    def watched(prompt):
        assert count_tokens(prompt) <= WINDOW * 0.6
        return summarise(prompt)

    for index, step in enumerate(steps):
        if step is None:
            said.append(f"Also look at order {index}.")
        latest = exchange(index, *step) if step else [g.Message("user", said[-1])]
        messages += latest
        compaction = g.Compaction()
        if cut := compaction.shorten_sync(messages, window=WINDOW, summarise=summarise and watched, fixed_tokens=fixed):
            assert total_tokens(cut.apply(messages)) < total_tokens(messages)
            messages = cut.apply(messages)
        assert fixed + total_tokens(messages) <= WINDOW
        assert [m.text for m in messages if m.role == "user"] == said
        assert [c.id for m in messages for c in m.calls] == [m.call_id for m in messages if m.role == "tool"]
        assert any("ORD-48213" in m.text for m in messages)
        assert messages[-len(latest) :] == latest


def test_a_short_conversation_is_left_alone(fired):
    assert g.Compaction().shorten_sync(history(0.2, 0.2), window=WINDOW, summarise=broken) is None
    assert fired == []


def test_a_failed_summary_loses_nothing_until_the_net(fired):
    assert g.Compaction().shorten_sync(history(0.2, 0.2, 0.2), window=WINDOW, summarise=broken) is None
    assert g.Compaction().shorten_sync(history(0.3, 0.3, 0.3), window=WINDOW, summarise=broken)
    assert fired[-3:] == ["compaction", "pinning", "sticky-facts"]


def test_what_cannot_fit_stops_the_run():
    with pytest.raises(g.Stopped, match="must be kept"):
        g.Compaction().shorten_sync(history(1.5), window=WINDOW)


def test_old_chat_is_let_go_before_rules():
    said = [RULE, "ห้ามคืนเงิน", *(f"Tell me about lamp {n}. " * 10 for n in range(50))]
    pins = g.Pinning().carry([g.Message("user", text) for text in said], WINDOW)
    assert [pin.text for pin in (*pins[:2], pins[-1])] == [*said[:2], said[-1]]
    assert total_tokens(pins) <= 0.2 * WINDOW


def test_facts_are_bounded_and_keep_the_earliest_and_latest():
    messages = [m for n in range(1000, 1500) for m in exchange(n, f"订单ORD-{n}已发货")]
    (facts,) = g.StickyFacts().carry(messages, WINDOW)
    assert "ORD-1000" in facts.text
    assert "ORD-1499" in facts.text
    assert facts.tokens < 0.06 * WINDOW


def test_a_message_too_long_to_send_ends_its_own_turn_and_no_later_one():
    messages = [*history(), g.Message("user", "You must read this. " * WINDOW)]
    with pytest.raises(g.Stopped, match="compaction"):
        g.Compaction().shorten_sync(messages, window=WINDOW)
    messages.append(g.Message("user", "Never mind."))
    kept = g.Compaction().shorten_sync(messages, window=WINDOW).apply(messages)
    assert [message.text for message in kept if message.role == "user"] == [RULE, "Never mind."]
