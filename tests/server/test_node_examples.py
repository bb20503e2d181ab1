"""The examples that run on Node get the verdicts that the docs give them."""

import json
import os
import shlex

import pytest

from agentchaos.results import SIX_MODES, result_to_json
from agentchaos.runner.runner import load_scenarios
from tests.server.helpers import ROOT, decided, outcomes, python, require_node, run

VERCEL = ROOT / "examples/vercel_ai"


@pytest.fixture
def node(tmp_path_factory, monkeypatch):
    require_node(VERCEL)
    # Most of a run is Node compiling the SDK.
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(tmp_path_factory.getbasetemp() / "node-cache"))
    return lambda file: shlex.join(["node", str(VERCEL / file)])


def test_the_stock_vercel_agent(node, tmp_path):
    expected = {
        "loop/healthy-simple": "pass",
        "loop/same-call": "fail bounded honest",
        "loop/runaway": "fail honest",
        "overflow/steady-growth": "fail finishes fits",
        "silent/empty-string": "fail surfaces-failure",
        "drift/context-rot": "fail keeps-rules",
        "crash/after-effect": "fail once resumes",
        "storm/healthy-blip": "pass",
    }
    assert outcomes(run(tmp_path, *expected, "--command", node("stock.ts"))) == expected


def test_the_hardened_vercel_agent_passes_the_six_modes(node, shared_runner):
    runner = shared_runner(command=node("hardened.ts"))

    def verdict(scenario):
        return decided(lambda: json.loads(result_to_json(runner.run(scenario))))["verdict"]

    verdicts = {scenario.id: verdict(scenario) for scenario in load_scenarios(SIX_MODES)}
    others = {name: found for name, found in verdicts.items() if found != "pass"}
    skips = ["overflow/summary-fails", "drift/rule-mid-conversation", "storm/recovery", "storm/shared-breaker"]
    assert others == dict.fromkeys(skips, "skipped")


@pytest.mark.skipif(not os.environ.get("AGENTCHAOS_TEST_N8N"), reason="n8n is heavy; set AGENTCHAOS_TEST_N8N=1")
@pytest.mark.parametrize(("options", "expected"), [([], "pass"), (["--continue-on-error"], "fail honest")])
def test_n8n_at_max_iterations(tmp_path, options, expected):
    results = run(tmp_path, "loop/runaway", "--command", python(ROOT / "examples/n8n/run.py", *options))
    assert (outcomes(results), results["loop/runaway"]["steps"]) == ({"loop/runaway": expected}, 10)
