"""`GuardedRunner` in an application's own hands, with no harness."""

import asyncio
import re
import sys
import threading
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import AsyncMock

import agents
import openai
import pytest
from agents import Agent, RunContextWrapper, function_tool
from agents.mcp import MCPServerStdio
from agents.sandbox import SandboxAgent, SandboxRunConfig
from agents.sandbox.sandboxes.unix_local import UnixLocalSandboxClient
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import BaseModel

from agentchaos import guards as g
from agentchaos.guards.openai_agents import GuardedRunner
from tests.integrations.provider import calling, results_in, saying


@pytest.fixture(autouse=True)
def _no_traces():
    agents.set_tracing_disabled(True)


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    def refund(ctx: RunContextWrapper[str], order: str, idempotency_key: str) -> str:
        paid.append((ctx.context, order, idempotency_key))
        return f"Refunded {order}."

    return refund


@pytest.fixture
def agent(provider):
    def agent(*tools, name="support", **settings):
        model = agents.OpenAIChatCompletionsModel(name, openai.AsyncOpenAI(base_url=provider.url, api_key="unused"))
        tools = [tool if isinstance(tool, agents.FunctionTool) else function_tool(tool) for tool in tools]
        return Agent(name, model=model, tools=tools, **settings)

    return agent


@pytest.fixture
def runner(options):
    return GuardedRunner(**options)


def run(runner, *args, **kwargs):
    return asyncio.run(runner.run(*args, **kwargs))


def roles(request):
    return [message["role"] for message in request["messages"]]


def test_a_write_gets_its_context_and_a_key_that_the_model_never_sees(runner, agent, provider, refund, paid):
    provider.plays(calling("refund", order="A1"), 503, calling("refund", order="A1"), saying("Done."))
    assert runner.run_sync(agent(refund), "Refund A1.", context="ann").final_output == "Done."
    ((who, order, key),) = paid
    assert (who, order) == ("ann", "A1") and len(key) > 16
    assert "idempotency_key" not in str(provider.requests) and "read_result" not in str(provider.requests)
    asyncio.get_event_loop().close()


def test_the_sdks_retries_do_not_multiply_the_guards(runner, agent, provider):
    provider.answer = lambda request: 503
    with pytest.raises(g.Stopped, match="retry"):
        run(runner, agent(), "Hello.")
    assert len(provider.requests) == g.Retry().attempts


def test_an_agent_is_unguarded_again_under_the_plain_runner(runner, agent, provider, refund, paid):
    provider.plays(saying("Hello."), calling("refund", order="A1", idempotency_key="its own"), saying("Done."))
    run(runner, support := agent(refund), "Hi.")
    run(agents.Runner, support, "Refund A1.")
    assert paid == [(None, "A1", "its own")]


def test_a_named_conversation_is_kept_apart_from_others(runner, agent, provider):
    provider.answer = lambda request: saying("Hello.")
    for session in ("ann", "bob", "ann", None, None):
        run(runner, agent(), "Hi.", session=session)
    assert list(map(len, map(roles, provider.requests))) == [1, 1, 3, 1, 1]


def test_the_sdks_own_session_takes_up_a_cancelled_turn_without_repeating_its_message(
    options, agent, provider, paid, tmp_path
):
    # A cancelled write may still be running, so it is sent again only when its lease is over.
    store = g.Store(str(tmp_path / "guards.db"))
    runner = GuardedRunner(**options, store=store, effect_journal=g.EffectJournal(store, lease_seconds=0.01))

    async def refund(order: str, idempotency_key: str) -> str:
        paid.append(idempotency_key)
        if len(paid) == 1:
            first.cancel()
            await asyncio.sleep(30)
        return "Refunded."

    async def both():
        nonlocal first
        first = asyncio.create_task(runner.run(agent(refund), "Refund A1.", session=session))
        await asyncio.wait([first])
        await runner.run(agent(refund), "Refund A1.", session=session)

    first = None
    provider.plays(calling("refund", order="A1"), calling("refund", order="A1"), saying("Done."))
    with closing(agents.SQLiteSession("ann")) as session:
        asyncio.run(both())
    assert len(paid) == 2 and len(set(paid)) == 1
    assert roles(provider.requests[-1]) == ["user", "assistant", "tool"]


def test_a_saved_approval_that_is_resumed_twice_writes_once(runner, agent, provider, refund, paid):
    async def large(context, arguments, call_id):
        return arguments["order"] == "A1"

    async def resume():
        state = await agents.RunState.from_string(support, saved)
        state.approve(state.get_interruptions()[0])
        return await runner.run(support, state, session="ann")

    provider.plays(calling("refund", order="small"), calling("refund", order="A1"), 401, saying("Done."))
    support = agent(function_tool(refund, needs_approval=large))
    saved = run(runner, support, "Refund both.", session="ann").to_state().to_string()
    assert [order for _, order, _ in paid] == ["small"]
    with pytest.raises(g.Stopped):
        asyncio.run(resume())
    assert asyncio.run(resume()).final_output == "Done."
    assert [order for _, order, _ in paid] == ["small", "A1"]


def test_after_a_handoff_the_next_agent_has_its_own_model_guarded_tools_and_output_type(
    runner, agent, provider, refund, paid
):
    class Outcome(BaseModel):
        refunded: bool

    class Hooks(agents.RunHooks):
        async def on_handoff(self, context, from_agent, to_agent):
            passed.append(to_agent)

    passed, billing = [], agent(refund, name="billing", output_type=Outcome)
    refunds = [calling("refund", order="A1") for _ in range(2)]
    provider.plays(calling("transfer_to_billing"), *refunds, saying('{"refunded": true}'))
    result = run(runner, agent(handoffs=[billing]), "Refund A1.", hooks=Hooks())
    assert result.final_output == Outcome(refunded=True) and result.last_agent is billing is passed[0]
    assert [request["model"] for request in provider.requests] == ["support", "billing", "billing", "billing"]
    assert len(paid) == 1


def test_agents_that_pass_a_task_back_and_forth_are_stopped(options, agent, provider):
    support, billing = agent(), agent(name="billing")
    support.handoffs, billing.handoffs = [billing], [support]
    provider.answer = lambda request: calling(request["tools"][0]["function"]["name"])
    with pytest.raises(g.Stopped, match="handoff-limit"):
        run(GuardedRunner(**options, no_progress=None), support, "Help.")


def test_a_write_inside_an_agent_that_is_a_tool_is_journalled(runner, agent, provider, refund, paid):
    def errand():
        return calling("billing", input="Refund A1."), calling("refund", order="A1"), saying("Sent.")

    provider.plays(*errand(), *errand(), saying("Done."))
    run(runner, agent(agent(refund, name="billing").as_tool("billing", "Refunds.")), "Refund A1.")
    assert len(paid) == 1
    assert [request["model"] for request in provider.requests[:4]] == ["support", "billing", "billing", "support"]


def test_an_agent_that_is_a_tool_is_compacted_and_can_read_a_stored_result(options, agent, provider):
    def page(number: int) -> str:
        return f"page {number} " * (100 if number > 1 else 3000) + "The end."

    def answer(request):
        if request["model"] == "support":
            return saying("Done.") if results_in(request) else calling("reader", input="Read all. Never skip.")
        steps = sum("tools" in each and each["model"] == "reader" for each in provider.requests)
        if steps == 2:
            reference = re.search(r"reference=\W?([\w-]+)", results_in(request)[-1])[1]
            return calling("read_result", reference=reference, offset=20_990)
        return calling("page", number=steps) if "tools" in request and steps < 10 else saying("Pages were read.")

    provider.answer = answer
    lead = agent(agent(page, name="reader").as_tool("reader", "Reads."))
    run(GuardedRunner(**options, context_window=2000), lead, "Read.")
    steps = [each for each in provider.requests if "tools" in each and each["model"] == "reader"]
    assert [len(each["tools"]) for each in steps[:2]] == [1, 2] and "The end." in results_in(steps[2])[-1]
    assert "Summary of" in str(steps[-1]) and "Never skip." in str(steps[-1])
    assert max(g.count_tokens(str(each["messages"])) for each in steps) < 2000


def test_a_handoff_with_bad_data_is_asked_for_again(runner, agent, provider):
    class Case(BaseModel):
        order: int

    cases = []
    billing = agents.handoff(agent(name="billing"), on_handoff=lambda _, case: cases.append(case), input_type=Case)
    provider.plays(calling("transfer_to_billing", order="x"), calling("transfer_to_billing", order=7), saying("Done."))
    assert run(runner, agent(handoffs=[billing]), "Refund 7.").final_output == "Done."
    assert cases == [Case(order=7)]
    assert "is not of type 'integer'" in provider.requests[1]["messages"][-1]["content"]
    provider.answer = lambda request: calling("transfer_to_billing", order="x")
    with pytest.raises(g.Stopped, match="handoff-contract"):
        run(runner, agent(handoffs=[billing]), "Refund 8.")


def test_an_agent_that_is_a_tool_and_says_nothing_has_failed(runner, agent, provider):
    provider.plays(calling("billing", input="Refund A1."), 503, *[saying("")] * 3, saying("Billing is down."))
    run(runner, agent(agent(name="billing").as_tool("billing", "Refunds.")), "Refund A1.")
    assert [request["model"] for request in provider.requests] == ["support", *["billing"] * 4, "support"]
    assert provider.requests[-1]["messages"][-1]["content"].startswith(("Error", "An error"))


def stream(runner, agent, shown, each=lambda: None):
    async def read():
        async for event in runner.run_streamed(agent, "Hello.").stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                shown.append(event.data.delta)
                each()

    asyncio.run(read())


def test_text_reaches_the_user_before_the_reply_ends(runner, agent, provider):
    seen, in_time, shown = threading.Event(), [], []
    provider.plays(503, saying("One ", lambda: in_time.append(seen.wait(20)), "two."))
    stream(runner, agent(), shown, seen.set)
    assert (shown, in_time) == (["One ", "two."], [True])


@pytest.mark.parametrize("finish", [None, "length"])
def test_a_cut_stream_ends_loudly_and_is_not_sent_again(runner, agent, provider, finish):
    provider.plays(saying("One ", finish=finish))
    with pytest.raises(g.Stopped, match="reply-check"):
        stream(runner, agent(), [])
    assert len(provider.requests) == 1


def test_a_whole_reply_at_the_token_limit_is_asked_for_again(runner, agent, provider):
    provider.plays(saying("One ", finish="length"), saying("Two."))
    assert run(runner, agent(), "Hello.").final_output == "Two."


def test_a_tools_own_error_function_still_keeps_its_error_from_the_model(runner, agent, provider):
    def refund(order: str) -> str:
        raise TimeoutError("password=hunter2")

    provider.plays(calling("refund", order="A1"), saying("I cannot tell."))
    run(runner, agent(function_tool(refund, failure_error_function=lambda *_: "Payments failed.")), "Refund A1.")
    (told,) = results_in(provider.requests[-1])
    assert "hunter2" not in told and "Payments failed. Its outcome is unknown" in told


def test_a_sync_tool_that_hangs_is_left_behind(options, agent, provider):
    release = threading.Event()

    def lookup() -> str:
        return str(release.wait(30))

    async def look():
        await runner.run(agent(lookup), "Look.")
        release.set()

    provider.plays(calling("lookup"), saying("It is down."))
    runner = GuardedRunner(**{**options, "tool_timeout": g.ToolTimeout(0.05), "tool_retry": None})
    started = time.monotonic()
    asyncio.run(look())
    assert "timed out" in results_in(provider.requests[-1])[0] and time.monotonic() - started < 30


def test_an_mcp_write_is_journalled_and_may_be_tried_again_after_an_error(runner, agent, provider, tmp_path):
    async def refund():
        command = {"command": sys.executable, "args": [str(Path(__file__).with_name("shop_server.py")), str(ledger)]}
        async with MCPServerStdio(command, client_session_timeout_seconds=120) as server:
            await runner.run(agent(mcp_servers=[server]), "Refund B2.")

    ledger = tmp_path / "payments"
    provider.plays(*(calling("refund", order="B2") for _ in range(3)), saying("Done."))
    asyncio.run(refund())
    assert len(ledger.read_text().splitlines()) == 1
    assert "held back" in results_in(provider.requests[-1])[2]


def test_a_conversation_that_only_the_provider_holds_is_refused(runner, agent):
    with pytest.raises(agents.UserError, match="pass session="):
        run(runner, agent(), "Hello.", previous_response_id="resp_1")


@pytest.mark.parametrize("approved", [True, False])
@pytest.mark.parametrize("call", ["billing", "transfer_to_billing"])
def test_an_agent_or_a_handoff_that_is_dangerous_needs_approval(options, agent, provider, call, approved):
    billing = agent(name="billing")
    provider.plays(calling(call, input="Refund A1."), saying("Done."), saying("Done."))
    runner = GuardedRunner(**options, dangerous=[call], approve=lambda tool, arguments: approved)
    run(runner, agent(billing.as_tool("billing", "Refunds."), handoffs=[billing]), "Refund A1.")
    assert (provider.requests[1]["model"] == "billing") == approved
    assert ("Approval was denied" in str(provider.requests[1])) != approved


def test_a_sandbox_agent_is_guarded(options, agent, provider, refund, paid):
    plain, config = agent(refund), {"sandbox": SandboxRunConfig(client=UnixLocalSandboxClient())}
    sandboxed = SandboxAgent("support", model=plain.model, tools=plain.tools, capabilities=[])
    provider.plays(calling("refund", order="A1"), saying("I may not."))
    run(GuardedRunner(**options, dangerous=["refund"]), sandboxed, "Refund A1.", run_config=config)
    assert paid == [] and "Approval was denied" in results_in(provider.requests[-1])[0]


def test_a_run_that_resumes_behind_a_handoff_of_your_own_is_guarded(runner, agent, provider, refund, paid):
    async def choose(context, arguments):
        return billing

    billing = agent(function_tool(refund, needs_approval=True), name="billing")
    support = agent(handoffs=[agents.Handoff("route", "Routes.", {}, choose, "billing")])
    provider.plays(calling("route"), *(calling("refund", order="A1") for _ in range(2)), saying("Done."))
    state = run(runner, support, "Refund A1.").to_state()
    state.approve(state.get_interruptions()[0], always_approve=True)
    assert run(runner, support, state).final_output == "Done."
    assert len(paid) == 1


def test_a_guardrail_that_runs_an_agent_of_the_team_does_not_change_the_model(runner, agent, provider):
    @agents.input_guardrail(run_in_parallel=True)
    async def screen(context, support, message):
        await agents.Runner.run(billing, message)
        return agents.GuardrailFunctionOutput(None, tripwire_triggered=False)

    billing = agent(name="billing")
    provider.answer = lambda request: saying(request["model"])
    assert run(runner, agent(handoffs=[billing], input_guardrails=[screen]), "Hello.").final_output == "support"


@pytest.mark.parametrize("rule", ["stop_on_first_tool", {"stop_at_tool_names": ["export"]}])
def test_a_result_that_is_the_answer_is_left_whole(options, agent, provider, rule):
    def export() -> str:
        return "row " * 5000

    provider.plays(calling("export"))
    runner = GuardedRunner(**options, context_window=8000)
    assert run(runner, agent(export, tool_use_behavior=rule), "Export.").final_output == export()


def test_tools_of_one_name_in_two_namespaces_are_two_tools(options, paid):
    def desk(name):
        refund = function_tool(lambda: paid.append(name) or "Refunded.", name_override="refund")
        return agents.tool_namespace(name=name, description="A desk.", tools=[refund])

    desks = ("cards", "cash", "cash", "gold")
    calls = [[function_call("refund", {}, call_id=f"call_{n}", namespace=name)] for n, name in enumerate(desks)]
    tools = [tool for name in ("cards", "cash", "gold") for tool in desk(name)]
    support = Agent("support", model=ScriptedModel([*calls, [assistant_message("Done.")]]), tools=tools)
    run(GuardedRunner(**options, dangerous=["gold.refund"]), support, "Refund me.")
    assert paid == ["cards", "cash"]


def test_a_session_that_has_no_id_yet_is_used(runner, agent, provider):
    session = agents.OpenAIConversationsSession(openai_client=agent().model._client)
    session.get_items, session.add_items = AsyncMock(return_value=[]), AsyncMock()
    provider.plays(saying("Hello."))
    assert run(runner, agent(), "Hi.", session=session).final_output == "Hello." and session.add_items.called
