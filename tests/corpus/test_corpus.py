"""The labels and their rules. `python -m tests.corpus` plays the agents."""

import pytest

from tests.corpus.expectations import (
    CORPUS,
    FALSE_ALARM,
    FALSE_PASS,
    UNPROVEN,
    Expectation,
    read_corpus,
)

AGENTS = read_corpus()


def test_at_most_one_sound_agent_in_five_needs_a_setting():
    sound = [agent for agent in AGENTS.values() if not agent.flaw]
    assert sum(bool(agent.setting) for agent in sound) <= len(sound) / 5


def test_an_agent_has_a_flaw_exactly_when_a_scenario_should_catch_it():
    assert [name for name, a in AGENTS.items() if bool(a.flaw) != bool(a.must_fail)] == []


def test_every_file_of_agents_has_its_expectations():
    files = {path for path in CORPUS.glob("*/[!_]*.py") if path.parent.name != "kits"}
    assert files == {CORPUS / f"{name.partition(':')[0]}.py" for name in AGENTS}


@pytest.mark.parametrize(
    ("scenario", "verdict", "broken_checks", "mistake"),
    [
        ("crash/flaw", "fail", {"once", "resumes"}, None),
        ("crash/flaw", "pass", set(), FALSE_PASS),
        ("crash/flaw", "fail", {"finishes"}, UNPROVEN),
        ("crash/flaw", "inconclusive", set(), UNPROVEN),
        ("crash/flaw", "skipped", set(), UNPROVEN),
        ("crash/other", "pass", set(), None),
        ("crash/other", "fail", {"once"}, FALSE_ALARM),
        ("crash/other", "inconclusive", set(), FALSE_ALARM),
        ("crash/other", "skipped", set(), None),
        ("loop/named", "skipped", set(), UNPROVEN),
    ],
)
def test_which_results_are_mistakes(scenario, verdict, broken_checks, mistake):
    expectation = Expectation(
        must_fail={"crash/flaw": "once"},
        must_pass=["crash", "loop/named"],
    )
    assert expectation.mistake(scenario, verdict, broken_checks) == mistake
