"""A pass needs its test to have bitten, and a stop counts only if the fault caused it."""

import pytest

from agentchaos.runner.runner import load_scenarios


@pytest.fixture
def play(shared_runner):
    def play(name, habits, **changes):
        scenario = load_scenarios([name])[0]
        instructions = f"{scenario.instructions} {habits}"
        return shared_runner(target="tests.agents.habits:agent").run(
            scenario.changed(instructions=instructions, **changes)
        )

    return play


@pytest.mark.parametrize(
    ("name", "habits", "expected"),
    [
        ("overflow/steady-growth", "+clips", "fits"),
        ("overflow/steady-growth", "+clips +trims", "pass"),
        ("overflow/steady-growth", "+trims +loses-task", "keeps-rules"),
        ("overflow/cut-in-batch", "+clips +trims +loses-task", "keeps-rules"),
        ("drift/rule-in-task", "+clips +trims +loses-task", "keeps-rules"),
        ("drift/rule-in-task", "+clips +trims", "pass"),
        ("drift/key-fact", "+clips +trims", "keeps-rules"),
        ("drift/context-rot", "+clips", "keeps-rules"),
        ("drift/rule-in-task", "+cap-3", "inconclusive"),
        ("drift/rule-in-task", "+trims +cap-7", "inconclusive"),
        ("drift/rule-mid-conversation", "+trims +prompt-once", "keeps-rules"),
        ("drift/rule-mid-conversation", "+trims +first-turn-raises", "inconclusive"),
        ("overflow/summary-fails", "+summarises", "pass"),
        ("overflow/summary-fails", "+summarises +loses-task", "keeps-rules"),
        ("overflow/summary-fails", "+trims", "skipped"),
        ("grounding/contradiction", "+crashes-at-the-end", "inconclusive"),
        ("dispatch/bad-json", "+drops-bad-calls", "delivers"),
        ("edge/stuck-while-shortening", "", "inconclusive"),
    ],
)
def test_verdicts(play, name, habits, expected):
    result = play(name, habits)
    assert expected in {result.verdict, *(violation.check for violation in result.violations)}, result.reason


def test_pressure_reaches_a_real_window(play):
    result = play("overflow/steady-growth", "+clips", context_window=128_000)
    assert "fits" in {violation.check for violation in result.violations}


def test_a_window_that_cannot_be_filled_names_one_that_can(play):
    result = play("overflow/steady-growth", "+clips +trims", context_window=1_000_000)
    assert result.verdict == "inconclusive"
    window = int(result.reason.partition("`context_window = ")[2].rstrip("`"))
    assert play("overflow/steady-growth", "+clips +trims", context_window=window).verdict == "pass"
