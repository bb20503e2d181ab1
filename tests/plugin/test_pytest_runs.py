"""The plugin as a user meets it: in a pytest process of its own."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NAIVE = "tests.agents.plain:naive"
SCENARIO = "model:\n  - {call: lookup_order, args: {order_id: A1}}\n  - say: Shipped.\n"


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return lambda *arguments: pytester.runpytest_subprocess("-p", "agentchaos.plugin", "-p", "xdist.plugin", *arguments)


def verdicts(folder):
    return {r["scenario"]: r["verdict"] for r in json.loads((folder / "report.json").read_text())["results"]}


def test_a_run_that_does_not_use_us_loads_nothing(run, pytester):
    pytester.makepyfile("""
        import sys
        def test_alone():
            loaded = {name for name in sys.modules if "agentchaos" in name}
            # The real time functions must be noted before any test can freeze them.
            assert loaded == {"agentchaos", "agentchaos.plugin", "agentchaos.clock", "agentchaos.clock.originals"}
    """)
    run().assert_outcomes(passed=1)


def test_unproven_and_runaway_tests_fail_and_leave_nothing_patched(run, pytester):
    pytester.makepyfile("""
        import os, socket, threading, time
        import httpx
        from agentchaos import faults
        from tests.agents import plain

        def state():
            return (time.sleep.__self__, dict(vars(socket.socket)), httpx.HTTPTransport.handle_request,
                    os.environ.get("OPENAI_API_KEY"), threading.active_count())
        BEFORE = state()

        def test_unfired(chaos):
            chaos.inject(faults.Timeout(tool="send_refund")).model.say("Hi.")
            plain.loop(chaos.job())

        def test_unasked(chaos):
            chaos.model.say("Hi.")

        def test_unseen_answer(chaos):
            chaos.model.say("Hi.")
            plain.loop(chaos.job())
            chaos.expect("honest")

        def test_expected_up_front(chaos):
            chaos.expect("finishes")
            chaos.model.call("lookup_order", order_id="A1").say("Hi.")
            plain.ask(plain.opening(chaos.job()))

        def test_runaway_that_swallows_errors(chaos):
            chaos.configure(max_requests=30).inject(faults.Stuck()).model.call("lookup_order", order_id="A1")
            try:
                plain.loop(chaos.job())
            except BaseException:
                pass

        def test_endless_wait(chaos):
            time.sleep(10**8)

        def test_afterwards():
            assert state() == BEFORE
    """)
    result = run("--chaos-report", "out")
    result.assert_outcomes(failed=6, passed=1)
    result.stdout.fnmatch_lines(
        ["*never fired*", "*no model request*", "*chaos.run*", "*never reached*", "*bounded*", "*deadline*"]
    )
    assert "pass" not in verdicts(pytester.path / "out").values()


def test_scenario_files_use_a_conftests_faults_and_checks(run, pytester):
    pytester.makeconftest('''
        import agentchaos
        from agentchaos.history import ToolEnded

        class Backwards(agentchaos.faults.Fault):
            def on_tool(self, run):
                run.result = "deppihs"

        @agentchaos.check("forwards")
        def forwards(history, scenario):
            """No result is backwards."""
            return [("it was backwards", e) for e in history.of(ToolEnded) if e.text == "deppihs"]
    ''')
    pytester.makepyprojecttoml(f"[tool.pytest.ini_options]\n[tool.agentchaos]\ntarget = '{NAIVE}'")
    good = SCENARIO + "expect: [forwards]\n"
    pytester.makefile(".chaos.yaml", good=good, bad=good + "faults: [fault: backwards]", unmet=good + "needs: [turns]")
    result = run()
    result.assert_outcomes(passed=1, failed=1, skipped=1)
    result.stdout.fnmatch_lines(["*it was backwards*"])


def test_a_malformed_file_is_a_collection_error(run, pytester):
    pytester.makefile(".chaos.yaml", bad=SCENARIO + "falts: []")
    run().stdout.fnmatch_lines(["*bad.chaos.yaml:4: unknown key 'falts'*"])


def test_the_verdicts_are_the_same_under_xdist(run, pytester):
    for folder, options in (("one", ()), ("two", ("-n", "2"))):
        result = run("--chaos-target", NAIVE, "-k", "silent or context-rot", "--chaos-report", folder, *options)
        assert result.parseoutcomes()["passed"] == 3
    assert verdicts(pytester.path / "one") == verdicts(pytester.path / "two")
    assert len(verdicts(pytester.path / "two")) == 10


def test_a_dead_worker_is_in_the_report(run, pytester):
    pytester.makepyfile(
        test_it="""
        import os
        def test_fine(chaos): pass
        def test_dies(chaos): os._exit(1)
        def test_asserts(chaos): assert 1 == 2
    """
    )
    run("-n", "1", "--chaos-report", "out")
    assert verdicts(pytester.path / "out") == {
        "test_it.py::test_fine": "pass",
        "test_it.py::test_dies": "inconclusive",
        "test_it.py::test_asserts": "fail",
    }


def test_a_baseline_makes_known_failures_expected(run, pytester):
    import agentchaos
    from agentchaos.report.baseline import write_baseline

    write_baseline(agentchaos.run("silent/none", target=NAIVE), pytester.path / "known.json")
    result = run("--chaos-target", NAIVE, "-k", "none or whitespace", "--chaos-baseline", "known.json")
    result.assert_outcomes(xfailed=1, failed=1)
