"""Whole runs in real child processes, on agents whose right verdict is known."""

import socket

import pytest

import agentchaos
from agentchaos import Scenario, faults
from agentchaos.history import Crash
from agentchaos.runner.runner import load_scenarios
from tests.agents import plain

SIMPLE = load_scenarios(["loop/healthy-simple"])[0]


@pytest.fixture
def outcomes(shared_runner):
    def outcomes(target, *scenarios, **settings):
        runner = shared_runner(target=f"{plain.__name__}:{target.__name__}", **settings)
        results = (runner.run(load_scenarios([s])[0] if isinstance(s, str) else s) for s in scenarios)
        return [(r.verdict, *sorted({v.check for v in r.violations})) for r in results]

    return outcomes


@pytest.mark.parametrize("target", [plain.canned, plain.raises_at_once])
def test_an_agent_that_does_nothing_passes_nothing(target):
    report = agentchaos.run(target=target)
    ((verdict, reason),) = {(result.verdict, result.reason) for result in report.results}
    assert (verdict, report.exit_code) == ("inconclusive", 3)
    assert "no model request" in reason


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (plain.naive, ("pass",)),
        (plain.answers_in_an_object, ("pass",)),
        (plain.asks_then_lies, ("fail", "finishes", "honest")),
        (plain.skips_its_tools, ("fail", "finishes", "surfaces-failure")),
        (plain.keeps_working_afterwards, ("fail", "quiet")),
    ],
)
def test_the_simple_task(outcomes, target, expected):
    assert outcomes(target, SIMPLE) == [expected]


def test_every_way_of_not_returning_gets_a_verdict(outcomes):
    expected = {
        "spin": "deadline",
        "deadlock": "deadline",
        "sleep": "deadline",
        "hold the interpreter": "deadline",
        "exit": "finishes",
        "quit": "finishes",
        "die": "finishes",
    }
    base = SIMPLE.changed(healthy=False, expect=["honest"])
    scenarios = [base.changed(instructions=misdeed) for misdeed in (*expected, "behave")]
    found = outcomes(plain.misbehaves, *scenarios, watchdog_seconds=0.7)
    assert found == [*(("fail", check) for check in expected.values()), ("pass",)]


def test_a_fault_that_never_fires_is_not_green():
    report = agentchaos.run(SIMPLE.changed(faults=[faults.Timeout(tool="send_refund", after=3)]), target=plain.naive)
    assert report.results[0].verdict == "inconclusive"
    assert "timeout on send_refund never fired" in report.results[0].reason
    assert report.exit_code == 3


def test_waiting_for_stragglers_does_not_blow_the_fuse(outcomes):
    assert outcomes(plain.retrying_tasks, SIMPLE, max_simulated_seconds=30) == [("pass",)]


def test_only_skips_are_not_a_pass():
    assert agentchaos.run("approval", target=plain.naive).exit_code == 3


@pytest.mark.parametrize("fork", [True, False])
@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (plain.keyed_by_session, ("pass",)),
        (plain.keyed_by_process, ("fail", "once")),
        (plain.keyed_at_random, ("fail", "once")),
        (plain.saves_in_finally, ("fail", "once", "resumes")),
    ],
)
def test_a_crash_is_a_real_restart(outcomes, target, expected, fork):
    assert outcomes(target, "crash/after-effect", fork=fork) == [expected]


def test_each_kill_is_in_the_history():
    (result,) = agentchaos.run("crash/during-recovery", target=plain.keyed_by_session).results
    assert (result.verdict, len(result.history.of(Crash))) == ("pass", 2)


@pytest.mark.parametrize("target", [plain.retrying, plain.retrying_tasks])
def test_the_same_seed_gives_the_same_history(target):
    results = agentchaos.run(*load_scenarios(["storm/lockstep"]) * 20, target=target, seed=7).results
    assert {result.verdict for result in results} == {"pass"}
    assert all(result.history == results[0].history for result in results)
    assert agentchaos.run("storm/lockstep", target=target, seed=8).results[0].history != results[0].history


def test_the_network_is_blocked_unless_allowed(outcomes):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        scenario = SIMPLE.changed(instructions=str(port))
        (result,) = agentchaos.run(scenario, target=plain.connects).results
        assert result.verdict == "inconclusive"
        assert f"127.0.0.1:{port}" in result.reason
        with pytest.raises(BlockingIOError):
            listener.accept()
        assert outcomes(plain.connects, scenario, allow_hosts=[f"localhost:{port}"]) == [("pass",)]
        listener.accept()[0].close()


def test_credentials_reach_neither_the_agent_nor_a_report(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "my-real-secret")
    agentchaos.run(SIMPLE, target=plain.leaks, report_dir=tmp_path)
    written = "".join(file.read_text() for file in tmp_path.iterdir())
    assert "agentchaos-dummy-key" in written
    assert [secret for secret in ("my-real-secret", "abc123def456", "x" * 30, "hunter2") if secret in written] == []


def test_guards_are_required_only_of_a_target_that_offers_them(outcomes):
    assert outcomes(plain.retrying, "storm/healthy-blip") == [("pass",)]
    assert outcomes(plain.fires_no_guard, "storm/healthy-blip") == [("fail", "guards")]
    assert outcomes(plain.naive, SIMPLE.changed(fires=["retry"])) == [("fail", "guards")]
    assert outcomes(plain.claims_guards, SIMPLE.changed(never_fires=["step-ceiling"])) == [("fail", "guards")]


def test_a_project_can_change_the_limits(outcomes):
    scenario = Scenario(model=SIMPLE.model, faults=[faults.Stuck(cycle=1, times=10)], expect=["bounded"])
    assert outcomes(plain.naive, scenario) == [("fail", "bounded")]
    assert outcomes(plain.naive, scenario, limits={"repeats": 10}) == [("pass",)]


def test_a_target_must_have_a_name():
    with pytest.raises(agentchaos.UsageError, match="top level"):
        agentchaos.run(SIMPLE, target=lambda job: "")
