"""The names that links use. Each comes from an id and not a position, so a link holds from one run to the next."""

from collections import Counter
from urllib.parse import quote

from agentchaos.report.findings import Finding
from agentchaos.results import Report, Result


class Anchors:
    def __init__(self, report: Report) -> None:
        self._several = len({result.target for result in report.results}) > 1
        self._runs = Counter((result.target, result.scenario) for result in report.results)

    def target(self, name: str) -> str:
        return f"{_escaped(name, ':')}@" if self._several else ""

    def mode(self, target: str, mode: str) -> str:
        return f"{self.target(target)}mode:{_escaped(mode)}"

    def finding(self, finding: Finding) -> str:
        return f"{self.target(finding.example.target)}finding:{_escaped(finding.id)}"

    def scenario(self, result: Result) -> str:
        seed = f";seed={result.seed}" if self._runs[result.target, result.scenario] > 1 else ""
        return f"{self.target(result.target)}{_escaped(result.scenario)}{seed}"


def _escaped(name: str, also_safe: str = "") -> str:
    return quote(name, safe=f"/[]=,{also_safe}", errors="backslashreplace")
