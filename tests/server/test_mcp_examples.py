"""The MCP examples get the verdicts that the docs give them."""

import pytest

from agentchaos.runner.runner import load_scenarios
from tests.server.helpers import ROOT, outcome, outcomes, python, run


def test_the_mcp_client_on_the_simulated_clock(tmp_path):
    verdicts = outcomes(run(tmp_path, "mcp", "dispatch/parallel-slow", "--target", "examples.mcp_client:in_process"))
    # It makes its calls one at a time, and each takes three simulated seconds of its eight.
    assert verdicts.pop("dispatch/parallel-slow") == "fail overlaps"
    assert list(verdicts.values()) == ["pass"] * 6


@pytest.mark.parametrize("transport", ["over_stdio", "over_http"])
def test_the_mcp_client_outlives_a_real_connection(shared_runner, transport):
    runner = shared_runner(target=f"examples.mcp_client:{transport}", real_io_seconds=1.5)
    died, hung = map(runner.run, load_scenarios(["mcp/server-dies", "mcp/server-hangs"]))
    assert (died.verdict, hung.verdict, hung.simulated_seconds >= 8) == ("pass", "pass", True)


@pytest.mark.parametrize("options", [[], ["--stdio"]])
def test_the_mcp_client_as_a_command(play, options):
    assert outcome(play("mcp/server-dies", python(ROOT / "examples/mcp_client.py", *options))) == "pass"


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
