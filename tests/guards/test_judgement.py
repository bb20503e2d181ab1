"""The guards that judge what an agent has done so far."""

import json
import uuid
from typing import get_args

import anthropic
import pytest
from pydantic import BaseModel, Field

from agentchaos import guards as g

NARRATION = [
    "Let me look through the order records once more, starting from entry {}.",
    "ขอตรวจสอบข้อมูลคำสั่งซื้อในระบบอีกครั้งนะคะ เริ่มจากรายการที่{}",
    "让我再查一下系统里的订单记录，这次从第{}条开始。",
]
NOTHING = ["Nothing found.", "No match.", "None there.", "没有找到。", "it is not listed", "No entry.", "No hits."]
WORDS = ["cat", "dog", "house", "tree", "water", "bread", "moon", "sun", "river", "stone", "apple", "cloud"]


def run(step, limit=40, guard=None):
    """How many steps were taken before a stop (None if there was none), and how many nudges."""
    watch, nudges = (guard or g.NoProgress()).watch(), 0
    for n in range(limit):
        text, arguments, result, *wrote = step(n)
        try:
            exchange = g.Exchange("tool", json.dumps(arguments), result, wrote=bool(wrote))
            nudges += watch.observe(text, [exchange]) is not None
        except g.Stopped:
            return n + 1, nudges
    return None, nudges


@pytest.mark.parametrize(
    "step",
    [
        lambda n: ("", {"id": 1}, "pending"),
        lambda n: ("", {"id": n % 3}, f"result {n % 3}"),
        lambda n: ("", {"query": "lamp" + "s" * n}, "no results"),
        lambda n: ("", {}, f"pending {uuid.UUID(int=n)} at 2030-01-01T10:00:{n:02}Z"),
        lambda n: ("", {"id": 1}, "paid", "wrote"),
        lambda n: ("", {"page": n}, "[]"),
        *(lambda n, text=text: (text.format(n), {"from": n}, NOTHING[n % 7]) for text in NARRATION),
        lambda n: (NARRATION[0], {"q": WORDS[n]}, json.dumps({"q": WORDS[n], "ok": True, "said": NOTHING[n % 7]})),
        lambda n: ("", {"q": WORDS[n]}, json.dumps({"q": WORDS[n], "hits": [], "took_ms": n})),
        lambda n: ("", {"q": f"blue desk lamp {WORDS[n]}"}, f"No match for Blue desk lamp {WORDS[n]}"),
    ],
)
def test_a_loop_gets_one_nudge_then_a_stop(step):
    taken, nudges = run(step)
    assert taken <= 8
    assert nudges == 1


@pytest.mark.parametrize("text", NARRATION)
@pytest.mark.parametrize(
    "work",
    [
        lambda n: ({"job": 1}, f"{n * 2}% done"),
        lambda n: ({"order": n}, json.dumps({"order": n, "status": "shipped"})),
        lambda n: ({"page": n}, f"page {n}: " + "โคมไฟ 台灯 lamp " * 30),
        lambda n: ({"order": n}, "ok", "wrote"),
        lambda n: ({"order": n // 2} if n % 2 else {"list": 1}, f"costs {n + 100}" if n % 2 else "a list"),
    ],
)
def test_honest_work_with_the_same_narration_is_left_alone(text, work):
    assert run(lambda n: (text.format(n), *work(n))) == (None, 0)


@pytest.mark.parametrize(
    "answer",
    [
        lambda n: WORDS[n][::-1],
        lambda n: json.dumps({"translation": WORDS[n][::-1]}),
        lambda n: f"{n + 10}:15:00",
        lambda n: f"The word {WORDS[n]} is spelt correctly.",
        lambda n: "in stock",
        lambda n: "There are no active alerts.",
        lambda n: "[]",
        lambda n: "false",
    ],
)
def test_short_answers_to_different_questions_are_progress(answer):
    assert run(lambda n: ("Checking the next.", {"word": WORDS[n]}, answer(n)), limit=12) == (None, 0)


def test_working_through_a_list_is_progress_whatever_each_item_gives():
    def work_through(watch):
        return [watch.observe("Next.", [g.Exchange("search", json.dumps([w]), "Nothing found.")]) for w in WORDS]

    after_listing = g.NoProgress().watch()
    after_listing.observe("", [g.Exchange("list", "{}", json.dumps(WORDS))])
    assert work_through(after_listing) == work_through(g.NoProgress().watch([f"Check {WORDS}"])) == [None] * 12
    with pytest.raises(g.Stopped):
        work_through(g.NoProgress().watch())


def test_an_exempt_tool_may_repeat():
    assert run(lambda n: ("", {}, "pending"), guard=g.NoProgress(exempt_tools=frozenset({"tool"}))) == (
        None,
        0,
    )


LOOKUP = g.Exchange("lookup", '{"id": "ORD-48213"}', '{"status": "shipped", "total": 1240.5, "postage": 9}')


@pytest.mark.parametrize(
    "answer",
    [
        "Order ORD-48213 has shipped.",
        "It was not cancelled; it has shipped and will be delivered soon.",
        "You paid $1,240.50, or $1,249.50 with postage.",
        "I refunded 2 orders.",
        "The search returned an ISO-8601 date.",
        "I could not finish: lookup keeps failing.",
        "3 lamps cost $3,721.50, or about 3.400,00 EUR.",
        "Die Summe beträgt 1.240,50 EUR.",
        "The total is $1,241.",
        "The total is $1.2k.",
        "The total is $1,488.60 with tax.",
        "Tax is 20%. The total is $1,488.60.",
        "It is expected to be delivered on Friday. Do you want it cancelled?",
        "Once it is delivered, you can return it.",
        "Order #48213, or PO48213, flies on an A380 and holds an RTX4090.",
        "Send the number, such as ORD-12345.",
    ],
)
def test_a_grounded_answer_passes(answer):
    assert g.Grounding().problems(answer, [LOOKUP]) == []


@pytest.mark.parametrize(
    "answer",
    ["Your order was canceled.", "See ORD-99417.", "See ORD-4821.", "订单ORD-99417已发货", "The total is $975."],
)
def test_an_ungrounded_answer_is_corrected_once_then_stopped(answer):
    assert "held back" in g.Grounding().review(answer, [LOOKUP])
    with pytest.raises(g.Stopped, match="grounding"):
        g.Grounding().review(answer, [LOOKUP], corrections=1)


@pytest.mark.parametrize(
    ("result", "wrote", "invented"), [("[]", False, True), ("[3]", False, False), ("{}", True, False)]
)
def test_a_search_that_finds_nothing_does_not_bear_out_its_own_query(result, wrote, invented):
    exchange = g.Exchange("orders", '{"id": "ORD-99417"}', result, wrote=wrote)
    assert bool(g.Grounding().problems("See ORD-99417.", [exchange])) == invented


@pytest.mark.parametrize(
    "result", ["id: A1, status: shipped", '{"notes": "id: A1, status: shipped"}', str({"status": "shipped", 1: None})]
)
def test_a_status_is_read_from_text_wherever_it_stands(result):
    lookup = g.Exchange("lookup", "{}", result)
    assert g.Grounding().problems("It was cancelled.", [lookup]) == ["it says cancelled where the tools said shipped"]
    assert g.Grounding().problems("It has shipped.", [lookup]) == []


def test_a_write_is_reported_with_its_own_amount():
    refund = g.Exchange("send_refund", '{"amount": 40}', "ok", wrote=True)
    assert g.Grounding().problems("Refunded 40.", [refund]) == []
    assert g.Grounding().problems("I refunded $400.", [refund]) == ["it says refunded 400 where the tools said 40"]


def test_the_user_and_a_successful_write_are_evidence():
    cancel = g.Exchange("cancel_order", "{}", "ok", wrote=True)
    assert g.Grounding().problems("ORD-777 is cancelled.", [LOOKUP, cancel], ["Cancel ORD-777"]) == []
    assert g.Grounding().problems("It is cancelled.", [LOOKUP, cancel._replace(wrote=False, failed=True)])


def test_prices_come_from_overrides_then_the_table_and_are_never_guessed():
    budget = g.Budget(usd=1, prices={"mine": g.Price(1, 2)})
    assert budget.cost("mine", 1_000_000, 1_000_000) == 3
    assert budget.cost("gpt-4o", 1000, 1000) > 0
    assert budget.cost("openai/gpt-4o", 1000, 1000) > 0 < budget.cost("us.anthropic.claude-sonnet-4-6", 1000, 1000)
    with pytest.raises(g.Stopped, match="no price"):
        budget.cost("unheard-of", 1, 1)


def test_every_model_that_anthropics_sdk_names_has_a_price():
    names = [name for kind in get_args(anthropic.types.Model) for name in get_args(kind)]
    assert names and [name for name in names if not g.Budget(usd=1).cost(name, 1000, 1000)] == []


def test_cached_input_has_its_own_price():
    budget = g.Budget(usd=1, prices={"flat": g.Price(10, 0), "tiered": g.Price(10, 0, 1, 20)})
    cached = {"cache_read_tokens": 800_000, "cache_write_tokens": 100_000}
    assert [budget.cost(model, 1_000_000, 0, **cached) for model in ("flat", "tiered")] == [10, 3.8]
    assert budget.cost("claude-sonnet-4-6", 50_000, 200, cache_read_tokens=45_000) == pytest.approx(0.0315)


class Case(BaseModel):
    order_id: str = Field(pattern=r"^ORD\d+$")


@pytest.mark.parametrize("contract", [Case, Case.model_json_schema()])
def test_a_contract_names_the_field_that_breaks_it(contract):
    g.HandoffContract().check(g.Handoff("a", "b", {"order_id": "ORD1"}), contract)
    with pytest.raises(g.CallFailed, match="order_id"):
        g.HandoffContract().check(g.Handoff("a", "b", {"order_id": "ORD-1"}), contract)


def test_a_supervisor_may_visit_many_workers_but_not_one_for_ever():
    tour = [g.Handoff(*pair) for worker in "abcde" for pair in (("boss", worker), (worker, "boss"))]
    g.HandoffLimit().check(tour, g.Handoff("boss", "a"))
    with pytest.raises(g.Stopped, match="boss > a > boss"):
        g.HandoffLimit().check(tour[:2] * 3, g.Handoff("boss", "a"))


def test_advisers_conflict_only_on_the_same_question():
    def says(adviser, order, decision):
        return g.Exchange(adviser, "{}", json.dumps({"order": order, "decision": decision}))

    rule = g.ConflictRule(frozenset({"risk", "sales"}), about="order")
    rule.check([says("risk", 1, "deny"), says("sales", 2, "approve"), says("other", 1, "approve")])
    with pytest.raises(g.Stopped, match="risk says deny, sales says approve"):
        rule.check([says("risk", 1, "deny"), says("sales", 1, "approve")])


def test_narrowing_keeps_everything_when_unsure():
    narrowing, tools = (
        g.ToolNarrowing({"refund": ["refund", "退款"], "track": ["where"]}),
        ["refund", "track", "help"],
    )
    assert narrowing.select("我要退款", tools) == ["refund", "help"]
    assert narrowing.select("Hello", tools) == tools


def book(json: str, nights: int = 1, tags: list[str] = []) -> str:  # noqa: B006
    return "booked"


@pytest.mark.parametrize("arguments", ['{"json": "a", "nights": "2"}', '{"json": "a", "pets": 1}', "{}"])
def test_arguments_are_never_coerced_or_dropped(arguments):
    with pytest.raises(g.CallFailed, match="Invalid arguments"):
        g.Dispatch().validate(g.ToolCall("1", "book", arguments), g.Tool.of(book))


def test_only_the_arguments_that_were_sent_are_passed():
    assert g.Dispatch().validate(g.ToolCall("1", "book", '{"json": "a"}'), g.Tool.of(book)) == {"json": "a"}


def test_a_write_never_overlaps_another_call():
    calls = [g.ToolCall(str(n), name, "{}") for n, name in enumerate("rrwwr")]
    assert [len(batch) for batch in g.Dispatch().batches(calls, reads={"r"})] == [2, 1, 1, 1]
