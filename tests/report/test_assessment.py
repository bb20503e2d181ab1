import pytest

from agentchaos.report.assessment import assess
from agentchaos.report.findings import findings
from agentchaos.report.losses import loss
from agentchaos.results import Report, Violation
from tests.report.samples import double_refund, report, result, runaway, six_passes

FIVE = six_passes()[:5]


def test_six_proven_modes_are_safe_to_ship() -> None:
    (assessment,) = assess(report(*six_passes(), result("stream/stall", "skipped")))
    assert assessment.answer == "No failure found"
    assert assessment.why == "6 of 7 scenarios passed, and 1 skipped. All six failure modes were tested."
    assert assessment.total.score == "6/7"


@pytest.mark.parametrize(
    ("run", "why"),
    [
        (report(), "No scenario ran"),
        (report(*FIVE, result("storm/a", "skipped")), "Not tested: storm"),
        (report(*FIVE, result("storm/a", "skipped"), result("storm/healthy-blip")), "Not tested: storm"),
        (report(*six_passes(), result("storm/a", "inconclusive")), "1 scenario proved nothing"),
        (report(*six_passes(), interrupted=True), "interrupted"),
    ],
)
def test_what_is_unproven_is_never_safe(run: Report, why: str) -> None:
    (assessment,) = assess(run)
    assert assessment.answer == "Not fully tested"
    assert why in assessment.why


def test_a_part_that_passes_says_so_and_names_what_it_left_out() -> None:
    (assessment,) = assess(report(*FIVE))
    assert (assessment.answer, assessment.verdict) == ("The chosen scenarios pass", "pass")
    assert "Not tested: storm" in assessment.why
    assert assess(report(*FIVE, interrupted=True))[0].answer == "Not fully tested"


def test_a_failure_outside_the_six_modes_is_not_safe() -> None:
    assert assess(report(*six_passes(), result("mine/a", "fail", "custom")))[0].answer == "Failures found"


def test_findings_are_ranked_by_harm_and_not_by_number() -> None:
    slow = [result(f"storm/{number}", "fail", "polite-retries") for number in range(5)]
    found = findings([*slow, result("mine/a", "fail", "custom"), double_refund()])
    ranked = [(finding.violation.check, len(finding.results)) for finding in found]
    assert ranked == [("once", 1), ("custom", 1), ("polite-retries", 5)]


def test_a_symptom_is_folded_into_its_cause() -> None:
    found = findings([result("overflow/a", "fail", "finishes", "guards", "fits")])
    assert [finding.violation.check for finding in found] == ["fits"]


def test_unlike_reasons_for_not_finishing_stay_apart() -> None:
    messages = ("KeyError at 1", "KeyError at 22", "TimeoutError")
    results = [result("a/b", "fail", violations=[Violation(check="finishes", message=m)]) for m in messages]
    assert [len(finding.results) for finding in findings(results)] == [2, 1]


def test_a_loss_counts_only_the_excess() -> None:
    assert loss(double_refund(), "once") == "40 paid by send_refund as a duplicate"
    assert loss(runaway(steps=100, limit=60), "bounded") == "about $0.40 on 40 model calls past the limit"


@pytest.mark.parametrize("amount", ["forty", True, None, float("nan"), -1])
def test_no_loss_is_made_up_from_what_is_not_an_amount(amount: object) -> None:
    refund = double_refund()
    refund.history.events[7].arguments = {"amount": amount}
    assert loss(refund, "once") == ""
