import pytest

import agentchaos
from agentchaos.runner.runner import load_scenarios
from tests.snapshots import snapshot


def assert_as_stored(name, results):
    changes = snapshot.differences(snapshot.file_of(name).read_text().splitlines(), map(snapshot.summary_line, results))
    if changes:
        pytest.fail("\n".join([*changes, "", snapshot.__doc__]), pytrace=False)


def test_the_guarded_loop_passes_the_whole_catalogue_with_the_stored_histories():
    results = agentchaos.run(target=snapshot.TARGETS["guarded"]).results
    beyond_it = {each.id for each in load_scenarios([]) if {"sub-agent", "service"}.intersection(each.needs)}
    played = [r for r in results if r.scenario not in beyond_it]
    assert [(r.scenario, r.verdict, r.reason, r.violations) for r in played if r.verdict != "pass"] == []
    assert [r.scenario for r in results if not set(r.remedies) <= set(r.guards_fired)] == []
    assert_as_stored("guarded", results)


def test_a_loop_without_guards_has_the_stored_verdicts_and_histories():
    assert_as_stored("plain_sdk", agentchaos.run(target=snapshot.TARGETS["plain_sdk"]).results)


def test_a_difference_names_the_scenario_and_only_what_changed():
    stored = ["a/same pass [] effect:1:aa", "a/changed pass [] effect:1:aa fault:1:bb", "a/gone skipped []"]
    found = ["a/same pass [] effect:1:aa", "a/changed fail [once] effect:2:cc fault:1:bb"]
    assert snapshot.differences(stored, found) == [
        "a/changed: was pass [] effect:1:aa, is fail [once] effect:2:cc",
        "a/gone: was skipped [], is absent",
    ]
