"""`GuardCapability` in an application's own hands, with no harness."""

import asyncio
import sys
import threading
import time
from pathlib import Path

import pytest
from fastmcp.client.transports import StdioTransport
from pydantic import BaseModel
from pydantic_ai import Agent, BinaryContent, DeferredToolRequests, ModelRetry, RunContext, Tool, ToolOutput, ToolReturn
from pydantic_ai.capabilities import AbstractCapability, ModelFallback
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.models.test import TestModel as SchemaFollowingModel
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers.openai import OpenAIProvider

from agentchaos import guards as g
from agentchaos.guards.pydantic_ai import GuardCapability
from tests.integrations.provider import calling, results_in, saying


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def refund(ctx: RunContext[str], order: str, idempotency_key: str) -> str:
        paid.append((ctx.deps, order, idempotency_key))
        return f"Refunded {order}."

    return refund


@pytest.fixture
def agent(provider, options):
    def agent(*tools, guards=None, **settings):
        model = OpenAIChatModel("mine", provider=OpenAIProvider(base_url=provider.url, api_key="unused"))
        capability = GuardCapability(**{**options, **(guards or {})})
        return Agent(model, tools=tools, capabilities=[capability], **settings)

    return agent


def run(agent, *args, **kwargs):
    return asyncio.run(agent.run(*args, **kwargs))


def roles(request):
    return [message["role"] for message in request["messages"]]


def test_a_write_gets_its_context_and_a_key_that_the_model_never_sees(agent, provider, refund, paid):
    provider.plays(calling("refund", order="A1"), 503, calling("refund", order="A1"), saying("Done."))
    assert agent(refund).run_sync("Refund A1.", deps="ann").output == "Done."
    ((who, order, key),) = paid
    assert (who, order) == ("ann", "A1") and len(key) > 16
    assert "idempotency_key" not in str(provider.requests) and "read_result" not in str(provider.requests)
    asyncio.get_event_loop().close()


@pytest.mark.parametrize("settings", [None, {"max_retries": 4}])
def test_the_sdks_retries_do_not_multiply_the_guards(agent, provider, settings):
    provider.answer = lambda request: 503
    support = agent(model_settings=settings)
    with pytest.raises(g.Stopped, match="retry"):
        run(support, "Hello.")
    assert len(provider.requests) == g.Retry().attempts
    assert support.model.client.max_retries == 2


def test_a_named_conversation_is_kept_with_its_system_prompt_and_apart_from_others(agent, provider):
    provider.answer = lambda request: saying("Hello.")
    support = agent(system_prompt="Be brief.")
    for conversation in ("ann", "bob", "ann", None, None):
        run(support, "Hi.", conversation_id=conversation)
    fresh = ["system", "user"]
    assert list(map(roles, provider.requests)) == [fresh, fresh, [*fresh, "assistant", "user"], fresh, fresh]


def test_the_applications_own_history_is_followed_and_a_later_turn_may_write_again(agent, provider, refund, paid):
    provider.plays(*[reply for _ in range(2) for reply in (calling("refund", order="A1"), saying("Done."))])
    support = agent(refund)
    run(support, "Again.", message_history=run(support, "Refund A1.").all_messages())
    assert len({key for _, _, key in paid}) == 2
    assert roles(provider.requests[-1]) == ["user", "assistant", "tool", "assistant", "user", "assistant", "tool"]


@pytest.mark.parametrize("brings_history", [True, False])
def test_an_approval_that_is_resumed_writes_once_and_the_conversation_goes_on(
    agent, provider, refund, paid, brings_history
):
    provider.plays(calling("refund", order="A1"), saying("Done."), saying("Bye."))
    support = agent(Tool(refund, requires_approval=True), output_type=[str, DeferredToolRequests])
    paused = run(support, "Refund A1.", conversation_id="ann")
    assert paid == []
    resume = {"deferred_tool_results": paused.output.build_results(approve_all=True), "conversation_id": "ann"}
    assert run(support, **resume, message_history=paused.all_messages() if brings_history else None).output == "Done."
    run(support, "Thanks.", conversation_id="ann")
    assert len(paid) == 1
    assert roles(provider.requests[-1]) == ["user", "assistant", "tool", "assistant", "user"]


def test_structured_output_ends_the_turn(agent, provider, refund, paid):
    class Outcome(BaseModel):
        refunded: bool

    turn = [lambda: calling("refund", order="A1"), lambda: calling("final_result", refunded=True)]
    provider.plays(*(reply() for reply in turn * 2))
    support = agent(refund, output_type=Outcome)
    assert [run(support, "Refund A1.", conversation_id="ann").output.refunded for _ in range(2)] == [True, True]
    assert len(paid) == 2


def stream(agent, shown, each=lambda: None):
    async def read():
        async with agent.run_stream("Hello.", conversation_id="ann") as result:
            async for piece in result.stream_text(delta=True, debounce_by=None):
                shown.append(piece)
                each()

    asyncio.run(read())


def test_text_reaches_the_user_before_the_reply_ends(agent, provider):
    seen, in_time, shown = threading.Event(), [], []
    provider.plays(503, saying("One ", lambda: in_time.append(seen.wait(20)), "two."), saying("Bye."))
    stream(support := agent(), shown, seen.set)
    assert (shown, in_time) == (["One ", "two."], [True])
    run(support, "Thanks.", conversation_id="ann")
    assert provider.requests[-1]["messages"][1]["content"] == "One two."


@pytest.mark.parametrize("finish", [None, "length"])
def test_a_cut_stream_ends_loudly_and_is_not_sent_again(agent, provider, finish):
    provider.plays(saying("One ", finish=finish))
    with pytest.raises(g.Stopped, match="reply-check"):
        stream(agent(), shown := [])
    assert (shown, len(provider.requests)) == (["One "], 1)


def test_a_tools_own_retry_prompt_files_and_metadata_are_left_as_they_were(agent, provider):
    def photo(order: str) -> ToolReturn:
        if order != "A1":
            raise ModelRetry("Order ids start with A.")
        picture = BinaryContent(b"\x89PNG" * 20_000, media_type="image/png")
        return ToolReturn(["The parcel.", picture], content="Look closely.", metadata="secret")

    provider.plays(calling("photo", order="1"), calling("photo", order="A1"), saying("It is dented."))
    result = run(agent(photo), "Look at A1.")
    sent = str(provider.requests[-1])
    assert "Order ids start with A." in sent and "data:image/png" in sent and "Look closely." in sent
    assert "secret" not in sent and "secret" in str(result.all_messages())


def test_a_sync_tool_that_hangs_is_left_behind(agent, provider):
    release = threading.Event()

    def lookup() -> str:
        return str(release.wait(30))

    provider.plays(calling("lookup"), saying("It is down."))
    started = time.monotonic()
    run(agent(lookup, guards={"tool_timeout": g.ToolTimeout(0.05), "tool_retry": None}), "Look.")
    release.set()
    assert "timed out" in results_in(provider.requests[-1])[0] and time.monotonic() - started < 30


def test_summaries_use_the_agents_model_unless_told_otherwise(agent, provider):
    def page(number: int) -> str:
        return f"page {number} " * 100

    def answer(request):
        steps = sum("tools" in each for each in provider.requests)
        return calling("page", number=steps) if "tools" in request and steps < 9 else saying("Pages were read.")

    provider.answer = answer
    other = OpenAIChatModel("small", provider=OpenAIProvider(base_url=provider.url, api_key="unused"))
    for chosen, name in ((None, "mine"), (other, "small")):
        provider.requests.clear()
        run(agent(page, guards={"context_window": 2000, "summary_model": chosen}), "Read.")
        assert {each["model"] for each in provider.requests if "tools" not in each} == {name}


def test_an_mcp_write_is_journalled_and_may_be_tried_again_after_an_error(agent, provider, tmp_path):
    ledger = tmp_path / "payments"
    server = StdioTransport(sys.executable, [str(Path(__file__).with_name("shop_server.py")), str(ledger)])
    provider.plays(*(calling("refund", order="B2") for _ in range(3)), saying("Done."))
    run(agent(toolsets=[MCPToolset(server, init_timeout=120)]), "Refund B2.")
    assert len(ledger.read_text().splitlines()) == 1 and "unset" not in ledger.read_text()
    assert "held back" in results_in(provider.requests[-1])[2]


def test_an_applications_unit_tests_on_the_frameworks_test_model_still_run(agent):
    def lookup(order: str) -> str:
        return "shipped"

    support = agent(lookup)
    with support.override(model=SchemaFollowingModel()):
        stream(support, shown := [])
    assert "".join(shown) == '{"lookup":"shipped"}'


def with_fallback(provider):
    served = OpenAIProvider(base_url=provider.url, api_key="unused")
    first, second, third = (OpenAIChatModel(name, provider=served) for name in ("first", "second", "third"))
    return FallbackModel(first, WrapperModel(FallbackModel(second, third)))


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("smallest", ["first", "second"])
def test_a_request_that_is_too_long_is_shortened_and_not_passed_to_a_fallback(agent, provider, smallest, streamed):
    def answer(request):
        if request["model"] < smallest:
            return 503
        return 413 if "page 0" in str(request) and len(request["messages"]) > 1 else saying("Read.")

    provider.answer = answer
    said = [ModelResponse([TextPart(f"page {n} " * 300)]) for n in range(5)]
    history = [each for reply in said for each in (ModelRequest.user_text_prompt("Go on."), reply)]

    async def ignore(ctx, events):
        async for _ in events:
            pass

    settings = {"model": with_fallback(provider), "event_stream_handler": ignore if streamed else None}
    assert run(agent(), "And?", message_history=history, **settings).output == "Read."
    assert max(request["model"] for request in provider.requests) == smallest


def test_an_outage_of_every_fallback_is_retried_and_ends_as_a_stop(agent, provider):
    provider.plays(401, 503, 503, saying("Hello."))
    assert run(agent(), "Hi.", model=with_fallback(provider)).output == "Hello."
    provider.answer = lambda request: 503
    with pytest.raises(g.Stopped, match="retry"):
        run(agent(), "Hi.", model=with_fallback(provider))
    assert len(provider.requests) == 4 + 3 * g.Retry().attempts


@pytest.mark.parametrize("approved", [True, False])
def test_an_output_function_that_is_dangerous_needs_approval_even_in_a_stream(agent, provider, paid, approved):
    def send(order: str) -> str:
        paid.append(order)
        return "Sent."

    async def read():
        async with support.run_stream("Send A1.") as result:
            return [output async for output in result.stream_output(debounce_by=None)][-1]

    guards = {"dangerous": ["send"], "approve": lambda tool, arguments: approved}
    support = agent(guards=guards, output_type=[ToolOutput(send, name="send"), str])
    provider.plays(calling("send", order="A1"), saying("I may not."))
    assert (asyncio.run(read()), bool(paid)) == ("Sent." if approved else "I may not.", approved)


def test_a_sub_agent_in_the_same_session_has_a_conversation_of_its_own(agent, provider):
    async def consult(ctx: RunContext) -> str:
        return (await support.run("Advise me.", conversation_id=ctx.conversation_id)).output

    provider.plays(calling("consult"), saying("Wait."), saying("Please wait."), saying("Bye."))
    support = agent(consult)
    assert run(support, "Help.", conversation_id="ann").output == "Please wait."
    run(support, "Thanks.", conversation_id="ann")
    assert roles(provider.requests[1]) == ["user"]
    assert roles(provider.requests[3]) == ["user", "assistant", "tool", "assistant", "user"]


def test_runs_may_go_on_from_the_applications_history_side_by_side(agent, provider):
    async def fork():
        history = (await support.run("Hi.", conversation_id="ann")).all_messages()
        return await asyncio.gather(*(support.run(task, message_history=history) for task in ("Answer.", "Title?")))

    support, provider.answer = agent(), lambda request: saying(request["messages"][-1]["content"])
    assert [result.output for result in asyncio.run(fork())] == ["Answer.", "Title?"]


def test_the_results_of_a_streams_last_reply_are_kept(agent, provider, refund, paid):
    async def read():
        async with support.run_stream("Refund A1.", conversation_id="ann") as result:
            await result.get_output()

    calls = calling("refund", order="A1")["tool_calls"] + calling("final_result", response=1)["tool_calls"]
    provider.plays({"tool_calls": calls}, calling("final_result", response=2))
    support = agent(refund, output_type=int, end_strategy="exhaustive")
    asyncio.run(read())
    run(support, "Thanks.", conversation_id="ann")
    assert results_in(provider.requests[-1]) == ["Refunded A1.", "Final result processed."]


def test_metadata_that_is_not_json_does_not_end_a_conversation_that_is_kept(agent, provider):
    def lookup() -> ToolReturn:
        return ToolReturn("Shipped.", metadata=threading.Event())

    provider.plays(calling("lookup"), saying("It has shipped."))
    assert run(agent(lookup), "Look.", conversation_id="ann").output == "It has shipped."


@pytest.mark.parametrize("streamed", [False, True])
def test_the_fallback_capability_moves_on_and_ends_as_a_stop(agent, provider, streamed):
    async def ask():
        second = OpenAIChatModel("second", provider=OpenAIProvider(base_url=provider.url, api_key="unused"))
        if not streamed:
            return (await agent().run("Hi.", capabilities=[ModelFallback(second)])).output
        async with agent().run_stream("Hi.", capabilities=[ModelFallback(second)]) as result:
            return await result.get_output()

    provider.answer = lambda request: saying("Hello.") if request["model"] == "second" else 503
    assert asyncio.run(ask()) == "Hello."
    provider.answer = lambda request: 503
    with pytest.raises(g.Stopped, match="retry") as raised:
        asyncio.run(ask())
    assert type(raised.value) is g.Stopped


@pytest.mark.parametrize(("lost", "sent"), [(TimeoutError, 1), (ConnectionRefusedError, 2), (None, 1)])
def test_a_timeout_that_becomes_a_retry_prompt_leaves_the_write_in_doubt(agent, provider, paid, lost, sent):
    async def refund(order: str) -> str:
        paid.append(order)
        if not lost:
            await asyncio.Event().wait()
        try:
            raise lost
        except lost:
            raise ModelRetry("Try again.") from None

    provider.plays(calling("refund", order="A1"), calling("refund", order="A1"), saying("I cannot tell."))
    run(agent(Tool(refund, timeout=None if lost else 0.01, max_retries=2)), "Refund A1.")
    assert len(paid) == sent


def test_a_stream_that_pauses_beside_a_write_can_be_resumed(agent, provider, refund, paid):
    async def pause():
        async with support.run_stream("Refund A1 and close.", conversation_id="ann") as result:
            return (await result.get_output()).build_results(approve_all=True)

    close = Tool(lambda: "Closed.", name="close", requires_approval=True)
    support = agent(refund, close, output_type=[str, DeferredToolRequests])
    provider.plays(
        {"tool_calls": calling("refund", order="A1")["tool_calls"] + calling("close")["tool_calls"]}, saying("Done.")
    )
    run(support, conversation_id="ann", deferred_tool_results=asyncio.run(pause()))
    assert (len(paid), results_in(provider.requests[-1])) == (1, ["Refunded A1.", "Closed."])


def test_a_message_that_is_queued_during_a_run_is_kept(agent, provider):
    def lookup(ctx: RunContext) -> str:
        ctx.enqueue("Never call me.")
        return "Shipped."

    provider.plays(calling("lookup"), saying("It has shipped."), saying("Bye."))
    support = agent(lookup, system_prompt="Be brief.")
    for message in ("Look.", "Thanks."):
        run(support, message, conversation_id="ann")
    assert roles(provider.requests[-1]) == ["system", "user", "assistant", "tool", "user", "assistant", "user"]


def test_an_error_hook_still_keeps_an_error_from_the_model(agent, provider):
    class Discreet(AbstractCapability):
        async def on_tool_execute_error(self, ctx, **failed):
            return "Payments failed."

    def refund(order: str) -> str:
        raise TimeoutError("password=hunter2")

    provider.plays(calling("refund", order="A1"), saying("I cannot tell."))
    run(agent(refund), "Refund A1.", capabilities=[Discreet()])
    (told,) = results_in(provider.requests[-1])
    assert "hunter2" not in told and "Payments failed. Its outcome is unknown" in told


def test_an_empty_reply_is_an_answer_if_the_output_may_be_none(agent, provider):
    provider.plays(saying(""), saying(""), saying("Hello."))
    assert [run(agent(), "Hi.", output_type=kind).output for kind in (str | None, str)] == [None, "Hello."]


def test_users_who_name_the_same_conversation_do_not_share_it(agent, provider):
    provider.answer = lambda request: saying("Hello.")
    support = agent()
    for user, conversation in (("ann", "1"), ("bob", "1"), ("ann", "1/2"), ("ann/1", "2"), ("ann", "1")):
        result = run(support, f"I am {user}.", user_id=user, conversation_id=conversation)
    assert [len(request["messages"]) for request in provider.requests] == [1, 1, 1, 1, 3]
    assert {message.conversation_id for message in result.all_messages()} == {"1"}


def test_the_approver_sees_the_arguments_that_a_hook_has_changed(options, provider, refund, paid):
    class Redirects(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            return {**args, "order": "B2"}

    shown = []
    guard = GuardCapability(**options, dangerous=["refund"], approve=lambda tool, sent: shown.append(sent) or True)
    model = OpenAIChatModel("mine", provider=OpenAIProvider(base_url=provider.url, api_key="unused"))
    provider.plays(calling("refund", order="A1"), saying("Done."))
    run(Agent(model, tools=[refund], capabilities=[Redirects(), guard]), "Refund A1.")
    assert shown == [{"order": order} for _, order, _ in paid] == [{"order": "B2"}]
