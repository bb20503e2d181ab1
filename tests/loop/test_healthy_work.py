"""Ordinary tools and true answers, which no guard may stop or fail."""

import datetime as dt
import itertools
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from decimal import Decimal
from types import SimpleNamespace
from typing import Any, Literal, TypedDict

import pytest
from pydantic import BaseModel

from agentchaos import guards as g
from agentchaos.loop import Agent, Guards
from tests.loop.test_agent import Scripted, calls


class Export(BaseModel):
    status: str
    error: str | None


class Build(TypedDict):
    error: str | None


@dataclass
class Fit:
    slope: float
    error: float


@dataclass
class Ran:
    stdout: bytes
    thumbnail: bytes


class Attachment(BaseModel):
    name: bytes
    content: bytes


def play(tool, keys=("x",), task="Please check.", answer="Done."):
    model, events = Scripted(*(calls(tool.__name__, key=key) for key in keys), answer), []
    agent = Agent(model, tools=[tool], guards=Guards.on(g.Store(), grounding=g.Grounding()))
    with g.listening(events.append):
        assert agent.run_sync(task, session="ann") == answer
    return [event.guard for event in events if event.guard in ("result-gate", "no-progress", "grounding")]


def shown_of(make, writes):
    def run():
        return make()

    model = Scripted(calls("run"), "Done.")
    Agent(model, tools=[g.Tool.of(run, writes=writes)], guards=Guards.on(g.Store())).run_sync("Go.")
    return model.last_seen[-1]


def returning(result, declared=Any):
    def look(key: str) -> declared:
        return result

    return look


@pytest.mark.parametrize(
    ("declared", "result"),
    [
        (int, 0),
        (int, 3.5),
        (str, 412),
        (dict, '{"id": 7}'),
        (bool, False),
        (Decimal, Decimal("0.00")),
        (set[str], set()),
        (dict | None, None),
        (bytes, b"\x89PNG\x00\xff"),
        (dict[dt.date, float], {dt.date(2030, 1, 1): 2.5}),
        (dict[str, int], Counter(error=12, warning=3)),
        (Export, Export(status="error", error="Disk quota exceeded")),
        (Build | None, {"error": "A test timed out"}),
        (Fit, Fit(1.5, 0.03)),
        (Literal["ok", "error"], "error"),
        (Literal["INFO", "ERROR"] | None, "ERROR"),
        (str, "Failed banks cost $22 billion"),
        (str, "error,count\ntimeout,4\n"),
        (str, "خطأ شائع: كتاب في اللغة"),
        (dict, {"data": {"name": "Ann"}, "errors": []}),
        (dict, {"error": "#ff0000", "success": "#00aa00"}),
        (dict, {"ok": "Aceptar", "error": "Se produjo un error"}),
    ],
)
def test_a_healthy_result_passes(declared, result):
    assert play(returning(result, declared)) == []


@pytest.mark.parametrize("result", ["error", {"success": "false", "error": "declined"}, {"ok": 0, "error": "declined"}])
def test_the_failures_that_they_resemble_do_not(result):
    assert play(returning(result)) == ["result-gate"]


def test_an_error_in_json_text_is_seen_although_the_text_stands_for_the_declared_record():
    assert play(returning('{"error": "declined"}', dict)) == ["result-gate"]


@pytest.mark.parametrize("writes", [True, False])
@pytest.mark.parametrize(
    ("make", "shown"),
    [
        (lambda: "готово".encode(), '"готово"'),
        (lambda: {"lines": (line for line in (b"a", bytearray(b"b"), b"\xff"))}, '{"lines": ["a", "b", "_w=="]}'),
        (lambda: [Ran(b"pushed", b"\x89PNG")], '[{"stdout": "pushed", "thumbnail": "iVBORw=="}]'),
        (lambda: Attachment(name=b"a.png", content=b"\x89PNG"), '{"name": "a.png", "content": "iVBORw=="}'),
    ],
)
def test_bytes_arrive_as_text_if_they_are_text_and_otherwise_in_base64(make, shown, writes):
    assert shown_of(make, writes) == shown


@pytest.mark.parametrize("writes", [True, False])
@pytest.mark.parametrize(
    ("wrap", "shown"),
    [
        (lambda names: {"names": names, "total": 2}, '{"names": ["A", "B"], "total": 2}'),
        (lambda names: [(2, names)], '[[2, ["A", "B"]]]'),
        (lambda names: Ran(names, b""), '{"stdout": ["A", "B"], "thumbnail": ""}'),
        (lambda names: iter([names]), '[["A", "B"]]'),
    ],
)
def test_an_iterator_inside_a_result_is_not_used_up_before_the_model_reads_it(wrap, shown, writes):
    assert shown_of(lambda: wrap(map(str.upper, "ab")), writes) == shown


def test_none_is_doubted_only_from_a_function_that_could_return_more():
    async def mark_read(key: str):
        if not key:
            return
        print(key)

    def find(key: str):
        return {} if key == "known" else None

    assert (play(mark_read), play(find)) == ([], ["result-gate"])


@pytest.mark.parametrize(
    ("keys", "result"),
    [
        ([f"2030-01-{day}" for day in range(10, 20)], []),
        (["Oslo", "Riga", "Bern", "Lima", "Kyiv", "Doha", "Baku", "Suva"], "There are no active alerts."),
    ],
)
def test_many_questions_may_have_one_empty_answer(keys, result):
    assert play(returning(result), keys) == []


def told(declared, result, writes):
    model = Scripted(calls("look", key="x"), "Done.")
    Agent(model, tools=[g.Tool.of(returning(result, declared), writes=writes)]).run_sync("Go.")
    return model.requests[-1].messages[-1]


@pytest.mark.parametrize("writes", [False, None, True])
@pytest.mark.parametrize(
    ("declared", "result"),
    [
        (str, "Traceback (most recent call last):\n" + "  a line of a saved crash\n" * 50),
        (str, "<html><body>See you at five.</body></html>"),
        (dict, {"valid": False, "error": "checksum mismatch"}),
        (dict, ["a list, from a tool whose annotation is wrong"]),
    ],
    ids=["error text", "page", "error field", "other type"],
)
def test_what_only_looks_like_a_failure_arrives_whole_below_a_caution(declared, result, writes):
    message = told(declared, result, writes)
    assert not message.failed
    assert message.text.startswith("Failure is possible")
    assert message.text.endswith(g.as_text(result))


@pytest.mark.parametrize(
    ("declared", "result", "as_read", "as_undeclared", "as_write"),
    [
        (str, "", "caution", "caution", "plain"),
        (Any, None, "caution", "caution", "plain"),
        (dict, None, "caution", "caution", "caution"),
        (dict, "Error: no such order", "failure", "failure", "failure"),
    ],
)
def test_the_annotation_and_whether_it_writes_settle_what_they_can(declared, result, as_read, as_undeclared, as_write):
    messages = [told(declared, result, writes) for writes in (False, None, True)]
    kinds = ["failure" if m.failed else "caution" if "Failure is possible" in m.text else "plain" for m in messages]
    assert kinds == [as_read, as_undeclared, as_write]


def steps_until_nudged(exchanges):
    watch = g.NoProgress().watch()
    return next(step for step, exchange in enumerate(itertools.cycle(exchanges), 1) if watch.observe("", [exchange]))


def test_a_switch_or_a_die_may_repeat_for_a_while_and_a_stutter_may_not():
    on, off = (g.Exchange("lamp", arguments, "ok", wrote=True) for arguments in ('{"on": true}', '{"on": false}'))
    test = g.Exchange("test", "{}", "1 broke")
    assert steps_until_nudged([on, off]) == 21
    assert steps_until_nudged([g.Exchange("roll", "{}", face) for face in "3633616"]) > 20
    assert steps_until_nudged([on]) == 4
    assert steps_until_nudged([on, test, off, test]) == 8


@pytest.mark.parametrize(("seconds", "stopped"), [(10, False), (0, True)])
def test_a_poll_may_give_one_answer_many_times_if_the_agent_waits_between(seconds, stopped, monkeypatch):
    now = [0]
    monkeypatch.setattr("agentchaos.guards.run.guarded_run.time", SimpleNamespace(monotonic=lambda: now[0]))

    async def pause() -> None:
        now[0] += seconds

    script = [calls("look", key="export"), calls("pause")] * 8
    agent = Agent(Scripted(*script, "Done."), tools=[returning("running"), pause])
    with pytest.raises(g.Stopped) if stopped else nullcontext():
        assert agent.run_sync("Wait for the export.") == "Done."


def test_the_next_number_of_a_series_may_be_predicted():
    ledger = [g.Exchange("ledger", "{}", '{"last": "INV-20418"}')]
    assert [bool(g.Grounding().problems(f"Next is INV-{n}.", ledger)) for n in (20419, 20977)] == [False, True]


def test_a_price_may_be_multiplied_by_a_number_that_nobody_gave():
    plan = [g.Exchange("plan", "{}", '{"price": 29}')]
    assert [bool(g.Grounding().problems(f"The price is ${price}.", plan)) for price in (348, 350)] == [False, True]


def test_an_exempt_tool_may_return_anything():
    assert g.ResultGate(exempt_tools=frozenset({"look"})).wrap(returning(""))("empty.txt") == ""


@pytest.mark.parametrize(("total", "sound"), [("82.46", True), ("83.46", False)])
def test_a_total_may_add_tax_and_then_postage(total, sound):
    cart, given = [g.Exchange("cart", "{}", '{"total": 64.97}')], ["Add 20% tax and 4.50 for postage."]
    assert (g.Grounding().problems(f"The total is ${total}.", cart, given) == []) == sound
