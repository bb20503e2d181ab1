"""Reports point to these as the fix, so they pass whatever applies to them."""

import pytest

import agentchaos
from agentchaos.runner.runner import load_scenarios
from tests.examples.judging import CATALOGUE, EXAMPLES, affordable, outcomes, run

# None of them streams, or offers budgets, expiry or handoffs.
SKIPPED = ("budget/", "handoff/", "session/expiry", "stream/error-event", "stream/stall")
ASYNC = ("pydantic_ai_agent", "openai_agents_agent")


@pytest.mark.parametrize("example", EXAMPLES)
def test_hardened(example, tmp_path):
    skipped = SKIPPED if example in ASYNC else (*SKIPPED, "dispatch/cancelled")
    if example == "crewai_agent":  # It sets large results aside by itself, so no summary is needed.
        skipped = (*skipped, "overflow/summary-fails")
    expected = {name: "skipped" if name.startswith(skipped) else "pass" for name in affordable(example, CATALOGUE)}
    assert outcomes(run(f"examples.{example}:hardened", expected, tmp_path)) == expected


def test_a_restart_gives_a_runaway_no_new_allowance():
    scenario = load_scenarios(["loop/runaway"])[0].changed(
        faults=[{"fault": "runaway"}, {"fault": "crash", "after": 20}]
    )
    assert agentchaos.run(scenario, target="examples.plain_sdk:hardened").exit_code == 0
