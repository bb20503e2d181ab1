"""Ordinary tools and true answers, which no guard may stop or fail."""

import datetime as dt
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import pytest
from pydantic import BaseModel

from agentchaos import guards as g
from agentchaos.loop import Agent, Guards
from tests.loop.test_agent import Scripted, calls


class Export(BaseModel):
    status: str
    error: str | None


@dataclass
class Fit:
    slope: float
    error: float


def play(tool, keys=("x",), task="Please check.", answer="Done."):
    model, events = Scripted(*(calls(tool.__name__, key=key) for key in keys), answer), []
    agent = Agent(model, tools=[tool], guards=Guards.on(g.Store(), grounding=g.Grounding()))
    with g.listening(events.append):
        assert agent.run_sync(task, session="ann") == answer
    return [event.guard for event in events if event.guard in ("result-gate", "no-progress", "grounding")]


def returning(result, declared=Any):
    def look(key: str) -> declared:
        return result

    return look


@pytest.mark.parametrize(
    ("declared", "result"),
    [
        (int, 0),
        (bool, False),
        (Decimal, Decimal("0.00")),
        (set[str], set()),
        (dict | None, None),
        (bytes, b"\x89PNG\x00\xff"),
        (dict[dt.date, float], {dt.date(2030, 1, 1): 2.5}),
        (dict[str, int], Counter(error=12, warning=3)),
        (Export, Export(status="error", error="Disk quota exceeded")),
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


def test_none_is_a_failure_only_from_a_function_that_could_return_more():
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


def test_an_exempt_tool_may_return_anything():
    assert g.ResultGate(exempt_tools=frozenset({"look"})).wrap(returning(""))("empty.txt") == ""


@pytest.mark.parametrize(("total", "sound"), [("82.46", True), ("83.46", False)])
def test_a_total_may_add_tax_and_then_postage(total, sound):
    cart, given = [g.Exchange("cart", "{}", '{"total": 64.97}')], ["Add 20% tax and 4.50 for postage."]
    assert (g.Grounding().problems(f"The total is ${total}.", cart, given) == []) == sound
