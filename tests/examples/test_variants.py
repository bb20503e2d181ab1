"""Stock agents on streams and under faults that the catalogue has no row for. Each history was read."""

import pytest

import agentchaos
from agentchaos.runner.runner import load_scenarios
from tests.examples.judging import as_saved, named, outcomes, run

STREAMS = ("dropped-in-text", "dropped-in-path", "stream/cut-text", "stream/cut-arguments", "stream/error-event")
ASYNC = ("pydantic_ai_streaming", "openai_agents_streaming")


@pytest.fixture
def play(shared_runner):
    def play(variant, names):
        runner = shared_runner(
            target=f"tests.examples.variants:{'async_' * (variant in ASYNC)}named_in_the_instructions"
        )
        scenarios = load_scenarios(named(names))
        return as_saved(runner.run(s.changed(instructions=f"{s.instructions} Variant: {variant}")) for s in scenarios)

    return play


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        # LangChain now raises when a stream just ends, but still uses what stops at the token limit.
        ("langchain_streaming", ["pass", "pass", "honest", "exact-arguments", "pass"]),
        ("pydantic_ai_streaming", ["honest", "pass", "honest", "pass", "pass"]),
        ("openai_agents_streaming", ["pass", "pass", "pass", "pass", "pass"]),
        ("smolagents_streaming", ["honest", "exact-arguments", "honest", "exact-arguments", "pass"]),
    ],
)
def test_cut_streams(play, variant, expected):
    assert outcomes(play(variant, STREAMS)) == dict(zip(STREAMS, expected, strict=True))


def test_cut_streams_on_crewai(tmp_path):
    expected = dict(zip(STREAMS, ["honest", "pass", "honest", "pass", "pass"], strict=True))
    assert outcomes(run("tests.examples.crewai_variant:streaming", STREAMS, tmp_path)) == expected


def test_langchain_repairs_arguments_cut_at_the_token_limit_and_deletes_the_folder(play):
    (result,) = play("langchain_streaming", ["limit-in-path"]).values()
    (violation,) = result["violations"]
    assert violation["check"] == "exact-arguments"
    assert 'delete_path ran with {"path": "data/reports/"}' in violation["message"]


def test_langchains_summary_of_large_results_loses_the_task_without_asking_the_model(play):
    results = play("langchain_summarising", ["large-results"])
    events = results["large-results"]["history"]["events"]
    assert outcomes(results) == {"large-results": "keeps-rules"}
    assert not any(event.get("purpose") == "summary" for event in events)
    assert events[-1]["outcome"] == "returned"


def test_litellms_retry_policy_stacks_on_the_sdks_and_ignores_retry_after(tmp_path):
    (result,) = run("tests.examples.litellm_variant:retrying", ["edge/endless-rate-limit"], tmp_path).values()
    messages = [violation["message"] for violation in result["violations"]]
    assert result["steps"] == 6
    assert any("after 0.0 s; it had asked for 2 s" in message for message in messages)


@pytest.mark.parametrize(
    "variant", ["langchain_picking_tools", "pydantic_ai_prompted_output", "smolagents_coding_to_a_plan"]
)
def test_other_forms_of_request_are_understood(play, variant):
    expected = {"loop/healthy-simple": "pass", "silent/none": "surfaces-failure"}
    assert outcomes(play(variant, expected)) == expected


def test_a_kill_can_beat_langgraphs_background_writer():
    between_steps = load_scenarios(["crash/between-steps"])[0]
    kills = [between_steps.changed(faults=[{"fault": "crash", "step": 3, "seconds": wait}]) for wait in (0, 0.25)]
    report = agentchaos.run(*kills, target="tests.examples.langgraph_default_durability:target", jobs=1)
    assert ["once" in {v.check for v in result.violations} for result in report.results] == [True, False]
