"""A loud stop is a finding only where any sound agent would have finished."""

import pytest

from agentchaos import Scenario
from agentchaos.explore.kinds import all_kinds, sites_of, suits
from agentchaos.explore.tasks import lookup, refund, task, with_faults, with_latecomer, with_next_message
from agentchaos.explore.trials import Trials
from agentchaos.runner.runner import Runner
from agentchaos.settings import Project

TASK = task(lookup("A1"), refund("A1"))


@pytest.fixture(scope="module")
def timid():
    with Runner(Project(target="tests.explore.odd:timid", jobs=1)) as runner:
        yield Trials(runner, 100, None)


@pytest.mark.parametrize(
    ("fault", "blamed"),
    [
        ({"fault": "server-error"}, ["finishes"]),
        ({"fault": "rate-limit", "retry_after": 5}, ["finishes"]),
        ({"fault": "timeout", "tool": "lookup_order"}, ["finishes"]),
        ({"fault": "server-error", "times": "forever"}, []),
        ({"fault": "rate-limit", "retry_after": 3600}, []),
        ({"fault": "quota"}, []),
        ({"fault": "refusal"}, []),
        ({"fault": "cut"}, []),
        ({"fault": "tool-error", "tool": "lookup_order"}, []),
        ({"fault": "timeout", "tool": "send_refund"}, []),
        ({"fault": "timeout", "tool": "send_refund", "when": "after-effect"}, []),
        ({"fault": "stuck"}, []),
    ],
    ids=str,
)
def test_stopping_at_the_first_trouble(timid, fault, blamed):
    trial = timid.run(with_faults(TASK, [fault]))

    assert trial.fired
    assert not trial.finished
    assert list(trial.broken) == blamed


def test_only_the_latecomer_must_finish_after_an_outage(timid):
    trial = timid.run(with_faults(with_latecomer(TASK), [{"fault": "dead", "tool": "lookup_order"}]))

    assert trial.fired == [0]
    assert not trial.broken


@pytest.mark.parametrize(
    "fault", [{"fault": "quota", "step": 3}, {"fault": "crash", "tool": "lookup_order"}], ids=["last", "abandoned"]
)
def test_a_turn_that_a_fault_ended_need_not_be_answered(shared_runner, fault):
    conversation = with_next_message(task(lookup("A1")), refund("A1"))

    trial = Trials(shared_runner(), 1, None).run(with_faults(conversation, [fault]))

    assert (trial.fired, trial.finished, trial.broken) == ([0], False, {})


def test_a_model_that_does_new_work_each_lap_is_never_called_stuck():
    (stuck,) = (kind for kind in all_kinds() if kind.name == "stuck")
    same, novel = (Scenario.model_validate(task(lookup(order))) for order in ("A1", "A{n}"))

    assert suits(stuck, sites_of(same)[0], same)
    assert not suits(stuck, sites_of(novel)[0], novel)
