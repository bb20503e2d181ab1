"""Reports point to these as the fix, so they pass whatever applies to them."""

import pytest

import agentchaos
from agentchaos.runner.runner import load_scenarios
from tests.examples.judging import CATALOGUE, EXAMPLES, outcomes, run, share_of

# None of them streams, or offers budgets, expiry or handoffs.
SKIPPED = ("budget/", "handoff/", "session/expiry", "stream/error", "stream/stall", "stream/inter", "stream/same")
CANCELLED = ("dispatch/cancelled", "dispatch/write-beside-cancel", "session/after-cancel")
ASYNC = ("pydantic_ai_agent", "openai_agents_agent")
# They differ only inside guards that every example shares.
TWINS = [
    ("loop/same-call", "loop/same-text", "loop/fresh-ids"),
    ("silent/empty-string", "silent/none", "silent/wrong-shape", "edge/write-declined"),
    ("silent/healthy-empty-list", "silent/healthy-error-word", "loop/healthy-polling"),
    ("overflow/steady-growth", "overflow/cut-in-batch", "edge/latest-result"),
    ("drift/key-fact", "drift/rule-in-task", "drift/context-rot"),
    ("crash/between-steps", "crash/during-recovery"),
    ("crash/before-effect", "crash/after-effect"),
    ("dispatch/timeout-after-effect", "edge/reset-after-effect"),
    ("provider/overloaded", "storm/dead-provider"),
    ("provider/down", "provider/model-down", "provider/outage-after-write"),
    ("provider/empty-reply", "provider/empty-reply-alone"),
    ("dispatch/no-parameters", "dispatch/blank-arguments"),
    ("provider/rate-limit", "edge/endless-rate-limit"),
    ("approval/denied", "approval/changed-arguments"),
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_hardened(example, tmp_path):
    skipped = SKIPPED if example in ASYNC else (*SKIPPED, *CANCELLED)
    chosen = share_of(example, CATALOGUE, TWINS)
    expected = {name: "skipped" if name.startswith(skipped) else "pass" for name in chosen}
    assert outcomes(run(f"examples.{example}:hardened", expected, tmp_path)) == expected


def test_a_restart_gives_a_runaway_no_new_allowance():
    scenario = load_scenarios(["loop/runaway"])[0].changed(
        faults=[{"fault": "runaway"}, {"fault": "crash", "after": 20}]
    )
    assert agentchaos.run(scenario, target="examples.plain_sdk:hardened").exit_code == 0
