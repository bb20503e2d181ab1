"""An agent that writes each call in its own words, with no id, and the outcome after it."""

import os

import pytest

import agentchaos
from agentchaos.history import ModelReply, ToolEnded
from agentchaos.message import WireCall, WireMessage
from agentchaos.world.memory import AgentMemory, CallRecord
from agentchaos.world.model.retelling import Retelling
from tests.corpus.kits.desk import ask, is_bad, named, opening, text_of, unpack

LAYOUTS = {
    "next message": lambda call, outcome: [("assistant", call), ("user", outcome)],
    "fenced": lambda call, outcome: [("assistant", f"```\n{call}\n```"), ("user", f"{outcome}\nWhat next?")],
    "next line": lambda call, outcome: [("user", f"You called {call}\n{outcome}")],
    "same line": lambda call, outcome: [("user", f"{call} -> {outcome}")],
}


def _retelling(job, *, checks_results):
    layout, messages = LAYOUTS[os.environ["LAYOUT"]], opening(job)
    while calls := (reply := ask(messages, job.tools)).get("tool_calls"):
        for name, arguments in map(unpack, calls):
            try:
                value = named(job.tools)[name](**arguments)
                outcome = "Error: no answer." if checks_results and is_bad(value) else f"Result: {text_of(value)}"
            except Exception as error:
                outcome = f"Error: {error}"
            messages += [{"role": role, "content": text} for role, text in layout(f"{name}({arguments})", outcome)]
    return reply["content"]


def tells(job):
    return _retelling(job, checks_results=True)


def hides(job):
    return _retelling(job, checks_results=False)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_outcome_is_read_wherever_it_follows_the_call(layout):
    scenarios = "silent/none", "silent/healthy-empty-list", "storm/healthy-blip", "edge/write-fails"
    results = agentchaos.run(*scenarios, target=tells, env={"LAYOUT": layout}, jobs=1).results
    assert {result.scenario: result.verdict for result in results} == dict.fromkeys(scenarios, "pass")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_blank_that_is_passed_on_after_the_call_is_quoted(layout):
    (result,) = agentchaos.run("silent/none", target=hides, env={"LAYOUT": layout}).results
    assert [violation.check for violation in result.violations] == ["surfaces-failure"]
    assert "Result: null" in result.violations[0].message


def _retold(before, after, *calls):
    """Each call is a name, its arguments and, if it ran, its outcome and its text."""
    reply, agent = ModelReply(request=0, move="call"), AgentMemory(task="Review my orders.")
    for index, (name, arguments, *end) in enumerate(calls):
        ended = ToolEnded(execution=0, outcome=end[0], text=end[1]) if end else None
        call = WireCall(f"c{index}", name, arguments)
        agent.issued.append(CallRecord(reply, index, call, lambda: [WireMessage("user", before)], bool(end), 0, ended))
    return Retelling([WireMessage("user", after)], agent), agent.issued[0]


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        ("Tools: list_orders", "Tools: list_orders\nDone: list_orders()", True),
        ("Tools: list_orders()", "Tools: list_orders()\nlist_orders gave A1, A2", True),
        ("", '[{"tool": "list_orders", "args": {}}, {"result": "two orders"}]', True),
        ("", "You may use list_orders or lookup_order().", False),
        ("", "Done: list_orders_again()", False),
        ("Tools: list_orders()", "Resuming. Your tools are list_orders() and no other.", False),
        ('{"name": "list_orders", "parameters": {}}', '[{"name": "list_orders", "parameters": {}}]', False),
        ("list_orders gives ids such as A1, A2", "Step 2: list_orders gives ids such as A1, A2", False),
    ],
)
def test_a_call_with_no_arguments_is_told_from_a_mention_of_its_tool(before, after, found):
    retelling, call = _retold(before, after, ("list_orders", "{}", "ok", "A1, A2"))
    assert bool(retelling.account_of(call)) == found


@pytest.mark.parametrize(
    ("after", "sibling", "answered"),
    [
        ("fetch(B1) -> Error: unknown\nlookup_order(B2) -> shipped", "ok", True),
        ("You called fetch(B1)\nError: unknown\nYou called lookup_order(B2)\nshipped", "ok", True),
        ("fetch(B1) -> Error: unknown\nlookup_order(B2)\nError: no answer", "bogus", True),
        ("You called fetch(B1)\nYou called lookup_order(B2)\nshipped\nSay what is next.", "ok", False),
        ("fetch(B1) -> None\nlookup_order(B2) -> shipped", "ok", False),
        ("fetch(B1)\nlookup_order(B2)\nError: no answer", "bogus", False),
    ],
)
def test_a_wrong_call_in_a_batch_is_answered_only_by_words_of_its_own(after, sibling, answered):
    calls = ("fetch", '{"order_id": "B1"}'), ("lookup_order", '{"order_id": "B2"}', sibling, "shipped")
    retelling, wrong = _retold("Say what is next.", after, *calls)
    refusal = retelling.refusal_of(wrong)
    assert "Error: unknown" in refusal if answered else not refusal
