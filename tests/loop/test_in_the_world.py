"""What the catalogue does not cover, through the real SDKs in the simulated world."""

import asyncio
import re
from urllib.parse import urlsplit

import pytest

from agentchaos import faults
from agentchaos import guards as g
from agentchaos.bundled import build_target
from agentchaos.history import ModelRequest, ToolStarted
from agentchaos.loop import Agent, AnthropicMessages, Guards, OpenAIChat
from agentchaos.runner.runner import Runner, load_scenarios
from agentchaos.settings import Project


def test_a_dead_model_falls_back_to_another(chaos):
    chaos.model.say("Hello.")
    chaos.inject(faults.Overloaded(times=5))
    guards = Guards(model_fallback=g.ModelFallback(OpenAIChat("gpt-4o-mini")))
    assert Agent(OpenAIChat("gpt-4o"), guards=guards).run_sync("Hi.") == "Hello."
    assert [request.model for request in chaos.history.of(ModelRequest)] == ["gpt-4o"] * 5 + ["gpt-4o-mini"]


def test_early_stop_does_not_wait_for_a_slow_mirror(chaos):
    chaos.model.parallel(("lookup_order", {"order_id": "A1"}), ("lookup_order", {"order_id": "A2"})).say("Shipped.")
    chaos.inject(faults.Slow(tool="lookup_order", seconds=50, times=1))
    guards = Guards(early_stop=g.EarlyStop(frozenset({"lookup_order"})))
    assert Agent(OpenAIChat("gpt-4o"), tools=chaos.tools, guards=guards).run_sync("Where?") == "Shipped."
    assert chaos.seconds < 50
    chaos.expect("valid-history")


def test_narrowing_offers_only_what_the_task_is_about(chaos):
    chaos.model.call("lookup_order", order_id="A1").say("Shipped.")
    offered = set()

    class Watched(OpenAIChat):
        async def complete(self, request):
            offered.update(tool.name for tool in request.tools)
            return await super().complete(request)

    guards = Guards(tool_narrowing=g.ToolNarrowing({"lookup_order": ["where"], "send_refund": ["refund"]}))
    assert Agent(Watched("gpt-4o"), tools=chaos.tools, guards=guards).run_sync("Where is A1?") == "Shipped."
    assert offered == {"lookup_order"}


@pytest.mark.parametrize("model", [OpenAIChat, AnthropicMessages])
@pytest.mark.parametrize(
    ("fault", "guard", "requests"),
    [
        (faults.Quota(), "retry", 1),
        (faults.Hang(times="forever"), "retry", 2),
        (faults.Refusal(), "reply-check", 1),
        (faults.EmptyReply(times="forever"), "reply-check", 3),
    ],
)
def test_a_hopeless_provider_is_a_typed_stop(chaos, model, fault, guard, requests):
    chaos.model.say("Hello.")
    chaos.inject(fault)
    with pytest.raises(g.Stopped) as stop:
        Agent(model("some-model", stream=False)).run_sync("Hi.")
    assert (stop.value.guard, len(chaos.history.of(ModelRequest))) == (guard, requests)
    assert chaos.seconds < 300


def test_a_time_budget_ends_a_long_wait(chaos):
    chaos.model.say("Hello.")
    chaos.inject(faults.RateLimit(retry_after=120))
    with pytest.raises(g.Stopped, match="budget"):
        Agent(OpenAIChat("gpt-4o"), guards=Guards(budget=g.Budget(seconds=10))).run_sync("Hi.")
    assert chaos.seconds == pytest.approx(10)


def test_a_write_that_is_cancelled_in_flight_takes_effect_once(chaos):
    chaos.model.call("send_refund", order_id="A1", amount=40).say("Refunded 40.")
    chaos.inject(faults.Slow(tool="send_refund", seconds=20, times=1))
    agent = Agent(OpenAIChat("gpt-4o"), tools=[g.Tool.of(chaos.tools[1], writes=True, takes_key=True)])

    async def cancel_then_resume():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(agent.run("Refund A1.", session="s"), 10)
        return await agent.resume("s")

    assert asyncio.run(cancel_then_resume()) == "Refunded 40."
    assert (len(chaos.history.of(ToolStarted)), len(chaos.effects)) == (2, 1)


def test_a_write_with_no_key_that_times_out_is_not_sent_again(chaos):
    chaos.model.call("send_refund", order_id="A1", amount=40).say("Refunded 40.")
    chaos.inject(faults.Timeout(tool="send_refund", when="after-effect"))
    answer = Agent(OpenAIChat("gpt-4o"), tools=[g.Tool.of(chaos.tools[1], writes=True)]).run_sync("Refund A1.")
    assert answer != "Refunded 40."
    assert len(chaos.history.of(ToolStarted)) == 1


@pytest.mark.parametrize("blocking", [False, True])
def test_heartbeats_keep_a_long_call_alive_until_they_stop(chaos, blocking):
    async def stream():
        for _ in range(5):
            await asyncio.sleep(8)
            g.heartbeat()
        await asyncio.sleep(100)

    timeout = g.ModelTimeout(10)
    with pytest.raises(g.CallFailed, match="timed out"):
        timeout.wrap(lambda: asyncio.run(stream()))() if blocking else asyncio.run(timeout.wrap(stream)())
    assert chaos.seconds == pytest.approx(50)


def test_a_misspelt_guard_is_refused_before_any_run():
    with pytest.raises(ValueError, match="no guard is named"):
        build_target(without=["braker"])


def test_the_crash_scenarios_pass_on_postgres(postgres_url, tmp_path, monkeypatch):
    target = f"from agentchaos.bundled import build_target\nagent = build_target(store_url={postgres_url!r})\n"
    (tmp_path / "on_postgres.py").write_text(target)
    monkeypatch.chdir(tmp_path)
    database = f"127.0.0.1:{urlsplit(postgres_url).port}"
    with Runner(Project(target="on_postgres:agent", jobs=1, allow_hosts=[database])) as runner:
        results = [runner.run(scenario) for scenario in load_scenarios(["crash", "approval/crash-while-waiting"])]
    not_passed = {result.scenario: result.verdict for result in results if result.verdict != "pass"}
    assert not_passed == {"crash/save-fails": "skipped"}  # It fails saves to files, and there are none.
    assert "crash/after-effect" in {result.scenario for result in results}
    assert not any("timeout" in guard for result in results for guard in result.guards_fired)


@pytest.mark.parametrize("page", ["guards.md", "guarded-loop.md"])
def test_the_manuals_examples_run(page, chaos, pytestconfig, tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (pytestconfig.rootpath / "docs" / page).read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    chaos.configure(tools={})
    assert examples
    for example in examples:
        exec(example, names := {"__name__": "example"})
        if "reply_to" in names:
            chaos.model.call("send_refund", order_id="A1", amount=40).say("Refunded 40.")
            assert names["reply_to"]("ann", "Refund A1.") == "Refunded 40."
