"""The shrinker, on a runner that starts no agent: a rule about the scenario says whether it fails."""

from contextlib import closing

import pytest

from agentchaos.explore.findings import Counterexamples
from agentchaos.explore.tasks import lookup, refund, task, with_faults, with_latecomer
from agentchaos.explore.trials import Spent, Trials
from agentchaos.history import FaultFired, History
from agentchaos.results import Result, Violation

LONG_TASK = task(lookup("A{n}") | {"times": 4}, {"parallel": [lookup("B1"), lookup("B2"), lookup("B3")]}, refund("A1"))
CRASH = {"fault": "crash"}
LOST_REFUND = {"fault": "timeout", "tool": "send_refund", "when": "after-effect"}
BYSTANDERS = [{"fault": "rate-limit", "step": 1}, {"fault": "slow", "tool": "lookup_order", "seconds": 3}]


class FakeRunner:
    """Each fault fires once if the plan reaches it."""

    jobs = 1

    def __init__(self, fails):
        self._fails = fails

    def in_own_names(self, data):
        return data

    def run(self, scenario, **options):
        fired = {index: fault for index, fault in enumerate(scenario.faults) if _reaches(scenario, fault)}
        events = [FaultFired(seq=seq, fault=fired[index].name, index=index) for seq, index in enumerate(fired)]
        violations = [Violation(check="once", message="twice")] if self._fails(list(fired.values())) else []
        verdict = "fail" if violations else "pass"
        return Result(scenario="fake", mode="fake", verdict=verdict, violations=violations, history=History(events))


def _reaches(scenario, fault):
    steps = [step for number, (step, _) in enumerate(scenario.steps, 1) if fault.step in (None, number)]
    return any(fault.tool in (None, *(call.call for call in step.calls)) for step in steps)


def findings_of(fails, *failing, max_runs=200):
    with closing(Trials(FakeRunner(fails), max_runs, None)) as trials:
        findings = Counterexamples(trials, None, lambda finding: None)
        for data in failing:
            findings.consider(trials.run(data), "once")
    return findings.found


def shrunk(fails, *faults, plan=LONG_TASK):
    (finding,) = findings_of(fails, with_faults(plan, list(faults)))
    assert finding.caveat == ""
    return finding.scenario


def loses_a_refund(fired):
    return any(fault.tool == "send_refund" and getattr(fault, "when", "") == "after-effect" for fault in fired)


def calls(scenario):
    return [call.call for step, _ in scenario.steps for call in step.calls]


def test_needless_faults_steps_and_settings_go():
    scenario = shrunk(loses_a_refund, *BYSTANDERS, LOST_REFUND, plan=with_latecomer(LONG_TASK))

    assert [(fault.name, fault.tool, fault.when) for fault in scenario.faults] == [tuple(LOST_REFUND.values())]
    assert calls(scenario) == ["send_refund"]
    assert (scenario.fleet.agents, list(scenario.remember), list(scenario.expect)) == (1, [], ["once"])


def test_two_faults_that_fail_only_together_both_stay():
    def fails(fired):
        return loses_a_refund(fired) and any(fault.name == "crash" for fault in fired)

    scenario = shrunk(fails, BYSTANDERS[0], LOST_REFUND, BYSTANDERS[1], CRASH)

    assert [fault.name for fault in scenario.faults] == ["timeout", "crash"]


def test_a_fault_follows_its_step_as_the_plan_shortens():
    scenario = shrunk(lambda fired: loses_a_refund(fault for fault in fired if fault.step), LOST_REFUND | {"step": 6})

    assert (calls(scenario), scenario.faults[0].step) == (["send_refund"], 1)


def test_repeated_and_parallel_calls_become_one():
    for plan in (task(lookup("A{n}") | {"times": 9}), task({"parallel": [lookup("B1"), lookup("B2")]})):
        assert calls(shrunk(bool, BYSTANDERS[1], plan=plan)) == ["lookup_order"]


def test_a_fault_fires_as_seldom_and_as_soon_as_will_do():
    def fails(fired):
        return any(fault.most_firings >= 3 and fault.after >= 2 for fault in fired)

    (fault,) = shrunk(fails, {"fault": "server-error", "times": "forever", "after": 9}).faults

    assert (fault.times, fault.after) == (3, 2)


@pytest.mark.parametrize(
    ("culprits", "plainest"), [({"timeout", "tool-error"}, "timeout"), ({"tool-error"}, "tool-error")]
)
def test_a_fault_gives_way_to_a_plainer_relative_that_fails_too(culprits, plainest):
    def fails(fired):
        return any(fault.name in culprits for fault in fired)

    assert [fault.name for fault in shrunk(fails, {"fault": "tool-error", "tool": "lookup_order"}).faults] == [plainest]


def test_one_cause_is_one_finding():
    def fails(fired):
        return loses_a_refund(fired) or any(fault.name == "crash" for fault in fired)

    runs = [with_faults(LONG_TASK, faults) for faults in ([LOST_REFUND], [*BYSTANDERS, LOST_REFUND], [CRASH])]

    assert [[fault.name for fault in f.scenario.faults] for f in findings_of(fails, *runs)] == [["timeout"], ["crash"]]


def test_a_failure_that_does_not_come_again_says_so():
    outcomes = iter([True])

    (finding,) = findings_of(lambda fired: next(outcomes, False), with_faults(LONG_TASK, [CRASH]))

    assert finding.caveat == "the agent is not deterministic: 0 of 2 reruns failed"


@pytest.mark.parametrize("stop", [Spent, KeyboardInterrupt])
def test_a_finding_outlives_the_end_of_the_budget_and_ctrl_c(stop, tmp_path):
    def fails(fired):
        if trials.runs > 2:
            raise stop
        return loses_a_refund(fired)

    with closing(Trials(FakeRunner(fails), 200, None)) as trials, pytest.raises(stop):
        findings = Counterexamples(trials, tmp_path, lambda finding: None)
        findings.consider(trials.run(with_faults(LONG_TASK, [*BYSTANDERS, LOST_REFUND])), "once")

    assert "not shrunk" in findings.found[0].path.read_text()
