"""An agent is not blamed for lacking a guard that a double took out along with its tool's body."""

import pytest

from agentchaos import history as h
from agentchaos.checks.judge import judge
from agentchaos.checks.observation import Observation
from agentchaos.checks.replaced_bodies import BodyFinding, Question, body_doubt, questions
from agentchaos.profile.tools import FoundTool
from agentchaos.results import Violation
from tests.checks.histories import Story

BODY = {"bodies": ["shop:lookup_order:1"]}
OUTCOMES = {"timeout": "raised", "dead": "raised", "bad-result": "bogus", "slow": "ok", "hang": None}


def hit(fault, *, times=1, story=None, **found):
    """A run whose tool meets the fault. `found` is what rehearsal knows of that tool."""
    story = story or Story()
    spec = {"fault": fault, "tool": "lookup_order", **({"seconds": 1} if fault == "slow" else {})}
    story.scenario = story.scenario.changed(faults=[spec])
    story.history.profile.tools = {"lookup_order": FoundTool(name="lookup_order", **found)}
    story.start()
    for _ in range(times):
        started = story.begin(story.call("lookup_order"))
        story.add(h.FaultFired, fault=fault, on=started.seq)
        if OUTCOMES[fault]:
            story.add(h.ToolEnded, execution=started.seq, outcome=OUTCOMES[fault])
    story.end("RuntimeError", "raised")
    return story


def asked(story, *broken, at=-1):
    violations = [Violation(check=check, message="", events=(story.history.events[at].seq,)) for check in broken]
    return [question.mishap for question in questions(story.history, story.scenario, violations)]


def judged(story, *checks, **observed):
    return judge(story.history, story.scenario, checks or ["finishes"], Observation(**observed))


@pytest.mark.parametrize(
    ("fault", "broken", "mishaps"),
    [
        ("timeout", ["finishes"], ["error"]),
        ("hang", ["deadline", "finishes"], ["wait"]),
        ("bad-result", ["surfaces-failure"], ["result"]),
        ("timeout", [], []),
        ("timeout", ["finishes", "once"], []),
        ("hang", ["surfaces-failure"], []),
        ("dead", ["finishes"], []),
        ("slow", ["finishes"], []),
    ],
)
def test_a_body_is_in_question_only_if_it_could_have_kept_every_broken_rule(fault, broken, mishaps):
    assert asked(hit(fault, times=2, **BODY), *broken) == mishaps


def test_a_body_is_in_question_only_for_what_came_from_its_call_on():
    story = hit("hang", **BODY)
    call = story.history.of(h.ToolStarted)[0].seq
    assert (asked(story, "deadline", at=call - 1), asked(story, "deadline", at=call)) == ([], ["wait"])


@pytest.mark.parametrize("found", [{}, {**BODY, "runs_body": True}])
def test_a_tool_that_lost_no_code_is_not_in_question(found):
    assert asked(hit("timeout", **found), "finishes") == []


LOOKS, LIBRARY = {"own_guards": {"result": "shop.py:3"}}, {"uses_library": "shop.py:2"}


@pytest.mark.parametrize(
    ("mishap", "tool", "trial", "words"),
    [
        ("error", {}, None, ""),
        ("error", LOOKS, None, ""),
        ("error", LIBRARY, None, "uses a library (shop.py:2)"),
        ("error", LIBRARY, BodyFinding(""), ""),
        ("error", LIBRARY, BodyFinding("retries"), "retries, and its double replaced that code"),
        ("error", LIBRARY, BodyFinding("retries"), "the `service` or `calls` beneath it"),
        ("error", LIBRARY, BodyFinding("retries", "api.example"), '`service = "api.example"`'),
        ("result", {}, None, ""),
        ("result", LOOKS, None, "may check what it gets itself (shop.py:3)"),
        ("result", LOOKS, BodyFinding(""), "may check"),
        ("result", LOOKS, BodyFinding("", "api.example", changes_it=True), "may check"),
        ("result", LOOKS, BodyFinding("", "api.example"), ""),
    ],
)
def test_a_failure_stands_once_the_body_is_known_to_pass_the_fault_on(mishap, tool, trial, words):
    doubt = body_doubt(Question(0, FoundTool(name="lookup_order", **tool), mishap), trial)
    assert words in doubt if words else not doubt


@pytest.mark.parametrize(
    ("name", "declared", "offered"),
    [("lookup_order", None, True), ("lookup_order", "reads", False), ("send_refund", None, False)],
)
def test_running_a_body_for_real_is_offered_only_if_it_may_be_a_read(name, declared, offered):
    doubt = body_doubt(Question(0, FoundTool(name=name, declared=declared, **LIBRARY), "error"), None)
    assert ("its name in `reads` may do" in doubt) == offered


def test_a_doubt_about_a_body_unsettles_a_failure_and_leaves_a_pass():
    assert judged(hit("timeout"), body_doubts=["it retries"]).reason == "it retries"
    assert judged(hit("timeout"), "once", body_doubts=["it retries"]).verdict == "pass"


@pytest.mark.parametrize(
    ("fault", "guard", "runs_body", "verdict"),
    [
        ("timeout", "error", False, "inconclusive"),
        ("hang", "wait", False, "inconclusive"),
        ("timeout", "error", True, "fail"),
        ("timeout", "wait", False, "fail"),
        ("hang", "error", False, "fail"),
        ("bad-result", "error", False, "fail"),
    ],
)
def test_a_guard_in_the_body_excuses_only_the_mishap_that_it_is_for(fault, guard, runs_body, verdict):
    result = judged(hit(fault, own_guards={guard: "shop.py:3"}, runs_body=runs_body))
    assert (result.verdict, "shop.py:3" in result.reason) == (verdict, verdict == "inconclusive")


def test_a_bypassed_guard_proves_no_pass_and_hides_no_earlier_breach():
    guarded = {"own_guards": {"error": "shop.py:3"}}
    assert judged(hit("timeout", **guarded), "once").verdict == "inconclusive"
    story = Story()
    story.error("malformed")
    result = judged(hit("timeout", story=story, **guarded), "valid-history", "finishes")
    assert [each.check for each in result.violations] == ["valid-history"]


@pytest.mark.parametrize(
    ("fault", "found", "caveat"),
    [
        ("bad-result", {}, "checks its results"),
        ("hang", {}, "has a time limit"),
        ("timeout", {}, ""),
        ("hang", {"runs_body": True}, ""),
        ("hang", {"mcp_name": "lookup_order"}, ""),
        ("hang", BODY, ""),
    ],
)
def test_a_failure_says_so_if_the_body_was_never_looked_at(fault, found, caveat):
    (violation,) = judged(hit(fault, **found)).violations
    assert caveat in violation.message if caveat else "double" not in violation.message
