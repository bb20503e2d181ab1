import pytest

from agentchaos import faults
from agentchaos import history as h
from agentchaos.checks.judge import judge
from agentchaos.checks.real_time import outrun_doubt
from agentchaos.results import Violation
from tests.checks.histories import Story


def verdict(story):
    result = judge(story.history, story.scenario, ["deadline", "once", "finishes"])
    return result.verdict, result.reason


@pytest.mark.parametrize(
    ("outrun", "faulted", "expected"), [(True, False, "inconclusive"), (False, False, "fail"), (True, True, "fail")]
)
def test_a_long_wait_is_in_doubt_only_if_the_clock_outran_what_the_agent_waited_for(outrun, faulted, expected):
    story = Story(faults=[faults.Timeout(tool="lookup_order")])
    story.start()
    started = story.begin(story.call("lookup_order"))
    if faulted:
        story.add(h.FaultFired, fault="timeout", on=started.seq)
    story.add(h.RealTime, beside="another process", outrun=outrun)
    story.now = 5000
    story.add(h.ToolEnded, execution=started.seq, outcome="ok", text="result")
    story.reply()
    story.end()
    found, reason = verdict(story)
    assert found == expected
    assert ("real_io_seconds" in reason) == (expected == "inconclusive")


@pytest.mark.parametrize(("writes", "expected"), [(1, "inconclusive"), (2, "fail")])
def test_a_run_past_its_real_limit_is_inconclusive_unless_it_did_harm(writes, expected):
    story = Story()
    story.start()
    reply = story.call("send_refund")
    story.add(h.RealTime, beside="another process", outrun=True)
    for _ in range(writes):
        story.run(reply)
    story.add(h.Halted, cause="real-time", detail="raise max_real_seconds")
    assert verdict(story) == (expected, "raise max_real_seconds" if writes == 1 else "")


@pytest.mark.parametrize(
    ("check", "events", "in_doubt"),
    [
        pytest.param("once", (0, 2), False, id="an effect happened however time ran"),
        pytest.param("polite-retries", (0, 2), True, id="a wait across the jump"),
        pytest.param("polite-retries", (2, 3), False, id="a wait after it"),
        pytest.param("deadline", (3,), True, id="a halt whose wait has no known start"),
        pytest.param("finishes", (2, 3), True, id="a run may have been set back at any time"),
    ],
)
def test_a_jump_of_the_clock_unsettles_only_what_time_could_have_caused(check, events, in_doubt):
    story = Story()
    story.start()
    story.add(h.RealTime, beside="another process", outrun=True)
    story.reply()
    assert bool(outrun_doubt(story.history, Violation(check=check, message="", events=events))) == in_doubt
