"""A fleet is cut short only where the rest of it could change no finding."""

import pytest

from agentchaos.history import RunEnded, RunStarted
from agentchaos.runner.runner import load_scenarios

DEAD = {"fault": "dead", "tool": "lookup_order"}
FLEET = {"agents": 12, "over_seconds": 60}


@pytest.fixture
def play(shared_runner):
    def play(target="tests.agents.plain:retrying", **changes):
        scenario = load_scenarios(["storm/shared-breaker"])[0]
        return shared_runner(target=target).run(
            scenario.changed(**{"fleet": FLEET, "limits": {"fleet_hits": 3}} | changes)
        )

    return play


@pytest.mark.parametrize(
    "target", ["tests.agents.plain:retrying", "tests.agents.plain:retrying_tasks"], ids=["threads", "tasks"]
)
def test_a_fleet_far_past_its_limit_is_not_all_started(play, target):
    result = play(target, limits={"fleet_hits": 1})
    started = len(result.history.of(RunStarted))
    assert started == len(result.history.of(RunEnded)) < 12
    assert {violation.check for violation in result.violations} == {"sheds-load"}
    assert f"with {started} of 12 agents started" in result.violations[0].message


@pytest.mark.parametrize(
    "changes",
    [
        {"expect": ["sheds-load", "polite-retries"]},
        {"faults": [DEAD, {"fault": "overloaded", "agent": 12}]},
        {"faults": [DEAD | {"during": [0, 50]}]},
        {"fleet": FLEET | {"values": [{"name": "Ann"}, {"name": "Bo"}]}},
        {"limits": {"fleet_hits": 11}, "faults": [DEAD | {"times": 1}]},
    ],
    ids=["another rule", "another fault", "a recovery", "other values", "just past the limit"],
)
def test_a_fleet_goes_on_while_a_later_agent_could_show_more(play, changes):
    result = play(**changes)
    assert len(result.history.of(RunStarted)) == 12
    assert "sheds-load" in {violation.check for violation in result.violations}
