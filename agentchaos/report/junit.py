"""JUnit XML. What is unproven is an error, so that no CI server shows it green."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from agentchaos.report.assessment import assess
from agentchaos.report.baseline import Comparison
from agentchaos.report.findings import broken_checks, folded
from agentchaos.report.text import failure_block, observed
from agentchaos.report.wording import listing, one_line
from agentchaos.results import Report, Result

_TAGS = {"fail": "failure", "inconclusive": "error", "skipped": "skipped"}


def to_junit(report: Report, comparison: Comparison | None = None) -> str:
    root = Element("testsuites", name="agentchaos")
    changes = comparison.changes if comparison else []
    unproven = {id(change.result) for change in changes if change.kind == "unproven"}
    for assessment in assess(report):
        suite = SubElement(root, "testsuite", name=one_line(assessment.name))
        if level := one_line(assessment.containment, 600):
            SubElement(SubElement(suite, "properties"), "property", name="containment", value=level)
        results = assessment.total.results
        several_seeds = len({result.scenario for result in results}) < len(results)
        for result in results:
            name = one_line(result.scenario) + (f" [seed {result.seed}]" if several_seeds else "")
            group = one_line(f"{assessment.name}.{result.mode}")
            case = SubElement(suite, "testcase", classname=group, name=name, time=f"{result.wall_seconds:.3f}")
            if comparison and comparison.baseline.knows(result):
                _explain(case, "skipped", result, prefix="known to the baseline: ")
            elif result.verdict != "pass":
                _explain(case, "error" if id(result) in unproven else _TAGS[result.verdict], result)
    if report.interrupted or all(result.verdict == "skipped" for result in report.results):
        case = SubElement(root[-1], "testcase", classname="agentchaos", name="the whole run", time="0")
        SubElement(case, "error", message="interrupted" if report.interrupted else "no scenario ran")
    for element in (root, *root):
        _add_totals(element)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _explain(case: Element, tag: str, result: Result, prefix: str = "") -> None:
    message = observed(*folded(result)[0]) if result.violations else one_line(result.reason)
    outcome = SubElement(case, tag, message=prefix + message)
    if tag != "skipped":
        outcome.set("type", listing(broken_checks(result)) or result.verdict)
    outcome.text = failure_block(result)


def _add_totals(element: Element) -> None:
    for total, tag in {
        "tests": "testcase",
        "failures": "failure",
        "errors": "error",
        "skipped": "skipped",
    }.items():
        element.set(total, str(len(element.findall(f".//{tag}"))))
    element.set("time", f"{sum(float(case.attrib['time']) for case in element.iter('testcase')):.3f}")
