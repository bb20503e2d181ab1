"""The middleware on the real SDK, in what the catalogue cannot ask of a target."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated
from unittest.mock import Mock

import httpx2
import langsmith
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ModelFallbackMiddleware, SummarizationMiddleware, ToolErrorMiddleware
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool, ToolException
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import InjectedState, ToolRuntime, tools_condition
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from agentchaos import guards as g
from agentchaos.guards.langchain import GuardMiddleware

ANN = {"configurable": {"thread_id": "ann"}}
HELLO = {"messages": [("user", "Refund me.")]}


class Provider:
    """Each reply is text, a call as (tool, arguments), a status, a response, or a function that gives one."""

    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []
        transport = httpx2.MockTransport(self.answer)
        clients = {
            "http_client": httpx2.Client(transport=transport),
            "http_async_client": httpx2.AsyncClient(transport=transport),
        }
        self.model = ChatOpenAI(model="gpt-5.5", api_key="unused", base_url="http://127.0.0.1/v1", **clients)

    def answer(self, request):
        self.requests.append(body := json.loads(request.content))
        reply = self.replies.pop(0)
        reply = reply(body) if callable(reply) else reply
        if isinstance(reply, httpx2.Response):
            return reply
        if isinstance(reply, int):
            message = "This model's maximum context length is 9 tokens." if reply == 400 else "Busy."
            return httpx2.Response(reply, json={"error": {"message": message}})
        if isinstance(reply, str):
            said, finish = {"content": reply.removesuffix("<cut>")}, None if reply.endswith("<cut>") else "stop"
        else:
            function = {"name": reply[0], "arguments": reply[1] if isinstance(reply[1], str) else json.dumps(reply[1])}
            said = {"tool_calls": [{"index": 0, "id": "call_0", "type": "function", "function": function}]}
            finish = "tool_calls"
        said["role"], head = "assistant", {"id": f"r{len(self.requests)}", "model": "gpt-5.5", "created": 0}
        if not body.get("stream"):
            return httpx2.Response(200, json={**head, "choices": [{"message": said, "finish_reason": finish}]})
        chunks = [{"index": 0, "delta": said}, {"index": 0, "delta": {}, "finish_reason": finish}]
        events = "".join(f"data: {json.dumps({**head, 'choices': [chunk]})}\n\n" for chunk in chunks)
        return httpx2.Response(200, text=events, headers={"content-type": "text/event-stream"})

    def last_result(self):
        return self.requests[-1]["messages"][-1]["content"]


def by_hand(guard, model, tools, saver=None):
    guarded = guard.model(model.bind_tools(tools))
    graph = StateGraph(MessagesState).add_node("agent", lambda state: {"messages": [guarded.invoke(state["messages"])]})
    graph.add_node("tools", guard.tool_node(tools)).add_edge(START, "agent").add_edge("tools", "agent")
    return graph.add_conditional_edges("agent", tools_condition).compile(saver)


def by_middleware(guard, model, tools, saver=None):
    return create_agent(model, tools, middleware=[guard], checkpointer=saver)


both_ways = pytest.mark.parametrize("build", [by_hand, by_middleware])


@both_ways
def test_a_write_pauses_and_another_worker_resumes_it_once(build):
    store, saver, paid = g.Store(), InMemorySaver(), []

    def refund(amount: int, state: Annotated[dict, InjectedState], runtime: ToolRuntime, config: RunnableConfig) -> str:
        """Refund an amount."""
        assert interrupt("Sure?") == "yes"
        paid.append((amount, config["configurable"]["thread_id"], len(state["messages"]), runtime.tool_call_id))
        return "paid"

    def worker():
        return build(GuardMiddleware(store, writes=["refund"]), provider.model, [refund], saver)

    provider = Provider(("refund", {"amount": 40}), ("refund", {"amount": 40}), "Done.")
    assert worker().invoke(HELLO, ANN)["__interrupt__"][0].value == "Sure?"
    assert worker().invoke(Command(resume="yes"), ANN)["messages"][-1].text == "Done."
    assert paid == [(40, "ann", 2, "call_0")]
    assert "held back" in provider.last_result()


def test_a_structured_answer_ends_the_turn_and_the_journal_chooses_the_keys():
    keys = []

    class Receipt(BaseModel):
        amount: int

    def refund(amount: int, idempotency_key: str) -> str:
        """Refund an amount."""
        keys.append(idempotency_key)
        return "paid"

    provider = Provider(*[("refund", {"amount": 40, "idempotency_key": "mine"}), ("Receipt", {"amount": 40})] * 2)
    options = {"response_format": ToolStrategy(Receipt), "checkpointer": InMemorySaver()}
    agent = create_agent(provider.model, [refund], middleware=[GuardMiddleware(writes=["refund"])], **options)
    assert [agent.invoke(HELLO, ANN)["structured_response"].amount for _ in range(2)] == [40, 40]
    assert len(set(keys) - {"mine"}) == 2
    assert "idempotency_key" not in json.dumps(provider.requests[0]["tools"])
    sent = provider.requests[-1]["messages"]
    asked = [call["id"] for message in sent for call in message.get("tool_calls", ())]
    assert asked == [message["tool_call_id"] for message in sent if message["role"] == "tool"] == sorted(set(asked))


@both_ways
def test_a_large_result_is_set_aside_and_can_be_read(build):
    def report() -> str:
        """Give the report."""
        return "word " * 5000 + "THE END"

    def read_on(request):
        assert "read_result" in json.dumps(request["tools"])
        reference = request["messages"][-1]["content"].split('reference="')[1][:12]
        return "read_result", {"reference": reference, "offset": 25_000}

    provider = Provider(("report", {}), read_on, "Done.")
    build(GuardMiddleware(writes=[], context_window=8000), provider.model, [report]).invoke(HELLO)
    assert provider.last_result() == "THE END"
    assert "read_result" not in json.dumps(provider.requests[0]["tools"])


@both_ways
def test_a_stream_is_retried_only_until_the_user_has_seen_text(build):
    provider, shown = Provider(503, "It has ship<cut>", "It has shipped."), []
    guard = GuardMiddleware(model_retry=g.Retry(first_wait_seconds=0))
    events = []
    with g.listening(events.append), pytest.raises(g.Stopped, match="reply-check"):
        shown.extend(part.text for part, _ in build(guard, provider.model, []).stream(HELLO, stream_mode="messages"))
    assert "".join(shown) == "It has ship"
    assert len(provider.requests) == 2
    assert "retry" in [event.guard for event in events]  # And not the SDK's own.


def test_a_whole_reply_that_a_streaming_graph_has_shown_is_not_asked_for_again():
    provider = Provider("It has ship<cut>", "It has shipped.")
    graph = by_middleware(GuardMiddleware(), provider.model.model_copy(update={"disable_streaming": True}), [])
    with pytest.raises(g.Stopped, match="reply-check"):
        list(graph.stream(HELLO, stream_mode="messages"))
    assert len(provider.requests) == 1


def test_a_fallback_does_not_add_to_text_that_was_shown():
    primary, fallback = Provider("It has ship<cut>"), Provider("It has shipped.")
    graph = by_hand(GuardMiddleware(), primary.model.with_fallbacks([fallback.model]), [])
    with pytest.raises(g.Stopped, match="reply-check"):
        list(graph.stream(HELLO, stream_mode="messages"))
    assert fallback.requests == []


def test_a_model_that_asked_for_a_wait_is_passed_over_until_that_is_up(clock):
    def look(order: int) -> str:
        """Look an order up."""
        clock.tick(40)
        return f"Order {order} has shipped."

    busy = httpx2.Response(429, json={"error": {"message": "Busy."}}, headers={"retry-after": "55"})
    primary, fallback = Provider(busy, "Both have shipped."), Provider(("look", {"order": 1}), ("look", {"order": 2}))
    graph = by_hand(GuardMiddleware(writes=[]), primary.model.with_fallbacks([fallback.model]), [look])
    assert graph.invoke(HELLO)["messages"][-1].text == "Both have shipped."
    assert [len(request["messages"]) for request in primary.requests] == [1, 5]


def test_a_request_that_is_too_long_is_shortened_and_not_sent_to_the_fallback():
    primary, fallback = Provider(400, *["Short."] * 9), Provider()
    graph = by_hand(GuardMiddleware(), primary.model.with_fallbacks([fallback.model]), [])
    earlier = [("user", "Tell me."), ("assistant", "A long story. " * 2000)]
    assert graph.invoke({"messages": [*earlier, *HELLO["messages"]]})["messages"][-1].text == "Short."
    assert fallback.requests == [] and len(str(primary.requests[-1])) < len(str(primary.requests[0])) / 2


@both_ways
@pytest.mark.parametrize("mode", ["values", "messages"])
def test_broken_arguments_are_refused_and_never_repaired(build, mode):
    deleted = []

    def delete(path: str) -> str:
        """Delete a path."""
        deleted.append(path)
        return "deleted"

    provider = Provider(("delete", '{"path": "data/'), "Sorry.")
    list(build(GuardMiddleware(writes=["delete"]), provider.model, [delete]).stream(HELLO, stream_mode=mode))
    assert deleted == []
    assert "not a valid JSON" in provider.last_result()


def test_a_command_and_an_artifact_reach_the_graph():
    class State(MessagesState):
        plan: str

    def upgrade(runtime: ToolRuntime) -> Command:
        """Upgrade the plan."""
        return Command(update={"plan": "gold", "messages": [ToolMessage("Gold.", tool_call_id=runtime.tool_call_id)]})

    async def remote(**arguments):  # As an MCP adapter makes its tools.
        if arguments["page"] == 2:
            raise ToolException("No such page.")
        return [{"type": "text", "text": "Page one."}], {"structured": 1}

    schema = {"type": "object", "properties": {"page": {"type": "integer"}}}
    fetch = StructuredTool(name="fetch", args_schema=schema, coroutine=remote, response_format="content_and_artifact")
    provider = Provider(("upgrade", {}), ("fetch", {"page": 1}), ("fetch", {"page": 2}), "Done.")
    guard = GuardMiddleware(writes=["upgrade"])
    agent = create_agent(provider.model, [upgrade, fetch], state_schema=State, middleware=[guard])
    state = asyncio.run(agent.ainvoke(HELLO))
    first, second, third = (message for message in state["messages"] if isinstance(message, ToolMessage))
    assert (state["plan"], first.text) == ("gold", "Gold.")
    assert (second.text, second.artifact) == ("Page one.", {"structured": 1})
    assert (third.status, "No such page." in third.text) == ("error", True)


def test_a_summary_is_asked_of_the_agents_model_once_and_shown_to_nobody():
    store, saver = g.Store(), InMemorySaver()

    def page(number: int) -> str:
        """Read a page."""
        return f"Page {number}. " + "word " * 250

    def reply(request):
        if "tools" not in request:
            return "THE SUMMARY"
        pages = sum("tools" in each for each in provider.requests)
        return ("page", {"number": pages}) if pages < 8 else "Done."

    provider = Provider(*[reply] * 12)
    for _ in range(2):  # The second turn is another worker's.
        agent = by_middleware(GuardMiddleware(store, writes=[], context_window=4000), provider.model, [page], saver)
        assert "SUMMARY" not in "".join(part.text for part, _ in agent.stream(HELLO, ANN, stream_mode="messages"))
    assert sum("tools" not in request for request in provider.requests) == 1
    assert "THE SUMMARY" in json.dumps(provider.requests[-1])
    assert sum(message.type == "tool" for message in agent.get_state(ANN).values["messages"]) == 7


def test_a_trace_keeps_the_model_and_the_tool_and_the_hooks_add_no_payload():
    def lookup(order: str) -> str:
        """Look up an order."""
        return "shipped"

    provider, client = Provider(("lookup", {"order": "A1"}), "It has shipped."), Mock(spec=langsmith.Client)
    client.otel_exporter = client.tracing_queue = None
    agent = create_agent(provider.model, [lookup], middleware=[g.GuardMiddleware(writes=[])])
    with langsmith.tracing_context(enabled=True, client=client):
        assert asyncio.run(agent.ainvoke(HELLO))["messages"][-1].content == "It has shipped."
    begun = {call.kwargs["id"]: call.kwargs for call in client.create_run.call_args_list}
    ended = [call.kwargs for call in client.update_run.call_args_list]
    parents = {span["name"]: begun[span["parent_run_id"]]["name"] for span in begun.values() if "parent_run_id" in span}
    assert (parents["ChatOpenAI"], parents["lookup"]) == ("model", "tools")
    hooks = [span for span in ended if span["name"].startswith("GuardMiddleware")]
    assert len(ended) == len(begun) and len(hooks) == 3 and not any(span["outputs"] for span in hooks)


def test_users_whose_messages_have_the_same_ids_do_not_share_a_run():
    def pay(config: RunnableConfig) -> str:
        """Pay with the user's card."""
        return f"Paid with the card of {config['configurable']['user']}."

    def then_bob(request):
        answers.append(ask("bob"))
        return "Done."

    def ask(user):
        given = {"messages": [{"role": "user", "content": "Pay.", "id": "1"}]}
        with ThreadPoolExecutor() as elsewhere:
            return elsewhere.submit(agent.invoke, given, {"configurable": {"user": user}}).result()["messages"][2].text

    provider, answers = Provider(("pay", {}), then_bob, ("pay", {}), "Done."), []
    agent = by_middleware(GuardMiddleware(writes=["pay"]), provider.model, [pay])
    assert [ask("ann"), *answers] == ["Paid with the card of ann.", "Paid with the card of bob."]


def test_each_tool_node_reads_its_own_messages():
    class State(MessagesState):
        notes: Annotated[list, add_messages]

    def look() -> str:
        """Look."""
        return "Shipped."

    guard = GuardMiddleware(writes=[])
    first, _ = guard.tool_node([look], messages_key="notes"), guard.tool_node([look])
    graph = StateGraph(State).add_node("tools", first).add_edge(START, "tools").compile()
    asked = [("user", "Look."), AIMessage("", tool_calls=[{"name": "look", "args": {}, "id": "call_0"}])]
    assert graph.invoke({"notes": asked})["notes"][-1].text == "Shipped."


@pytest.mark.parametrize("rejected", [[], [ToolMessage("Rejected.", tool_call_id="call_1")]])
def test_a_result_that_is_the_answer_is_left_whole(rejected):
    export = StructuredTool.from_function(lambda: "row " * 5000, name="export", description="CSV.", return_direct=True)
    tools = GuardMiddleware(writes=[], context_window=8000).tool_node([export])
    graph = StateGraph(MessagesState).add_node("tools", tools).add_edge(START, "tools").compile()
    asked = AIMessage("", tool_calls=[{"name": "export", "args": {}, "id": "call_0"}])
    assert graph.invoke({"messages": [*HELLO["messages"], asked, *rejected]})["messages"][-1].text == "row " * 5000


def with_fallback_middleware(primary, fallback, tools=(), **options):
    elsewhere = fallback.model.model_copy(update={"openai_api_base": "http://localhost/v1"})
    middleware = [ModelFallbackMiddleware(elsewhere), GuardMiddleware(**options)]
    return create_agent(primary.model, tools, middleware=middleware)


def test_a_fallback_to_the_same_model_elsewhere_has_its_own_breaker_and_the_same_journal():
    def refund() -> str:
        """Refund."""
        paid.append(40)
        return "paid"

    primary, fallback, paid = Provider(("refund", {}), 503), Provider(("refund", {}), "Done."), []
    options = {"breaker": g.Breaker(threshold=1, min_failing_seconds=0), "model_retry": g.Retry(attempts=1)}
    agent = with_fallback_middleware(primary, fallback, [refund], writes=["refund"], **options)
    assert (agent.invoke(HELLO)["messages"][-1].text, paid) == ("Done.", [40])


def test_fallback_middleware_does_not_undo_a_stop():
    primary, fallback = Provider("It has ship<cut>", "Hello."), Provider("It has shipped.")
    agent = with_fallback_middleware(primary, fallback)
    with pytest.raises(g.Stopped, match="reply-check"):
        list(agent.stream(HELLO, ANN, stream_mode="messages"))
    assert (agent.invoke(HELLO, ANN)["messages"][-1].text, fallback.requests) == ("Hello.", [])


def test_a_turn_is_followed_through_the_frameworks_own_summaries():
    def switch(to: int) -> str:
        """Set the switch."""
        positions.append(to)
        return "Done."

    steps, positions = [1, 2, 3, 4, 1, *[1] * 9], []
    provider = Provider(*[lambda request: ("switch", {"to": steps.pop(0)}) if "tools" in request else "Summary."] * 28)
    summaries = SummarizationMiddleware(provider.model, trigger=("messages", 5), keep=("messages", 2))
    agent = create_agent(provider.model, [switch], middleware=[summaries, GuardMiddleware(writes=["switch"])])
    with pytest.raises(g.Stopped, match="no-progress"):
        agent.invoke(HELLO, ANN)
    assert positions == [1, 2, 3, 4, 1]


@pytest.mark.parametrize("by_node", [True, False])
def test_an_error_is_retried_and_told_in_the_applications_words(by_node):
    def look() -> str:
        """Look."""
        tries.append(1)
        raise ConnectionError("password=hunter2")

    provider, tries = Provider(("look", {}), "Sorry."), []
    guard = GuardMiddleware(writes=[], tool_retry=g.Retry(first_wait_seconds=0), breaker=None)
    if by_node:
        guard.tool_node = partial(guard.tool_node, handle_tool_errors="It is down.")
        by_hand(guard, provider.model, [look]).invoke(HELLO)
    else:
        wording = ToolErrorMiddleware(on_error=lambda error, request: "It is down.")
        asyncio.run(create_agent(provider.model, [look], middleware=[guard, wording]).ainvoke(HELLO))
    assert len(tries) == 3 and "It is down." in provider.last_result() and "hunter2" not in provider.last_result()


@pytest.mark.parametrize("kind", ["model", "side_model"])
def test_the_keywords_of_a_call_reach_the_model(kind):
    provider = Provider("One.", "Two.")
    guarded = getattr(GuardMiddleware(), kind)(provider.model)
    guarded.invoke("Count.", stop=["3"])
    asyncio.run(guarded.ainvoke("Count.", stop=["4"]))
    assert [request["stop"] for request in provider.requests] == [["3"], ["4"]]
