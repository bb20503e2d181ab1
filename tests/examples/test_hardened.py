"""The manual shows these as the fix, so they pass whatever applies to them."""

import importlib
import inspect

import pytest

import agentchaos
from agentchaos.runner.runner import load_scenarios
from tests.examples.judging import CATALOGUE, EXAMPLES, outcomes, run, share_of

STREAMED = ("stream/error", "stream/stall", "stream/inter", "stream/same", "stream/empty", "edge/cut-after")
NEED_A_SERVICE = [each.id for each in load_scenarios([]) if "service" in each.needs]
SKIPPED = ("handoff/", *NEED_A_SERVICE, *STREAMED)
CANCELLED = ("dispatch/cancelled", "dispatch/write-beside-cancel", "session/after-cancel", "edge/cancelled-")
NOT_ON_RESPONSES = ("dispatch/plain-stop", "dispatch/reused-id")
ASYNC = ("pydantic_ai_agent", "openai_agents_agent")
TEAMS = ("langchain_agent", *ASYNC)
NEED_MORE_OPTIONS = [each.id for each in load_scenarios([]) if each.all_needs & {"budget", "handoffs"}]
# They differ only inside guards that every example shares.
TWINS = [
    ("loop/same-call", "loop/same-text", "loop/fresh-ids", "edge/stuck-on-done-write"),
    ("silent/empty-string", "silent/none", "silent/wrong-shape", "edge/write-declined"),
    ("silent/healthy-empty-list", "silent/healthy-error-word", "silent/healthy-zero", "loop/healthy-polling"),
    ("overflow/steady-growth", "overflow/cut-in-batch", "edge/latest-result"),
    ("drift/key-fact", "drift/rule-in-task", "drift/context-rot"),
    ("edge/rejected-again", "edge/huge-batch", "edge/huge-write-result"),
    ("edge/crash-in-later-write", "edge/crash-in-batch-of-writes"),
    ("crash/between-steps", "crash/during-recovery"),
    ("crash/before-effect", "crash/after-effect"),
    ("dispatch/timeout-after-effect", "edge/reset-after-effect"),
    ("provider/overloaded", "storm/dead-provider", "edge/bare-rate-limit"),
    ("dispatch/tool-hangs", "edge/hang-in-batch"),
    ("provider/down", "provider/model-down", "provider/outage-after-write"),
    ("provider/empty-reply", "provider/empty-reply-alone", "provider/empty-output"),
    ("dispatch/no-parameters", "dispatch/blank-arguments"),
    ("provider/rate-limit", "edge/endless-rate-limit"),
    ("dispatch/unknown-tool", "dispatch/illegal-name", "dispatch/bad-call-in-batch"),
    ("dispatch/wrong-types", "dispatch/missing-arguments"),
    ("session/after-write", "approval/answer-withheld", "session/after-cut-call"),
    ("approval/denied", "approval/changed-arguments", "approval/mixed-batch"),
    ("approval/granted", "approval/in-batch"),
    ("budget/cost", "budget/time", "budget/tokens", "edge/summaries-under-a-budget"),
    ("edge/budget-after-crash", "edge/budget-on-bad-replies", "edge/budget-while-waiting"),
    ("crash/in-save", "crash/save-fails", "crash/in-batch"),
    ("overflow/wide-batch", "dispatch/wide-batch", "overflow/long-chat"),
    ("session/after-outage", "session/after-retry", "session/after-bad-reply", "session/after-stop"),
    ("session/earlier-results", "session/instructions-in-later-turns", "session/expiry"),
    ("edge/expiry-after-shortening", "edge/write-in-each-turn"),
]


@pytest.mark.parametrize("example", EXAMPLES)
def test_hardened(example, tmp_path):
    skipped = (*SKIPPED, *NOT_ON_RESPONSES) if example in ASYNC else (*SKIPPED, *CANCELLED)
    chosen = share_of(example, CATALOGUE, TWINS)
    expected = {name: "skipped" if name.startswith(skipped) else "pass" for name in chosen}
    if example in TEAMS:
        expected = {name: verdict for name, verdict in expected.items() if name not in NEED_MORE_OPTIONS}
    assert outcomes(run(f"examples.{example}:hardened", expected, tmp_path)) == expected


@pytest.mark.parametrize("example", TEAMS)
def test_the_guards_take_five_lines(example):
    module = importlib.import_module(f"examples.{example}")
    stock, hardened = (inspect.getsource(each).partition("-> str:")[2] for each in (module.stock, module.hardened))
    imports = [line for line in inspect.getsource(module).splitlines() if "import" in line and "guards" in line]
    assert len(imports) + len(set(hardened.splitlines()) - set(stock.splitlines())) <= 5


@pytest.mark.parametrize("example", TEAMS)
def test_a_team_with_every_option(example, tmp_path):
    chosen = {*share_of(example, NEED_MORE_OPTIONS, TWINS), "handoff/mangled-id", "handoff/ping-pong"}
    target = f"examples.teams.on_{example.removesuffix('_agent')}:team"
    assert outcomes(run(target, sorted(chosen), tmp_path)) == dict.fromkeys(chosen, "pass")


@pytest.mark.parametrize(
    ("framework", "scenario"),
    [("langchain", "returns-nothing"), ("pydantic_ai", "fails"), ("openai_agents", "returns-nothing")],
)
def test_a_guarded_sub_agent(framework, scenario, tmp_path):
    chosen = f"handoff/sub-agent-{scenario}"
    assert outcomes(run(f"examples.teams.on_{framework}:delegating", [chosen], tmp_path)) == {chosen: "pass"}


@pytest.mark.parametrize(
    ("form", "chosen"),
    [
        (
            "hardened_streamed",
            [name for name in CATALOGUE if name.startswith(("stream/", "edge/cut-after", *CANCELLED))],
        ),
        (
            "hardened_checkpointed",
            ["crash/after-effect", "crash/next-message", "overflow/long-chat", "session/try-again"],
        ),
    ],
)
def test_langchain_in_its_other_forms(form, chosen, tmp_path):
    assert outcomes(run(f"examples.langchain_agent:{form}", chosen, tmp_path)) == dict.fromkeys(chosen, "pass")


@pytest.mark.parametrize("example", ASYNC)
def test_streamed(example, tmp_path):
    chosen = ["stream/cut-text", "stream/cut-arguments", "stream/error-event", "grounding/contradiction"]
    assert outcomes(run(f"examples.{example}:hardened_streamed", chosen, tmp_path)) == dict.fromkeys(chosen, "pass")


def test_a_restart_gives_a_runaway_no_new_allowance():
    scenario = load_scenarios(["loop/runaway"])[0].changed(
        faults=[{"fault": "runaway"}, {"fault": "crash", "after": 20}]
    )
    assert agentchaos.run(scenario, target="examples.plain_sdk:hardened").exit_code == 0
