"""Several calls of one `ToolNode` ask a person, and no call is dealt another's answer."""

import asyncio
import threading

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from agentchaos import guards as g
from agentchaos.guards.langchain import GuardMiddleware

ANN = {"configurable": {"thread_id": "ann"}}
CALLS = [{"name": "refund", "args": {"order": order}, "id": f"call_{order}"} for order in range(3)]


class Killed(BaseException):
    pass


class Racing(GuardMiddleware):
    """The node's threads reach the guards in the order that `turns` gives."""

    def __init__(self, store, turns, **options):
        super().__init__(store, **options)
        self.turns, self.moved = [f"call_{order}" for order in turns], threading.Condition()

    def wrap_tool_call(self, request, handler):
        with self.moved:
            assert self.moved.wait_for(lambda: self.turns[0] == request.tool_call["id"], 30)
            try:
                return super().wrap_tool_call(request, handler)
            finally:
                self.turns.pop(0)
                self.moved.notify_all()


class Desk:
    """Each answer is the question that it was given for. Every resume is on a new worker."""

    def __init__(self, questions, writes=("refund",)):
        self.store, self.saver, self.questions, self.writes = g.Store(), InMemorySaver(), questions, writes
        self.heard, self.dies_in = [], None

    def ask(self, given, turns=None):
        def refund(order: int) -> str:
            """Refund an order."""
            self.heard.append((order, [interrupt(f"{order}.{n}") for n in range(self.questions[order])]))
            if self.dies_in == order:
                raise Killed
            return f"Refunded order {order}."

        tools = Racing(self.store, turns or (), writes=self.writes).tool_node([refund])
        graph = StateGraph(MessagesState).add_node("tools", tools).add_edge(START, "tools").compile(self.saver)
        state = graph.invoke(given, ANN) if turns else asyncio.run(graph.ainvoke(given, ANN))
        return next((pause.value for pause in state.get("__interrupt__", ())), None)

    def begin(self, turns=None):
        return self.ask({"messages": [("user", "Refund me."), AIMessage("", tool_calls=CALLS)]}, turns)

    def expected(self):
        return [(order, [f"{order}.{n}" for n in range(times)]) for order, times in enumerate(self.questions)]


@pytest.mark.parametrize("questions", [(1, 1, 1), (2, 1, 2)])
@pytest.mark.parametrize("turns", [[None], [(2, 1, 0)], [(0, 1, 2), (2, 1, 0), (1, 0, 2)]])
@pytest.mark.parametrize("writes", [["refund"], []])
def test_each_call_of_a_batch_gets_its_own_answers(questions, turns, writes):
    desk = Desk(questions, writes)
    question = desk.begin(turns[0])
    for resume in range(1, sum(questions) + 1):
        question = desk.ask(Command(resume=question), turns[resume % len(turns)])
    assert question is None
    # A read runs again on each resume.
    heard = desk.heard if writes else dict(desk.heard).items()
    assert sorted(heard) == desk.expected()
    assert all(each in desk.expected() for each in desk.heard)


@pytest.mark.parametrize("after_the_kill", [None, Command(resume="0.0")])
def test_the_answer_of_a_write_that_was_killed_is_not_passed_on(after_the_kill):
    desk = Desk((1, 1, 1))
    question, desk.dies_in = desk.begin((0, 1, 2)), 0
    with pytest.raises(Killed):
        desk.ask(Command(resume=question), (0, 1, 2))
    question = desk.ask(after_the_kill, (0, 1, 2))
    while question:
        question = desk.ask(Command(resume=question), (0, 1, 2))
    assert desk.heard == desk.expected()


@pytest.mark.parametrize("blocking", [True, False])
def test_an_approval_that_asks_with_an_interrupt_gets_its_own_answer(blocking):
    store, saver, paid = g.Store(), InMemorySaver(), []

    def refund(order: int) -> str:
        """Refund an order."""
        paid.append((order, interrupt(f"card {order}")))
        return "Refunded."

    given = {"messages": [("user", "Refund me."), AIMessage("", tool_calls=CALLS)]}
    while given:
        guard = GuardMiddleware(store, dangerous=["refund"], approve=lambda _, call: interrupt(call["order"]))
        graph = StateGraph(MessagesState).add_node("tools", guard.tool_node([refund])).add_edge(START, "tools")
        graph = graph.compile(saver)
        state = graph.invoke(given, ANN) if blocking else asyncio.run(graph.ainvoke(given, ANN))
        asked = next((pause.value for pause in state.get("__interrupt__", ())), None)
        given = asked is not None and Command(resume=asked if isinstance(asked, str) else asked != 1)
    assert paid == [(0, "card 0"), (2, "card 2")]
