"""The journal and ReportFailure inside frameworks, and in runs that start over."""

import asyncio
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime
from langgraph.types import Command, interrupt
from pydantic_ai import Agent, ModelRetry, RunContext
from pydantic_ai.models.test import TestModel as PlayingModel

from agentchaos import guards as g


def guarded(function, store):
    return g.protect(function, g.ReportFailure(), g.Retry(), g.EffectJournal(store), g.Breaker(), g.ToolTimeout())


def test_a_langgraph_write_can_interrupt_and_take_injected_arguments():
    paid = []

    def refund(amount: int, state: Annotated[dict, InjectedState], runtime: ToolRuntime) -> str:
        """Refund an amount."""
        if not paid:
            assert interrupt("Sure?") == "yes"
        paid.append(amount)
        return "paid"

    def ask(call_id):
        return {"messages": [AIMessage("", tool_calls=[{"id": call_id, "name": "refund", "args": {"amount": 40}}])]}

    def run(step):
        with g.session_scope("ann", "turn"):
            return graph.invoke(step, {"configurable": {"thread_id": "ann"}})

    builder = StateGraph(MessagesState).add_node("tools", ToolNode([guarded(refund, g.Store())]))
    graph = builder.add_edge(START, "tools").compile(InMemorySaver())
    assert run(ask("first"))["__interrupt__"][0].value == "Sure?"
    told = [run(step)["messages"][-1].content for step in (Command(resume="yes"), ask("first"), ask("second"))]
    assert paid == [40]
    assert [told[0], told[1], "held back" in told[2]] == ["paid", "paid", True]


def test_a_pydantic_ai_write_can_ask_for_a_retry_and_take_its_context():
    tries = []

    async def refund(context: RunContext[object], amount: int) -> str:
        tries.append(context.retry)
        if not context.retry:
            raise ModelRetry("Once more.")
        return "paid"

    with g.session_scope("ann"):
        result = asyncio.run(Agent(PlayingModel(), tools=[guarded(refund, g.Store())]).run("Go.", deps=object()))
    assert (tries, result.output) == ([0, 1], '{"refund":"paid"}')


@pytest.mark.parametrize("reached", range(5))
def test_a_run_that_starts_over_without_call_ids_goes_on_where_the_last_one_ended(store, reached):
    switched, plan = [], [True, False, True, False]

    @g.EffectJournal(store).wrap
    def light(on, connection):
        switched.append(on)

    for steps in (plan[:reached], plan):
        with g.session_scope("ann", "turn"):
            for on in steps:
                light(on, object())
    assert switched == plan


def test_a_doubt_about_an_undeclared_tool_lasts_until_it_is_released(clock):
    outcomes = [TimeoutError(), "sunny"]

    journal = g.EffectJournal(g.Store(), undeclared=True)

    @journal.wrap
    def weather():
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    for turn in ("first", "second"):
        with g.session_scope("ann", turn), pytest.raises(g.CallFailed, match="outcome is unknown"):
            weather()
        clock.tick(1000)
    journal.release("ann", "weather")
    with g.session_scope("ann", "third"):
        assert weather() == "sunny"
