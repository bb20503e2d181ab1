"""The loop's own behaviour, on a model that plays a script."""

import asyncio
import json
import logging
import re
import subprocess
import sys
from contextlib import closing

import pytest
from pydantic import BaseModel

from agentchaos import guards as g
from agentchaos.loop import Agent, Guards, Model, Role, supervised


class Scripted(Model):
    provider = "scripted"

    def __init__(self, *script, name="main"):
        super().__init__(name)
        self.script, self.requests = list(script), []

    def default_client(self):
        raise NotImplementedError

    async def complete(self, request):
        self.requests.append(request._replace(messages=list(request.messages)))
        step = self.script.pop(0)
        step = step(request) if callable(step) else step
        if isinstance(step, BaseException):
            raise step
        return g.Reply(step) if isinstance(step, str) else step

    @property
    def last_seen(self):
        return [message.text for message in self.requests[-1].messages]


def calls(*names, **arguments):
    return g.Reply(calls=tuple(g.ToolCall("id", name, json.dumps(arguments)) for name in names))


def lookup() -> dict:
    return {"status": "shipped"}


class Died(BaseException):
    pass


def test_a_stop_is_typed_and_handed_over():
    handed = []
    agent = Agent(
        Scripted(calls("lookup"), calls("lookup")),
        tools=[lookup],
        guards=Guards(step_ceiling=g.StepCeiling(2)),
        on_stop=lambda stopped, session: handed.append((stopped.guard, session)),
    )
    with pytest.raises(g.Stopped) as stop:
        agent.run_sync("Where is it?", session="ann")
    assert stop.value.user_message.startswith("Sorry")
    assert handed == [("step-ceiling", "ann")]


def test_one_agent_keeps_sessions_apart():
    model = Scripted("Hello Ann.", "Hello Bob.", "You are Ann.")
    agent = Agent(model)
    agent.run_sync("I am Ann.", session="ann")
    agent.run_sync("I am Bob.", session="bob")
    agent.run_sync("Who am I?", session="ann")
    assert model.last_seen == ["I am Ann.", "Hello Ann.", "Who am I?"]


def test_resuming_a_finished_turn_returns_its_answer():
    agent = Agent(Scripted("Done."))
    assert agent.run_sync("Go.", session="s") == agent.resume_sync("s") == "Done."


def test_a_restart_does_not_refill_the_budget():
    costly = g.Reply(calls=calls("lookup").calls, input_tokens=60, output_tokens=1)
    guards = Guards.on(g.Store(), budget=g.Budget(tokens=100))
    agent = Agent(Scripted(costly, Died(), costly, "Done."), tools=[lookup], guards=guards)
    with pytest.raises(Died):
        agent.run_sync("Go.", session="s")
    with pytest.raises(g.Stopped, match="122 of 100 tokens"):
        agent.resume_sync("s")


def test_a_new_turn_answers_calls_that_an_interrupted_one_left_open():
    async def fatal():
        raise Died

    model = Scripted(calls("fatal"), "Fine.")
    agent = Agent(model, tools=[fatal])
    with pytest.raises(Died):
        agent.run_sync("Go.", session="s")
    agent.run_sync("Never mind.", session="s")
    assert [message.role for message in model.requests[-1].messages] == ["user", "assistant", "tool", "user"]


@pytest.mark.parametrize("on_postgres", [False, True])
def test_two_workers_resuming_one_session_run_its_effect_once(on_postgres, tmp_path, request):
    location = request.getfixturevalue("postgres_url") if on_postgres else tmp_path / "state.db"
    paid = []

    async def refund() -> str:
        paid.append(40)
        await asyncio.sleep(0.02)
        return "paid"

    def die(tool, arguments):
        raise Died

    async def work(approve, start):
        with closing(g.Store(location)) as store:
            guards = Guards.on(store, approval=g.Approval(approve))
            model = Scripted(calls("refund") if approve is die else "Refunded.")
            return await start(Agent(model, tools=[g.Tool.of(refund, dangerous=True)], guards=guards))

    async def race():
        workers = [work(lambda *_: True, lambda agent: agent.resume("s")) for _ in range(2)]
        return await asyncio.gather(*workers, return_exceptions=True)

    with pytest.raises(Died):
        asyncio.run(work(die, lambda agent: agent.run("Refund.", session="s")))
    outcomes = sorted(map(str, asyncio.run(race())))
    assert outcomes == ["Refunded.", "stopped by checkpoint: another worker has this session"]
    assert paid == [40]


def test_a_dangerous_tool_is_denied_by_default():
    model = Scripted(calls("lookup"), "I may not.")
    Agent(model, tools=[g.Tool.of(lookup, dangerous=True)]).run_sync("Go.")
    assert "denied" in model.last_seen[-1]


def test_the_model_can_read_an_offloaded_result():
    def export() -> str:
        return "row " * 2000 + "THE END"

    def read_the_end(request):
        reference = re.search(r'reference="(\w+)"', request.messages[-1].text)[1]
        return calls("read_result", reference=reference, offset=8000)

    model = Scripted(calls("export"), read_the_end, "Done.")
    Agent(model, tools=[export], context_window=4000).run_sync("Go.")
    assert [len(request.tools) for request in model.requests] == [1, 2, 2]
    assert model.last_seen[-1] == "THE END"


def test_summaries_go_to_the_summary_model_and_survive_a_restart():
    def page(n: int) -> str:
        return f"page {n} " * 130

    main = Scripted(*(calls("page", n=n) for n in range(3)), Died(), "Done.")
    cheap = Scripted("Two pages were read.", name="cheap")
    agent = Agent(main, tools=[page], summary_model=cheap, context_window=1300)
    with pytest.raises(Died):
        agent.run_sync("Read.", session="s")
    before = main.last_seen
    agent.resume_sync("s")
    assert main.last_seen == before
    assert before[0] == "Read."
    assert "Two pages were read." in before[1]


def test_the_checkpoint_grows_linearly():
    def page(n: int) -> dict:
        return {"page": n, "title": "lamps"}

    def size(steps):
        store, model = g.Store(), Scripted(*(calls("page", n=n) for n in range(steps)), "Done.")
        Agent(model, tools=[page], guards=Guards.on(store)).run_sync("Read.", session="s")
        return len(json.dumps(store.read("s").entries))

    assert size(40) < 4.2 * size(10)


def test_a_supervisor_hands_over_by_contract_and_workers_only_hand_back():
    class Case(BaseModel):
        order: int

    team = supervised(
        Role(name="desk", instructions="Route."),
        Role(name="orders", instructions="Look it up.", tools=["lookup"], accepts=Case),
        Role(name="billing", instructions="Refund."),
    )
    model = Scripted(calls("transfer_to_orders", order="one"), calls("transfer_to_orders", order=1), "Done.")
    Agent(model, instructions="Be kind.", tools=[lookup], team=team).run_sync("Go.")
    assert [request.system for request in model.requests] == ["Be kind.\n\nRoute."] * 2 + ["Be kind.\n\nLook it up."]
    assert [tool.name for tool in model.requests[-1].tools] == ["lookup", "transfer_to_desk"]


def test_guards_are_switched_off_by_name():
    guards = Guards().without("jitter", "pinning", "sticky-facts", "breaker")
    switched = [guards.tool_retry.jitter, guards.model_retry.jitter, guards.breaker]
    assert [*switched, guards.compaction.pinning, guards.compaction.sticky_facts] == [None] * 5
    with pytest.raises(ValueError, match="no guard is named braker"):
        guards.without("braker")


def test_a_guards_detail_is_logged_only_when_asked_for(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "agentchaos.guards")
    for capture in ("", "true"):
        monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", capture)
        Agent(Scripted("See ORD-99417.", "I do not know."), guards=Guards(grounding=g.Grounding())).run_sync(
            "Which order?"
        )
    assert [vars(record)["agentchaos.guard.name"] for record in caplog.records] == ["grounding"] * 2
    assert ["ORD-99417" in str(vars(record)) for record in caplog.records] == [False, True]


# A process can install its OpenTelemetry providers only once.
TRACED_RUN = """
import json, os
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from tests.loop.test_agent import Agent, Scripted, calls

spans, readings, tracing = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
tracing.add_span_processor(SimpleSpanProcessor(spans))
trace.set_tracer_provider(tracing)
metrics.set_meter_provider(MeterProvider([readings]))

def lookup(name: str) -> str:
    raise ValueError(name)

for capture in ("", "true"):
    os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = capture
    Agent(Scripted(calls("lookup", name="SECRET"), "SECRET"), tools=[lookup]).run_sync("SECRET")
print(json.dumps([[json.loads(span.to_json()) for span in spans.get_finished_spans()],
                  readings.get_metrics_data().to_json()]))
"""


def test_a_run_is_traced_and_measured_without_its_content(pytestconfig):
    command = [sys.executable, "-c", TRACED_RUN]
    environment = {"PYTHONPATH": str(pytestconfig.rootpath)}
    spans, readings = json.loads(subprocess.check_output(command, env=environment))
    chat, tool, _, agent = spans[:4]
    assert [chat["name"], tool["name"], agent["name"]] == [
        "chat main",
        "execute_tool lookup",
        "invoke_agent agent",
    ]
    assert chat["parent_id"] == tool["parent_id"] == agent["context"]["span_id"]
    assert chat["attributes"]["gen_ai.usage.input_tokens"] > 0
    assert tool["attributes"]["error.type"] == "ValueError"
    assert agent["events"][0]["attributes"]["agentchaos.guard.name"] == "sessions"
    for metric in (
        "gen_ai.client.token.usage",
        "gen_ai.client.operation.duration",
        "agentchaos.guard.actions",
    ):
        assert metric in readings
    assert "SECRET" not in json.dumps([spans[:4], readings])
    assert "SECRET" in spans[4]["attributes"]["gen_ai.input.messages"]
