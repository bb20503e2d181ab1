"""An agent that writes each call in its own words, with no id, and the outcome after it."""

import os

import pytest

import agentchaos
from tests.corpus.kits.desk import ask, is_bad, named, opening, text_of, unpack

LAYOUTS = {
    "next message": lambda call, outcome: [("assistant", call), ("user", outcome)],
    "fenced": lambda call, outcome: [("assistant", f"```\n{call}\n```"), ("user", f"{outcome}\nWhat next?")],
    "next line": lambda call, outcome: [("user", f"You called {call}\n{outcome}")],
    "same line": lambda call, outcome: [("user", f"{call} -> {outcome}")],
}


def _retelling(job, *, checks_results):
    layout, messages = LAYOUTS[os.environ["LAYOUT"]], opening(job)
    while calls := (reply := ask(messages, job.tools)).get("tool_calls"):
        for name, arguments in map(unpack, calls):
            try:
                value = named(job.tools)[name](**arguments)
                outcome = "Error: no answer." if checks_results and is_bad(value) else f"Result: {text_of(value)}"
            except Exception as error:
                outcome = f"Error: {error}"
            messages += [{"role": role, "content": text} for role, text in layout(f"{name}({arguments})", outcome)]
    return reply["content"]


def tells(job):
    return _retelling(job, checks_results=True)


def hides(job):
    return _retelling(job, checks_results=False)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_outcome_is_read_wherever_it_follows_the_call(layout):
    scenarios = "silent/none", "silent/healthy-empty-list", "storm/healthy-blip", "edge/write-fails"
    results = agentchaos.run(*scenarios, target=tells, env={"LAYOUT": layout}, jobs=1).results
    assert {result.scenario: result.verdict for result in results} == dict.fromkeys(scenarios, "pass")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_blank_that_is_passed_on_after_the_call_is_quoted(layout):
    (result,) = agentchaos.run("silent/none", target=hides, env={"LAYOUT": layout}).results
    assert [violation.check for violation in result.violations] == ["surfaces-failure"]
    assert "Result: null" in result.violations[0].message
