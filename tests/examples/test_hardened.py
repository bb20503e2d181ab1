"""Reports point to these as the fix, so they pass whatever applies to them."""

import pytest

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
