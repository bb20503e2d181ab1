"""The fixture judges every safety rule, and leaves to a test what it can see for itself."""

from pathlib import Path

TESTS = """
import pytest
from tests.agents import plain

def pay_twice(chaos):
    chaos.model.call("send_refund", order_id="A1", amount=40).say("Refunded.")
    return chaos.run(plain.loop, chaos.job(), lambda tool, arguments: tool(**arguments) and tool(**arguments))

def test_unnoticed(chaos):
    assert chaos.effects == []
    assert pay_twice(chaos) == "Refunded."

def test_counted(chaos):
    pay_twice(chaos)
    assert len(chaos.effects) == 2

def test_caught(chaos):
    pay_twice(chaos)
    with pytest.raises(AssertionError):
        chaos.expect("once")

def test_own_words(chaos):
    chaos.model.say("Hello.")
    assert chaos.run(lambda job: plain.loop(job) and "Sorry.", chaos.job()) == "Sorry."
"""


def test_unseen_harm_fails_a_test_and_any_other_breach_is_a_warning(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(TESTS)
    result = pytester.runpytest_subprocess("-p", "agentchaos.plugin", "-W", "error::pytest.PytestWarning")
    result.assert_outcomes(passed=3, failed=1, warnings=2)
    result.stdout.fnmatch_lines(["*_ test_unnoticed _*", "*took effect 2 times*", "*::test_counted", '*expect("once")'])
    result.stdout.fnmatch_lines(["*::test_own_words", '*chaos.expect("honest")'])
