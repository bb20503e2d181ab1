"""The MCP examples get the verdicts that the docs give them."""

import pytest

from tests.server.helpers import ROOT, outcomes, python, run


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
