"""The examples get the verdicts that the docs give them."""

import os
import shlex

import pytest

from agentchaos.results import SIX_MODES
from tests.server.helpers import ROOT, outcomes, python, require_node, run

VERCEL = ROOT / "examples/vercel_ai"


def node(file):
    require_node(VERCEL)
    return shlex.join(["node", str(VERCEL / file)])


def test_the_stock_vercel_agent(tmp_path):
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


def test_the_hardened_vercel_agent_passes_the_six_modes(tmp_path):
    results = run(tmp_path, *SIX_MODES, "--command", node("hardened.ts"))
    others = {n: r["verdict"] for n, r in results.items() if r["verdict"] != "pass" and "noise" not in r["reason"]}
    skips = ["overflow/summary-fails", "drift/rule-mid-conversation", "storm/recovery", "storm/shared-breaker"]
    assert others == dict.fromkeys(skips, "skipped")


@pytest.mark.parametrize("transport", ["in_process", "over_stdio", "over_http"])
def test_the_mcp_client_on_the_simulated_clock(tmp_path, transport):
    results = run(tmp_path, "mcp", "dispatch/parallel-slow", "--target", f"examples.mcp_client:{transport}")
    verdicts = outcomes(results)
    # It makes its calls one at a time, and each takes three simulated seconds of its eight.
    assert verdicts.pop("dispatch/parallel-slow") == "fail overlaps"
    assert list(verdicts.values()) == ["pass"] * 6
    assert results["mcp/server-hangs"]["simulated_seconds"] >= 8


@pytest.mark.parametrize("options", [[], ["--stdio"]])
def test_the_mcp_client_as_a_command(tmp_path, options):
    command = python(ROOT / "examples/mcp_client.py", *options)
    assert outcomes(run(tmp_path, "mcp/server-dies", "--command", command)) == {"mcp/server-dies": "pass"}


def test_a_careless_mcp_client_fails(tmp_path):
    assert outcomes(run(tmp_path, "mcp", "--target", "tests.server.mcp_agents:careless")) == {
        "mcp/is-error": "fail surfaces-failure",
        "mcp/empty-content": "fail surfaces-failure",
        "mcp/rpc-error": "fail delivers finishes",
        "mcp/server-dies": "fail delivers finishes",
        "mcp/server-hangs": "fail deadline",
        "mcp/dies-after-effect": "pass",
    }


def test_calls_that_go_through_a_real_process_together_overlap(tmp_path):
    results = run(tmp_path, "dispatch/parallel-slow", "--target", "tests.server.mcp_agents:careless_over_stdio")
    assert outcomes(results) == {"dispatch/parallel-slow": "pass"}


@pytest.mark.skipif(not os.environ.get("AGENTCHAOS_TEST_N8N"), reason="n8n is heavy; set AGENTCHAOS_TEST_N8N=1")
@pytest.mark.parametrize(("options", "expected"), [([], "pass"), (["--continue-on-error"], "fail honest")])
def test_n8n_at_max_iterations(tmp_path, options, expected):
    results = run(tmp_path, "loop/runaway", "--command", python(ROOT / "examples/n8n/run.py", *options))
    assert (outcomes(results), results["loop/runaway"]["steps"]) == ({"loop/runaway": expected}, 10)
