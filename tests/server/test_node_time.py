"""Simulated time for a command that runs on Node."""

import shlex
import socket
import threading
import time

import pytest

from agentchaos import Scenario
from agentchaos.runner.runner import load_scenarios
from tests.server.helpers import ROOT, decided, outcome, plain_agent, require_node

ONE_CALL = Scenario(model=[{"call": "lookup_order", "args": {"order_id": "A1"}}, {"say": "Shipped."}], healthy=True)


@pytest.fixture(scope="module")
def node():
    require_node()
    return lambda style="plain": shlex.join(["node", str(ROOT / "tests/server/waiting_agent.mjs"), style])


@pytest.mark.parametrize(
    ("style", "name", "expected", "seconds"),
    [
        ("plain", "provider/hang", "fail deadline", 300),
        ("plain", "dispatch/tool-hangs", "fail deadline", 300),
        ("abort", "provider/hang", "pass", 59),
        ("socket-timeout", "dispatch/tool-hangs", "pass", 59),
        ("jittered", "provider/rate-limit", "pass", 30),
        ("constant", "provider/quota", "fail polite-retries", 120),
    ],
)
def test_long_waits_get_a_verdict(play, node, style, name, expected, seconds):
    result = decided(lambda: play(name, node(style)))
    assert (outcome(result), result["simulated_seconds"] >= seconds) == (expected, True)


@pytest.mark.parametrize(("style", "expected"), [("constant", "fail sheds-load"), ("jittered", "pass")])
def test_a_fleet_shares_one_clock(play, node, style, expected):
    scenario = load_scenarios(["storm/lockstep"])[0].changed(fleet={"agents": 5})
    result = decided(lambda: play(scenario, node(style)))
    assert (outcome(result), result["simulated_seconds"] > 10) == (expected, True)


@pytest.mark.parametrize("work", ["child", "unjoined-child", "blocking-child", "worker", "thread-pool"])
def test_no_timeout_is_invented_beside_real_work(play, node, work):
    assert outcome(play(ONE_CALL, node(work))) == "pass"


def test_no_timeout_is_invented_beside_an_allowed_server(play, node):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def answer_slowly():
            with server.accept()[0]:
                time.sleep(0.3)

        threading.Thread(target=answer_slowly, daemon=True).start()
        port = server.getsockname()[1]
        assert outcome(play(ONE_CALL, f"PORT={port} {node('socket')}", allow_hosts=[f"127.0.0.1:{port}"])) == "pass"


@pytest.mark.parametrize("work", ["node-child", "restarted-timer", "clocks"])
def test_every_clock_and_timer_moves_together(play, node, work):
    result = play(ONE_CALL, node(work))
    assert (outcome(result), result["simulated_seconds"] >= 40) == ("pass", True)


def test_a_timer_that_keeps_an_answered_agent_alive_is_not_excused(play, node):
    lingering = node().replace("node", "node --import 'data:text/javascript,setTimeout(()=>{},45000)'", 1)
    assert "had its answer, but did not exit" in play(ONE_CALL, lingering)["violations"][0]["message"]


def test_a_session_expires_only_where_the_clock_can_be_moved(play, node):
    offers = {"offers": ["turns", "expiry"]}
    assert outcome(play("session/expiry", node("expiring"), **offers)) == "pass"
    for command in (plain_agent(), f"timeout 600 {node('expiring')}"):
        result = play("session/expiry", command, **offers)
        assert (result["verdict"], "own clock" in result["reason"]) == ("skipped", True)
