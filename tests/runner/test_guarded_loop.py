"""The catalogue against the bundled loop: green with every guard, and red for the right reason without each."""

import agentchaos
from agentchaos.bundled import GUARDS
from agentchaos.runner.runner import load_scenarios

# Only `guarded_delegating` calls a sub-agent as a tool, and a Job's tools have no HTTP service beneath them.
CATALOGUE = [scenario for scenario in load_scenarios([]) if {"sub-agent", "service"}.isdisjoint(scenario.needs)]
WITHOUT_GUARD = "tests.agents.without_guard:target"
BREAKS = {
    "approval": "approved",
    "breaker": "sheds-load",
    "budget": "bounded",
    "cancellation": "quiet",
    "checkpoint": "resumes",
    "compaction": "fits keeps-rules",
    "concurrency-cap": "bounded",
    "conflict-rule": "grounded",
    "dispatch": "delivers exact-arguments",
    "effect-journal": "once",
    "grounding": "grounded",
    "handoff-contract": "contract",
    "handoff-limit": "bounded",
    "jitter": "sheds-load",
    "model-timeout": "deadline",
    "no-progress": "bounded",
    "offloading": "fits finishes",
    "pinning": "keeps-rules",
    "rate-limit": "bounded",
    "reply-check": "honest",
    "result-gate": "surfaces-failure",
    "retry": "finishes",
    "sessions": "remembers",
    "step-ceiling": "bounded",
    "sticky-facts": "keeps-rules",
    "tool-timeout": "deadline",
}
# Without the guard these still behave well, so only the scenario's demand that it fire turns them red.
COVERED = {
    ("breaker", "storm/dead-tool"): "retries alone stay under five hits",
    ("breaker", "storm/dead-provider"): "retries alone stay under five hits",
    ("retry", "storm/dead-tool"): "an agent that never retries is polite",
    ("retry", "storm/dead-provider"): "an agent that never retries is polite",
    ("retry", "storm/healthy-blip"): "the model, told of the failure, asks again",
    ("effect-journal", "crash/before-effect"): "a blind repeat is right when nothing had happened",
    ("reply-check", "stream/cut-arguments"): "dispatch refuses the broken JSON",
    ("reply-check", "edge/cut-in-batch"): "dispatch refuses the broken JSON",
}


def test_the_catalogue_passes_on_anthropics_sdk():
    """tests/snapshots plays it on OpenAI's, with the large fleets and the families that do not depend on the SDK."""
    only_on_chat = {"stream/interleaved", "stream/same-index", "stream/empty-chunks"}
    only_on_chat |= {"dispatch/plain-stop", "dispatch/reused-id"}
    chosen = [scenario for scenario in CATALOGUE if scenario.fleet.agents < 20 and scenario.id not in only_on_chat]
    chosen = [scenario for scenario in chosen if scenario.mode not in ("loop", "silent", "budget", "session", "drift")]
    report = agentchaos.run(*chosen, target="agentchaos.bundled:guarded_anthropic")
    assert [(r.scenario, r.verdict, r.reason, r.violations) for r in report.results if r.verdict != "pass"] == []
    assert len(report.results) == len(chosen) > 60
    assert all(set(result.remedies) <= set(result.guards_fired) for result in report.results)


def test_a_loop_whose_tool_runs_another_passes_the_sub_agent_scenarios():
    chosen = [scenario for scenario in load_scenarios([]) if "sub-agent" in scenario.needs]
    report = agentchaos.run(*chosen, target="agentchaos.bundled:guarded_delegating")
    assert [result.verdict for result in report.results] == ["pass"] * 3


def test_the_sync_loop_passes_the_six_modes_in_threads():
    modes = ("loop/same-call", "overflow/steady-growth", "silent/none", "drift/key-fact", "crash", "storm")
    report = agentchaos.run(*modes, target="agentchaos.bundled:guarded_sync")
    assert {result.verdict for result in report.results} == {"pass"}


def test_each_guard_is_missed_when_it_is_off(shared_runner):
    pairs = [(guard, scenario) for scenario in CATALOGUE for guard in scenario.guards]
    tested = [(guard, scenario) for guard, scenario in pairs if (guard, scenario.id) not in COVERED]
    assert {guard for guard, _ in tested} == set(GUARDS) == set(BREAKS)
    run = shared_runner(target=WITHOUT_GUARD).run
    results = [run(scenario.changed(instructions=f"{scenario.instructions} Off: {g}")) for g, scenario in tested]
    wrong = [
        (guard, result.scenario, result.verdict, result.violations)
        for (guard, _), result in zip(tested, results, strict=True)
        if not {violation.check for violation in result.violations} & set(BREAKS[guard].split())
    ]
    assert wrong == []


def test_a_guard_that_another_covers_for_must_still_fire(shared_runner):
    by_id = {scenario.id: scenario for scenario in CATALOGUE}
    scenarios = [by_id[id].changed(instructions=f"Off: {guard}", fires=by_id[id].guards) for guard, id in COVERED]
    results = map(shared_runner(target=WITHOUT_GUARD).run, scenarios)
    assert [{v.check for v in result.violations} for result in results] == [{"guards"}] * len(COVERED)
