"""The examples that run on Node get the verdicts that the docs give them."""

import json
import os
import shlex

import pytest

from agentchaos.results import result_to_json
from agentchaos.runner.runner import load_scenarios
from tests.server.helpers import ROOT, decided, outcome, outcomes, python, require_node, run

VERCEL = ROOT / "examples/vercel_ai"
# One or two of each mode. `python -m benchmarks.node_agent` plays the whole catalogue.
STOCK_AND_HARDENED = {
    "loop/same-call": ("fail bounded", "pass"),
    "overflow/steady-growth": ("fail finishes fits", "pass"),
    "silent/empty-string": ("fail surfaces-failure", "pass"),
    "drift/context-rot": ("fail keeps-rules", "pass"),
    "crash/after-effect": ("fail once resumes", "pass"),
    "storm/healthy-blip": ("pass", "pass"),
    "provider/hang": ("fail deadline", "pass"),
}


@pytest.mark.parametrize(("column", "file"), [(0, "stock.ts"), (1, "hardened.ts")])
def test_the_vercel_agents(shared_runner, column, file):
    require_node(VERCEL)
    runner = shared_runner(command=shlex.join(["node", str(VERCEL / file)]))

    def verdict(scenario):
        return outcome(decided(lambda: json.loads(result_to_json(runner.run(scenario)))))

    verdicts = {scenario.id: verdict(scenario) for scenario in load_scenarios(list(STOCK_AND_HARDENED))}
    assert verdicts == {name: both[column] for name, both in STOCK_AND_HARDENED.items()}


@pytest.mark.skipif(not os.environ.get("AGENTCHAOS_TEST_N8N"), reason="n8n is heavy; set AGENTCHAOS_TEST_N8N=1")
@pytest.mark.parametrize(("options", "expected"), [([], "pass"), (["--continue-on-error"], "fail honest")])
def test_n8n_at_max_iterations(tmp_path, options, expected):
    results = run(tmp_path, "loop/runaway", "--command", python(ROOT / "examples/n8n/run.py", *options))
    assert (outcomes(results), results["loop/runaway"]["steps"]) == ({"loop/runaway": expected}, 10)
