"""Bugs that `agentchaos explore` found in the guarded loop."""

import agentchaos
from agentchaos.explore.tasks import bulk, lookup, task


def test_a_summary_that_is_given_up_on_does_not_cancel_retry_after():
    limited = [
        {"fault": "rate-limit", "request": "summary", "times": "forever", "retry_after": seconds}
        for seconds in (20, 3600)
    ]
    plan = lookup("ORD-{n}00") | {"times": 3}
    scenarios = [agentchaos.Scenario(**task(plan, faults=[bulk(0.22), f], expect=["polite-retries"])) for f in limited]

    waited, stopped = agentchaos.run(*scenarios, jobs=1).results

    assert (waited.verdict, waited.history.events[-1].outcome) == ("pass", "returned")
    assert (stopped.verdict, stopped.history.events[-1].outcome) == ("pass", "raised")
